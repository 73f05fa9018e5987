package flowunit_test

import (
	"context"
	"fmt"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
)

// parity is a condition: each item leaves by exactly one output.
type parity struct {
	In        flowunit.In[int]
	Even, Odd flowunit.Out[int]
}

func (p *parity) Process(item flowunit.Item) error {
	if p.In.Get(item)%2 == 0 {
		p.Even.Forward(item, p.In)
	} else {
		p.Odd.Forward(item, p.In)
	}
	return nil
}

// Even numbers are halved, and odd ones go straight on. Both branches lead
// to one port, where the items come out in their original order.
func Example_condition() {
	g := graphs.Graph{Inputs: []string{"n"}, Outputs: []string{"n"}}
	g.AddValue("parity", flowunit.Spec{Kind: flowunit.Condition}, &parity{})
	g.AddValue("halve", flowunit.Spec{}, flowunit.Func(func(n int) (int, error) { return n / 2, nil }))
	g.Connect("input -> parity", "parity.even -> halve -> output", "parity.odd -> output")

	plan, err := g.Check(nil)
	if err != nil {
		panic(err)
	}
	ctx := context.Background()
	engine := frameloom.NewEngine(frameloom.Options{})
	defer engine.Close()
	graph, err := engine.Start(ctx, plan, nil)
	if err != nil {
		panic(err)
	}
	run, err := graph.NewRun(ctx, frameloom.RunOptions{})
	if err != nil {
		panic(err)
	}
	for _, n := range []int{20, 7, 8} {
		if err := run.Feed(ctx, "n", n); err != nil {
			panic(err)
		}
	}
	run.Close()
	for result := range run.Results() {
		fmt.Printf("%d\n", result.Values["n"])
	}
	// Output:
	// 10
	// 7
	// 4
}
