// Command polynomial feeds a graph's input ports, and prints a·x·x + b·x + c for a = 1, b = 2, c = 3 and x = 5. It needs no C.
package main

import (
	"context"
	_ "embed"
	"fmt"
	"log"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
)

//go:embed graph.yaml
var graphFile []byte

type product struct {
	In  flowunit.Ins[int]
	Out flowunit.Out[int]
}

func (u *product) Process(item flowunit.Item) error {
	result := 1
	for _, in := range u.In {
		result *= in.Get(item)
	}
	u.Out.Put(item, result)
	return nil
}

type sum struct {
	In  flowunit.Ins[int]
	Out flowunit.Out[int]
}

func (u *sum) Process(item flowunit.Item) error {
	result := 0
	for _, in := range u.In {
		result += in.Get(item)
	}
	u.Out.Put(item, result)
	return nil
}

func init() {
	flowunit.Register[product](flowunit.Spec{Name: "product"})
	flowunit.Register[sum](flowunit.Spec{Name: "sum"})
}

func evaluate(ctx context.Context, inputs map[string]int) (y int, err error) {
	g, err := graphs.Parse("graph.yaml", graphFile)
	if err != nil {
		return 0, err
	}
	plan, err := g.Check(nil)
	if err != nil {
		return 0, err
	}
	engine := frameloom.NewEngine(frameloom.Options{})
	defer engine.Close()
	graph, err := engine.Start(ctx, plan, nil)
	if err != nil {
		return 0, err
	}
	run, err := graph.NewRun(ctx, frameloom.RunOptions{})
	if err != nil {
		return 0, err
	}
	for name, value := range inputs {
		if err := run.Feed(ctx, name, value); err != nil {
			return 0, err
		}
	}
	run.Close()
	for result := range run.Results() {
		y, _ = result.Values["y"].(int) // Wait has the error of one that failed
	}
	return y, run.Wait()
}

func main() {
	y, err := evaluate(context.Background(), map[string]int{"a": 1, "b": 2, "c": 3, "x": 5})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(y)
}
