package graphs_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/stream"
)

func (work) Collapse(flowunit.Item, []flowunit.Item) error { return nil }

type (
	twoWay struct {
		work
		In      flowunit.In[any]
		Yes, No flowunit.Out[any] `like:"in"`
	}
	threeWay struct {
		work
		In      flowunit.In[int]
		A, B, C flowunit.Out[int]
	}
	// pairSwitch has as many branches as are connected, each of two ports.
	pairSwitch struct {
		work
		In   flowunit.In[int]
		X, Y flowunit.Outs[int]
	}
	namedSwitch struct {
		work
		In    flowunit.In[int]
		Out   flowunit.Outs[int]
		Cases []string `option:"cases" required:"true"`
	}
	sum struct {
		work
		In  flowunit.Ins[int]
		Out flowunit.Out[int]
	}
	mix struct {
		work
		In    flowunit.In[int]
		Extra flowunit.Ins[int] `optional:"true"`
	}
	same struct {
		work
		In  flowunit.In[any]
		Out flowunit.Out[any] `like:"in"`
	}
	maybe struct {
		work
		A   flowunit.In[int]  `optional:"true"`
		B   flowunit.In[any]  `optional:"true"`
		Out flowunit.Out[any] `like:"b"`
	}
	intOrText struct {
		work
		N   flowunit.In[int]    `optional:"true"`
		S   flowunit.In[string] `optional:"true"`
		Out flowunit.Out[int]
	}
	twoEntries struct {
		A    flowunit.In[int]  `entry:"add"`
		B    flowunit.In[int]  `entry:"add"`
		Sum  flowunit.Out[int] `entry:"add"`
		Tick flowunit.In[int]  `entry:"tick"`
	}
	live struct {
		work
		Out flowunit.Out[int] `live:"drop"`
	}
	viewer struct {
		work
		In flowunit.In[int] `live:"drop"`
	}
)

func (n *namedSwitch) PortNames(string) []string { return n.Cases }

func (*twoEntries) Entries() []flowunit.EntryPoint {
	return []flowunit.EntryPoint{{Name: "add", Handler: work{}}, {Name: "tick", Handler: work{}}}
}

func init() {
	flowunit.Register[twoWay](flowunit.Spec{Name: "if", Kind: flowunit.Condition})
	flowunit.Register[threeWay](flowunit.Spec{Name: "three_way", Kind: flowunit.Condition})
	flowunit.Register[pairSwitch](flowunit.Spec{Name: "pair_switch", Kind: flowunit.Condition})
	flowunit.Register[namedSwitch](flowunit.Spec{Name: "named_switch", Kind: flowunit.Condition})
	flowunit.Register[pipe[int, int]](flowunit.Spec{Name: "expand", Kind: flowunit.Expand})
	flowunit.Register[fork](flowunit.Spec{Name: "expand_two", Kind: flowunit.Expand})
	flowunit.Register[pipe[int, int]](flowunit.Spec{Name: "collapse", Kind: flowunit.Collapse})
	flowunit.Register[join](flowunit.Spec{Name: "collapse_two", Kind: flowunit.Collapse})
	flowunit.Register[sum](flowunit.Spec{Name: "sum"})
	flowunit.Register[mix](flowunit.Spec{Name: "mix"})
	flowunit.Register[same](flowunit.Spec{Name: "same"})
	flowunit.Register[maybe](flowunit.Spec{Name: "maybe"})
	flowunit.Register[pipe[int, string]](flowunit.Spec{Name: "to_text"})
	flowunit.Register[intOrText](flowunit.Spec{Name: "int_or_text"})
	flowunit.Register[twoEntries](flowunit.Spec{Name: "two_entries"})
	flowunit.Register[live](flowunit.Spec{Name: "live", Kind: flowunit.Source})
	flowunit.Register[viewer](flowunit.Spec{Name: "viewer"})
	flowunit.Register[join](flowunit.Spec{Name: "counts", When: stream.And(stream.Require(0, 1), stream.All("b"))})
	flowunit.Register[pipe[int, int]](flowunit.Spec{Name: "anywhere", Devices: []device.Kind{device.CPU, "cuda"}})
}

// describe gives all that a plan says, one step a line.
func describe(plan *graphs.Plan) string {
	var out strings.Builder
	for _, step := range plan.Steps {
		fmt.Fprintf(&out, "%s %s %s %v when=%v priority=%d depth=%d", step.Name, step.Spec.Name, step.Kind, step.Keys, step.When, step.Priority, step.Depth)
		for _, option := range step.Options {
			fmt.Fprintf(&out, " %s=%q", option.Name, fmt.Sprint(step.Get(option)))
		}
		for i, link := range step.Links {
			fmt.Fprintf(&out, " %s<%s %v", step.Inputs[i].Name, from(link.Output), []any{link.EdgeKeys, link.Drops, link.Group, link.Loose})
		}
		for _, port := range step.Outputs {
			fmt.Fprintf(&out, " >%s(%s)", port.Name, port.Type)
		}
		out.WriteString("\n")
	}
	for _, name := range plan.OutputNames() {
		output, _ := plan.Output(name)
		fmt.Fprintln(&out, name, from(output))
	}
	return out.String()
}

func from(output graphs.Output) string {
	if output.From == nil {
		return "?"
	}
	return output.From.Name + "." + output.From.Outputs[output.Port].Name
}

// accepted returns a graph's plan, having seen that its YAML gives the same.
func accepted(t *testing.T, g *graphs.Graph) *graphs.Plan {
	t.Helper()
	plan, err := g.Check(nil)
	if err != nil {
		t.Fatal(err)
	}
	written, err := graphs.Parse("", []byte(g.YAML()))
	if err != nil {
		t.Fatalf("%v in\n%s", err, g.YAML())
	}
	written.Dir = g.Dir
	again, err := written.Check(nil)
	if err != nil {
		t.Fatalf("%v in\n%s", err, g.YAML())
	}
	if describe(again) != describe(plan) {
		t.Fatalf("its YAML\n%sgives\n%snot\n%s", g.YAML(), describe(again), describe(plan))
	}
	return plan
}

// verdict wants a graph accepted if want is empty, else refused with that one mistake and no other.
func verdict(t *testing.T, g *graphs.Graph, want string) {
	t.Helper()
	if want == "" {
		accepted(t, g)
		return
	}
	_, err := g.Check(nil)
	if wantMistake(t, err, want); err != nil && strings.Contains(err.Error(), "\n") {
		t.Errorf("more mistakes follow from the one:\n%v", err)
	}
}

func parse(t *testing.T, text string) *graphs.Graph {
	t.Helper()
	g, err := graphs.Parse("g.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func stepOf(t *testing.T, plan *graphs.Plan, name string) *graphs.Step {
	t.Helper()
	for _, step := range plan.Steps {
		if step.Name == name {
			return step
		}
	}
	t.Fatalf("there is no step %s in\n%s", name, describe(plan))
	return nil
}

func nodeOf(g *graphs.Graph, name string) *graphs.Node {
	for _, node := range g.Nodes {
		if node.Name == name {
			return node
		}
	}
	return nil
}

// feeders says what leads to each input of a step.
func feeders(step *graphs.Step) string {
	var all []string
	for i, link := range step.Links {
		all = append(all, step.Inputs[i].Name+"<"+from(link.Output))
	}
	return strings.Join(all, " ")
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
