package flowunit_test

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

// scale is a map: it multiplies odd numbers, and skips the others.
type scale struct {
	In  flowunit.In[int]
	Out flowunit.Out[int]
	By  int `option:"by" default:"2" min:"1" help:"The factor."`
}

func (s *scale) Process(item flowunit.Item) error {
	if n := s.In.Get(item); n%2 == 1 {
		s.Out.Put(item, n*s.By)
	} else {
		item.Skip()
	}
	return nil
}

// total is a stream unit with no output: a sink with state for each stream.
type total struct {
	In  flowunit.In[int]
	sum int
}

func (t *total) Start(*stream.Stream) (flowunit.Processor, error) { return &total{In: t.In}, nil }

func (t *total) Process(item flowunit.Item) error {
	t.sum += t.In.Get(item)
	return nil
}

func (t *total) End(item flowunit.Item) error {
	fmt.Println(item.Source().Name, t.sum)
	return nil
}

func init() {
	flowunit.Register[count](flowunit.Spec{Name: "count", Kind: flowunit.Source})
	flowunit.Register[scale](flowunit.Spec{Name: "scale", Kind: flowunit.Map, Concurrent: true})
	flowunit.Register[total](flowunit.Spec{Name: "total", Kind: flowunit.Stream})
}

// Three units, of three kinds, in a graph.
func Example() {
	graph, err := graphs.Parse("sum.yaml", []byte(`
nodes:
  numbers: {unit: count, with: {to: 5}}
  tens:    {unit: scale, with: {by: 10}}
  sum:     {unit: total}
edges:
  - numbers -> tens -> sum
`))
	if err != nil {
		log.Fatal(err)
	}
	plan, err := graph.Check(nil)
	if err != nil {
		log.Fatal(err)
	}
	if err := frameloom.Run(context.Background(), plan); err != nil {
		log.Fatal(err)
	}
	// Output: numbers 90
}
