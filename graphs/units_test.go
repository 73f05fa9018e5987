package graphs_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/stream"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type work struct{}

func (work) Process(flowunit.Item) error                        { return nil }
func (w work) Start(*stream.Stream) (flowunit.Processor, error) { return w, nil }
func (work) List() ([]*stream.Stream, error)                    { return nil, nil }

type (
	source struct {
		work
		Out   flowunit.Out[int]
		Path  flowunit.Path   `option:"path"`
		Paths []flowunit.Path `option:"paths"`
		Text  string          `option:"text"`
		Texts []string        `option:"texts"`
		Rate  float64         `option:"rate" min:"0" default:"5"`
	}
	pipe[I, O any] struct {
		work
		In  flowunit.In[I]
		Out flowunit.Out[O]
	}
	fork struct {
		work
		In          flowunit.In[int]
		Left, Right flowunit.Out[int]
	}
	join struct {
		work
		A, B flowunit.In[int]
		Out  flowunit.Out[int]
	}
	sink struct {
		work
		In flowunit.In[any]
	}
	strict struct {
		sink
		Mode string `option:"mode" required:"true"`
	}
	batcher struct{ pipe[int, int] }
	// chain is a composite of a batcher and Length nodes of a unit.
	chain struct {
		In     flowunit.In[int]
		Out    flowunit.Out[int]
		Unit   string `option:"unit" default:"map"`
		Length int    `option:"length" default:"1"`
	}
	numbers []int
)

func (s *strict) Validate() error {
	if s.Mode != "good" {
		return errors.New("the mode is not good")
	}
	return nil
}

func (*batcher) ProcessBatch([]flowunit.Item) error { return nil }

func (c *chain) Compose() *graphs.Graph {
	g, last := &graphs.Graph{}, "first"
	g.Add(last, "batcher")
	for i := range c.Length {
		name := fmt.Sprint("n", i)
		if node := g.Add(name, c.Unit); c.Unit == "chain" {
			node.With("unit", c.Unit).With("length", c.Length)
		}
		g.Connect(last + " -> " + name)
		last = name
	}
	g.Connect("input -> first", last+" -> output")
	return g
}

func init() {
	flowunit.Register[source](flowunit.Spec{Name: "source", Kind: flowunit.Source})
	flowunit.Register[pipe[int, int]](flowunit.Spec{Name: "map", Kind: flowunit.Map})
	flowunit.Register[pipe[int, int]](flowunit.Spec{Name: "tracker", Kind: flowunit.Stream})
	flowunit.Register[pipe[int, int]](flowunit.Spec{Name: "decoder", Kind: flowunit.FreeStream})
	flowunit.Register[pipe[int, []int]](flowunit.Spec{Name: "to_slice", Kind: flowunit.Map})
	flowunit.Register[pipe[numbers, int]](flowunit.Spec{Name: "from_numbers", Kind: flowunit.Map})
	flowunit.Register[fork](flowunit.Spec{Name: "fork", Kind: flowunit.Map})
	flowunit.Register[join](flowunit.Spec{Name: "join", Kind: flowunit.Map})
	flowunit.Register[sink](flowunit.Spec{Name: "sink", Kind: flowunit.Map})
	flowunit.Register[strict](flowunit.Spec{Name: "strict", Kind: flowunit.Map})
	flowunit.Register[batcher](flowunit.Spec{Name: "batcher", Kind: flowunit.Map, Concurrent: true})
	flowunit.Register[chain](flowunit.Spec{Name: "chain", Kind: flowunit.Composite})
}

func check(text string, set graphs.Set) (*graphs.Plan, error) {
	g, err := graphs.Parse("g.yaml", []byte(text))
	if err != nil {
		return nil, err
	}
	return g.Check(set)
}

// firstSource returns the unit of a good plan's first step.
func firstSource(t *testing.T, plan *graphs.Plan, err error) *source {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	return plan.Steps[0].Unit.(*source)
}

// wantMistake wants no error if want is empty.
func wantMistake(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || !errors.Is(err, flowunit.ErrInvalid)) {
		t.Errorf("got %.500v, want %q", err, want)
	}
}
