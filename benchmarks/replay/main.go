// Command replay sends recorded detections through the unit track, on the engine. benchmarks/tracking.py runs it.
//
// Standard input has a frame a line. Standard output gets MOTChallenge text or, with -time, the seconds that a frame takes.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/frameloom/frameloom"
	_ "github.com/frameloom/frameloom/drivers/sink"
	_ "github.com/frameloom/frameloom/drivers/track"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

var timed = flag.Bool("time", false, "time the run instead of writing its tracks")

type frame struct {
	Seconds float64
	media.Objects
}

type source struct {
	Out flowunit.Out[*media.Objects]

	frames []frame
	next   int
}

//nolint:unparam // the engine asks for this signature
func (*source) List() ([]*stream.Stream, error) { return []*stream.Stream{{Name: "replay"}}, nil }

func (s *source) Start(*stream.Stream) (flowunit.Processor, error) { return s, nil }

func (s *source) Process(item flowunit.Item) error {
	if s.next == len(s.frames) {
		return io.EOF
	}
	f := &s.frames[s.next]
	item.SetStamp(int64(s.next), time.Duration(f.Seconds*float64(time.Second)))
	s.Out.Put(item, &f.Objects)
	s.next++
	return nil
}

func replay() error {
	var frames []frame
	for lines := json.NewDecoder(os.Stdin); lines.More(); {
		frames = append(frames, frame{})
		if err := lines.Decode(&frames[len(frames)-1]); err != nil {
			return err
		}
	}
	g := new(graphs.Graph)
	g.AddValue("replay", flowunit.Spec{Kind: flowunit.Source}, &source{frames: frames})
	g.Add("track", "track")
	if *timed {
		g.AddValue("out", flowunit.Spec{}, &discard{})
	} else {
		g.Add("out", "mot")
	}
	g.Connect("replay -> track -> out")
	plan, err := g.Check(nil)
	if err != nil {
		return err
	}
	start := time.Now()
	err = frameloom.Run(context.Background(), plan)
	if *timed {
		fmt.Println(time.Since(start).Seconds() / float64(len(frames)))
	}
	return err
}

type discard struct{ In flowunit.In[*media.Objects] }

func (*discard) Process(flowunit.Item) error { return nil }

func main() {
	flag.Parse()
	if err := replay(); err != nil {
		log.Fatal(err)
	}
}
