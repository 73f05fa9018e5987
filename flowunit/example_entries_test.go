package flowunit_test

import (
	"context"
	"fmt"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
)

// tally has two entry points, each with its own ports and queues. They
// share seen, which needs no lock: the two are never called at once.
type tally struct {
	Seen   flowunit.In[string]  `entry:"note"`
	Noted  flowunit.Out[string] `entry:"note"`
	Ask    flowunit.In[string]  `entry:"look_up"`
	Answer flowunit.Out[int]    `entry:"look_up"`

	seen map[string]int
}

func (t *tally) Entries() []flowunit.EntryPoint {
	return []flowunit.EntryPoint{
		{Name: "note", Handler: flowunit.ProcessFunc(t.note)},
		{Name: "look_up", Handler: flowunit.ProcessFunc(t.lookUp)},
	}
}

func (t *tally) note(item flowunit.Item) error {
	t.seen[t.Seen.Get(item)]++
	t.Noted.Forward(item, t.Seen)
	return nil
}

func (t *tally) lookUp(item flowunit.Item) error {
	t.Answer.Put(item, t.seen[t.Ask.Get(item)])
	return nil
}

// A label comes to one node twice: to be noted, and then to be
// looked up. That is no cycle, since each entry point is a step of its own.
func Example_entryPoints() {
	g := graphs.Graph{Inputs: []string{"label"}, Outputs: []string{"times"}}
	node := g.AddValue("tally", flowunit.Spec{}, &tally{seen: map[string]int{"person": 41}})
	node.Entry("look_up").Set("thread", 1) // each entry point may have its own keys
	g.Connect("input -> tally.seen", "tally.noted -> tally.ask", "tally.answer -> output")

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
	for _, label := range []string{"person", "car"} {
		if err := run.Feed(ctx, "label", label); err != nil {
			panic(err)
		}
	}
	run.Close()
	for result := range run.Results() {
		fmt.Printf("%d\n", result.Values["times"])
	}
	// Output:
	// 42
	// 1
}
