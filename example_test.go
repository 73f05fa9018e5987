package frameloom_test

import (
	"context"
	"fmt"
	"io"
	"log"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/stream"
)

// count is a source of one stream: the numbers from 1 to To.
type count struct {
	Out flowunit.Out[int]
	To  int `option:"to" default:"3" help:"The last number."`
}

func (*count) List() ([]*stream.Stream, error) { return []*stream.Stream{{Name: "numbers"}}, nil }

func (c *count) Start(*stream.Stream) (flowunit.Processor, error) { return c, nil }

func (c *count) Process(item flowunit.Item) error {
	n := int(item.Stamp().Frame) + 1
	if n > c.To {
		return io.EOF
	}
	c.Out.Put(item, n)
	return nil
}

func init() { flowunit.Register[count](flowunit.Spec{Name: "count", Kind: flowunit.Source}) }

// Build a graph, watch one of its outputs and run it.
func Example() {
	var graph graphs.Graph
	graph.Add("numbers", "count").With("to", 2)
	plan, err := graph.Check(nil)
	if err != nil {
		log.Fatal(err)
	}
	err = frameloom.Observe(plan, "numbers", frameloom.Observer[int]{
		Item: func(item flowunit.Item, n int) { fmt.Println(item.Lineage(), n) },
		End:  func(source *stream.Stream, err error) { fmt.Println(source.Name, "ended:", err) },
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := frameloom.Run(context.Background(), plan); err != nil {
		log.Fatal(err)
	}
	// Output:
	// numbers/0 1
	// numbers/1 2
	// numbers ended: <nil>
}

// One engine runs a graph several times. Each run needs a plan of its own.
func ExampleNewEngine() {
	engine := frameloom.NewEngine(frameloom.Options{Workers: 2})
	defer engine.Close()

	graph, err := graphs.Parse("count.yaml", []byte(`
params: {to: {}}
nodes:
  numbers: {unit: count, with: {to: "${to}"}}
`))
	if err != nil {
		panic(err)
	}
	for _, to := range []int{10, 20} {
		plan, err := graph.Check(graphs.Set{"to": graphs.ValueOf(to)})
		if err != nil {
			panic(err)
		}
		run, err := engine.Start(context.Background(), plan, nil)
		if err != nil {
			panic(err)
		}
		err = run.Wait()
		fmt.Println(run.Stats().Finished, "finished:", err)
	}
	// Output:
	// 1 finished: <nil>
	// 1 finished: <nil>
}
