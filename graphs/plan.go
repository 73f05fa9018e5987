package graphs

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/suggest"
)

// Plan is a checked graph with its composites opened out. It can be started once.
type Plan struct {
	// Steps lists producers before their consumers.
	Steps []*Step
	// File is the graph's, if it has one, which no output may replace.
	File string

	nodes map[string]*placed
}

// Step is a node of a plan. Inside a composite, its name is the composite's, a slash and its own.
type Step struct {
	Name string
	*flowunit.Instance
	Keys
	// Links has the edge of each input port.
	Links []Link
	// Priority is the longest path to a sink; the lowest runs first.
	Priority int
	// Source is the step whose streams pass through this one.
	Source *Step
	// Observer marks a sink that only watches: no stream is run for its sake.
	Observer bool

	pos Pos
}

// Keys are the engine's settings of a node. Zero leaves the choice to the unit.
type Keys struct {
	Device      string        `option:"device"`
	Batch       int           `option:"batch" min:"1" max:"1024"`
	BatchWait   time.Duration `option:"batch_wait" min:"0" max:"60"`
	Concurrency int           `option:"concurrency" min:"1" max:"1024"`
}

// Link is an edge, seen from its consumer.
type Link struct {
	Output
	// Limit is 0 for the default.
	Limit int
}

// Output is an output port of a step.
type Output struct {
	From *Step
	Port int
}

// Type is what the port carries.
func (o Output) Type() reflect.Type { return o.From.Outputs[o.Port].Type }

// Output finds the port that a graph would call "node" or "node.port".
func (p *Plan) Output(name string) (Output, error) {
	end := parseEnd(name, Pos{})
	node := p.nodes[end.Node]
	if node == nil {
		return Output{}, fmt.Errorf("unknown node %q%s", end.Node, suggest.Hint(end.Node, slices.Collect(maps.Keys(p.nodes))))
	}
	ports, err := choices(end, node.outputs, node.inputs, "output")
	if err == nil && len(ports) > 1 {
		err = fmt.Errorf("node %s has several outputs; name one, as in %s.%s", end.Node, end.Node, node.outputs[0].Name)
	}
	if err != nil {
		return Output{}, err
	}
	return node.sources[ports[0]], nil
}

// Observe adds a sink with one input that watches an output.
func (p *Plan) Observe(output Output, sink *flowunit.Instance) error {
	if in := sink.Inputs[0]; !in.Accepts(output.Type()) {
		return fmt.Errorf("node %s gives %s, not %s", output.From.Name, output.Type(), in.Type)
	}
	p.Steps = append(p.Steps, &Step{
		Name: output.From.Name + "/" + sink.Name, Instance: sink,
		Links: []Link{{Output: output}}, Source: output.From.Source, Observer: true,
	})
	p.prioritise()
	return nil
}

func (p *Plan) prioritise() {
	for _, step := range slices.Backward(p.Steps) {
		for _, link := range step.Links {
			link.From.Priority = max(link.From.Priority, step.Priority+1)
		}
	}
}
