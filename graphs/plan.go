package graphs

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/suggest"
)

// Plan is a checked graph with its composites opened out. It can be started once.
type Plan struct {
	// Steps lists producers before their consumers.
	Steps []*Step
	// Input is the step whose outputs are the graph's input ports, if it has any.
	Input *Step
	// Files are the graph's own, which no output may replace.
	Files []string

	nodes       map[string]*placed
	origins     origins
	outputNames []string
	exit        *Step
}

// Step is an entry point of a node of a plan.
type Step struct {
	// Node is the node's name; inside a composite, the composite's, a slash and its own.
	// Name is the same, with a colon and the entry point's name if that has one.
	Name, Node string
	Role       Role
	*flowunit.Point
	Keys
	// Links has the edge of each input port.
	Links []Link
	// Priority is the longest path to a sink; the lowest runs first.
	Priority int
	// Source is the step whose streams pass through this one, and Depth the number of expands that its input lies within.
	Source *Step
	Depth  int
	// Served, set on a source before the plan starts, keeps it open for streams that are added later.
	Served bool

	pos, whenPos Pos
	labels       []*label // of each output
	feeders      []string // the nodes before a merge
	doubtful     bool     // it is not known whether it has a condition
	unsure       bool     // a key or an edge of it is wrong, or has no value yet
}

// Role says why a step is in its plan.
type Role int

// The roles of a step.
const (
	// Written is a node of the graph.
	Written Role = iota
	// Host stands for the graph's input ports.
	Host
	// Merge stands before an input that has several edges, and is named after it.
	Merge
	// Observer is a sink that only watches: no stream is run for its sake.
	Observer
)

func newStep(name string, point *flowunit.Point, pos Pos) *Step {
	step := &Step{Name: name, Node: name, Point: point, Links: make([]Link, len(point.Inputs)), pos: pos}
	step.Thread = NoThread
	return step
}

// Link is an edge, seen from its consumer.
type Link struct {
	Output
	EdgeKeys
	Drops Drops
	// Group is equal among the dropping edges of one output that drop together.
	Group int
	// Loose marks a slot of a condition that is fed from outside the streams of slot 0.
	Loose bool

	pos       Pos
	connected bool
	unsure    bool // its keys are not all known
}

// Room is the edge's limit, given its consumer's batch.
func (l Link) Room(batch int) int { return cmp.Or(l.Limit, max(2, batch)) }

// Output is an output port of a step.
type Output struct {
	From *Step
	Port int
}

// Type is what the port carries.
func (o Output) Type() reflect.Type { return o.From.Outputs[o.Port].Type }

// OutputNames are those of the graph's own output ports.
func (p *Plan) OutputNames() []string { return p.outputNames }

// Exit returns the edge into the graph's output port of a name, if there is one.
func (p *Plan) Exit(name string) (link Link, ok bool) {
	i := slices.Index(p.outputNames, strings.TrimPrefix(name, "output."))
	if i < 0 {
		return Link{}, false
	}
	return p.exit.Links[i], true
}

// Output finds an output port of the graph by its name, or the port that an edge would call "node" or "node.port".
func (p *Plan) Output(name string) (Output, error) {
	if link, ok := p.Exit(name); ok {
		return link.Output, nil
	}
	end := parseEnd(name, Pos{})
	node := p.nodes[end.Node]
	if node == nil {
		return Output{}, fmt.Errorf("unknown node or output %q%s", end.Node, suggest.Hint(end.Node, slices.AppendSeq(slices.Clone(p.outputNames), maps.Keys(p.nodes))))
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

// Watcher returns a step for a sink whose inputs are some outputs, matched. It does not change the plan.
func Watcher(sink *flowunit.Instance, outputs ...Output) (*Step, error) {
	if err := sink.Shape(func(flowunit.Port, bool) int { return len(outputs) }); err != nil {
		return nil, err
	}
	step := newStep(outputs[0].From.Name+"/"+sink.Name, sink.Points()[0], Pos{})
	step.Bind(func(int) bool { return true })
	for i, output := range outputs {
		if in := step.Inputs[i]; !in.Accepts(output.Type()) {
			return nil, fmt.Errorf("node %s gives %s, not %s", output.From.Name, output.Type(), in.Type)
		}
		step.Links[i].Output = output
	}
	in, err := joined(step)
	if err != nil {
		return nil, err
	}
	step.Role, step.Source, step.Depth = Observer, in.source, in.nest.depth
	return step, nil
}

// Observe adds a sink that watches some outputs, matched, with an input for each.
func (p *Plan) Observe(sink *flowunit.Instance, outputs ...Output) error {
	step, err := Watcher(sink, outputs...)
	if err == nil {
		p.Steps = append(p.Steps, step)
		p.prioritise()
		p.groupDrops()
	}
	return err
}

func (p *Plan) prioritise() {
	for _, step := range slices.Backward(p.Steps) {
		for _, link := range step.Links {
			if link.From != nil { // it is nil only in a sketch
				link.From.Priority = max(link.From.Priority, step.Priority+1)
			}
		}
	}
}
