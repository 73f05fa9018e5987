package flowunit_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
)

// words is an expand: what it puts for one item, which may be nothing, is that item's sub-stream.
type words struct {
	Line flowunit.In[string]
	Word flowunit.Out[string]
}

func (w *words) Process(item flowunit.Item) error {
	for word := range strings.FieldsSeq(w.Line.Get(item)) {
		w.Word.Put(item, word)
	}
	return nil
}

// sentence is a collapse: it gets a whole sub-stream, and gives one item in its parent's place.
type sentence struct {
	Word flowunit.In[string]
	Line flowunit.Out[string]
}

func (s *sentence) Collapse(whole flowunit.Item, parts []flowunit.Item) error {
	var all []string
	for _, part := range parts {
		all = append(all, s.Word.Get(part))
	}
	s.Line.Put(whole, strings.Join(all, "-"))
	return nil
}

// Lines are split into words as a frame is into crops. The unit between sees
// single words, and every line comes back, even one that had none.
func Example_expandAndCollapse() {
	g := graphs.Graph{Inputs: []string{"line"}, Outputs: []string{"line"}}
	g.AddValue("split", flowunit.Spec{Kind: flowunit.Expand}, &words{})
	g.AddValue("shout", flowunit.Spec{}, flowunit.Func(func(word string) (string, error) { return strings.ToUpper(word), nil }))
	g.AddValue("gather", flowunit.Spec{Kind: flowunit.Collapse}, &sentence{})
	g.Connect("input -> split -> shout -> gather -> output")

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
	for _, line := range []string{"two people", "", "a red car"} {
		if err := run.Feed(ctx, "line", line); err != nil {
			panic(err)
		}
	}
	run.Close()
	for result := range run.Results() {
		fmt.Printf("%q\n", result.Values["line"])
	}
	// Output:
	// "TWO-PEOPLE"
	// ""
	// "A-RED-CAR"
}
