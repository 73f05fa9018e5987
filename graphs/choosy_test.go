package graphs_test

import (
	"strings"
	"testing"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/stream"
)

// choosy takes any option, and keeps state if it has one.
type choosy struct {
	In    flowunit.In[any]
	taken []string
}

func init() { flowunit.Register[choosy](flowunit.Spec{Name: "choosy"}) }

func (c *choosy) Process(flowunit.Item) error                      { return nil }
func (c *choosy) Start(*stream.Stream) (flowunit.Processor, error) { return c, nil }

func (c *choosy) TakeOption(name string, texts []flowunit.Text, _ bool) {
	c.taken = append(c.taken, name+"="+texts[0].Value)
}

func (c *choosy) ChooseKind() flowunit.Kind {
	if c.taken != nil {
		return flowunit.Stream
	}
	return flowunit.Map
}

func TestAUnitMayTakeAnyOptionAndChooseItsKind(t *testing.T) {
	g, err := graphs.Parse("", []byte(`
params: {size: {default: 3, per_source: true}}
inputs: [in]
nodes:
  plain: {unit: choosy}
  keeps: {unit: choosy, with: {size: "${size}", device: mine}}
edges: [input -> plain, input -> keeps]`))
	if err != nil {
		t.Fatal(err)
	}
	plan, err := g.Check(nil)
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, step := range plan.Steps {
		if unit, ok := step.Unit.(*choosy); ok {
			got[step.Name] = string(step.Kind) + " " + strings.Join(unit.taken, " ")
		}
	}
	if got["plain"] != "map " || got["keeps"] != "stream size=3 device=mine" {
		t.Errorf("got %q", got)
	}
	if _, err := plan.PerSource(map[string]string{"size": "4"}); err == nil || !strings.Contains(err.Error(), "same for all cameras") {
		t.Errorf("a camera's own value of such an option gave %v", err)
	}
}
