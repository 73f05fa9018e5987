// Command tall counts, for each frame of a clip, the objects that are at least 100 pixels tall.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/frameloom/frameloom"
	_ "github.com/frameloom/frameloom/drivers"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/media"
)

type countTall struct {
	Objects flowunit.In[*media.Objects]
	Count   flowunit.Out[int]
	Least   float64 `option:"least" default:"50" help:"The least height, in pixels."`
}

func (u *countTall) Process(item flowunit.Item) error {
	count := 0
	for _, object := range u.Objects.Get(item).List {
		if float64(object.Box.Height) >= u.Least {
			count++
		}
	}
	u.Count.Put(item, count)
	return nil
}

func init() { flowunit.Register[countTall](flowunit.Spec{Name: "count_tall"}) }

func main() {
	var g graphs.Graph
	g.Add("camera", "video_source").With("url", os.Args[1:])
	g.Add("decode", "decode")
	g.Add("find", "detect")
	g.Add("tall", "count_tall").With("least", 100)
	g.Connect("camera -> decode -> find -> tall")
	plan, err := g.Check(nil)
	if err == nil {
		err = frameloom.Observe(plan, "tall", frameloom.Observer[int]{
			Item: func(item flowunit.Item, count int) { fmt.Println(item.Source().Name, item.Stamp().Frame, count) },
		})
	}
	if err == nil {
		err = frameloom.Run(context.Background(), plan)
	}
	if err != nil {
		log.Fatal(err)
	}
}
