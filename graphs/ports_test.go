package graphs_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/frameloom/frameloom/graphs"
)

func TestOptionalAndNumberedInputs(t *testing.T) {
	for _, test := range []struct{ chains, node, want string }{
		{"src -> maybe.b", "maybe", "b<src.out"},
		{"src -> maybe.a; src -> maybe.b", "maybe", "a<src.out b<src.out"},
		{"src -> mix.in", "mix", "in<src.out"},
		{"src -> mix.in; src -> mix.extra; src -> p -> mix.extra", "mix", "in<src.out extra0<src.out extra1<p.out"},
		{"src -> sum; src -> sum", "sum", "in0<src.out in1<src.out"},
		{"src -> p1 -> sum; src -> p2 -> sum.in0; src -> sum.in", "sum", "in0<p2.out in1<p1.out in2<src.out"},
		{"src -> p -> sum.out -> out; src -> sum", "sum", "in0<p.out in1<src.out"},
		{"src -> p -> sum.in -> out; src -> sum", "sum", "in0<p.out in1<src.out"},
		{"src -> if; if.yes -> sum.in0; if.no -> sum.in0; src -> sum", "sum", "in0<sum.in0.out in1<src.out"},
	} {
		t.Run(test.chains, func(t *testing.T) {
			equal(t, "inputs", feeders(stepOf(t, accepted(t, sketch(test.chains)), test.node)), test.want)
		})
	}
	verdict(t, sketch("maybe -> out"), "nothing is connected to any input of maybe")
	verdict(t, sketch("sum -> out"), "nothing is connected to the input sum.in0")
	verdict(t, sketch("src -> sum.in1024"), "1024 ports a node")
}

func TestEveryBranchHasAPortOfEachField(t *testing.T) {
	unit := stepOf(t, accepted(t, sketch("src -> pair.x2 -> out")), "pair").Unit.(*pairSwitch)
	equal(t, "ports", [2]int{len(unit.X), len(unit.Y)}, [2]int{3, 3})
}

func TestPortsFromOptions(t *testing.T) {
	graph := func(cases, port string) *graphs.Graph {
		return parse(t, fmt.Sprintf(`
params: {cases: %s}
nodes: {src: {unit: source}, s: {unit: named_switch, with: {cases: "${cases}"}}, m: {unit: maybe}}
edges: [src -> s, s.%s -> m.a, s.dog -> m.a]`, cases, port))
	}
	equal(t, "merge", feeders(stepOf(t, accepted(t, graph("{default: [cat, dog]}", "cat")), "m.a")), "in0<s.cat in1<s.dog")
	verdict(t, graph("{default: [cat, dog]}", "cot"), `node s has no output "cot"; did you mean "cat"?`)
	verdict(t, graph("{default: [dog, dog]}", "cat"), `node s: there is already a port "dog"`)
	verdict(t, graph("{}", "cat"), `g.yaml:2:10: the parameter "cases" has no default`)

	plan, err := graphs.Sketch(graph("{}", "cat"), nil)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "the sketch", feeders(stepOf(t, plan, "m.a")), "in0<? in1<?")
}

func TestTypesThatFollowFromEdges(t *testing.T) {
	for _, test := range []struct{ chains, output, want string }{
		{"src -> same1 -> same2 -> same3", "same3", "int"},
		{"src -> text -> same1 -> if.yes -> same2; if.no -> same2", "same2", "string"},
		{"src -> if.yes -> text -> same; if.no -> same", "same", "interface {}"},
		{"src -> maybe.a", "maybe", "interface {}"},
		{"input.a -> same1 -> same2 -> p", "input.a", "int"},
		{"input.a -> out; input.a -> p; input.a -> same", "same", "int"},
		{"input.a -> if.yes -> p; if.no -> p", "input.a", "int"},
		{"input.a -> same -> output.b", "b", "interface {}"},
	} {
		t.Run(test.chains, func(t *testing.T) {
			g := sketch(test.chains)
			for range 2 {
				plan, err := g.Check(nil)
				if err != nil {
					t.Fatal(err)
				}
				output, err := plan.Output(test.output)
				if err != nil {
					t.Fatal(err)
				}
				equal(t, "type", output.Type().String(), test.want)
				slices.Reverse(g.Edges)
				slices.Reverse(g.Nodes)
			}
		})
	}
	for chains, want := range map[string]string{
		"src -> text -> same1 -> same2 -> p -> out":         "same2 gives out (string), but p takes in (int)",
		"src -> if.yes -> text -> p; if.no -> p":            "text gives out (string), but p takes in (int)",
		"src -> if.yes -> same -> p; if.no -> text -> same": "same gives out (interface {}), but p takes in (int)",
		"src -> maybe.a -> p":                               "maybe.out passes on the input maybe.b, but nothing is connected to that",
		"input.a -> p; input.a -> both.s":                   "input gives a (int), but both takes s (string)",
	} {
		t.Run(chains, func(t *testing.T) { inAnyOrder(t, chains, want) })
	}
}

// Each edge's port is chosen by a type that depends on the choice before it.
func TestTypesChoosePortsInAnyOrder(t *testing.T) {
	chain := "src -> text"
	for i := range 40 {
		chain += fmt.Sprintf(" -> maybe%d", i)
	}
	g := sketch(chain + " -> both")
	slices.Reverse(g.Edges)
	equal(t, "inputs", feeders(stepOf(t, accepted(t, g), "both")), "s<maybe39.out")
}

func TestAGraphsOwnPorts(t *testing.T) {
	const p = "nodes: {p: {unit: map}}\n"
	for text, want := range map[string]string{
		p + "inputs: a\noutputs: b\nedges: [input -> p -> output]":                           "",
		p + "inputs: [a, b]\nedges: [input.a -> p]":                                          "",
		p + "inputs: [a, b]\nedges: [input -> p]":                                            "write input.a -> p.in or input.b -> p.in",
		p + "inputs: [a, a]\nedges: [input -> p]":                                            `g.yaml:2:9: inputs names "a" twice`,
		p + "inputs: [a b]\nedges: [input -> p]":                                             `g.yaml:2:9: the name "a b" in inputs may hold only`,
		p + "inputs: [frame]\nedges: [input.fram -> p]":                                      `did you mean "frame"?`,
		p + "edges: [input.a -> p]":                                                          `g.yaml:2:9: unknown node "input"; a graph's own ports are declared first, as in inputs: [a]`,
		p + "inputs: a\noutputs: [b]\nedges: [input -> p]":                                   "g.yaml:3:10: nothing is connected to the graph's output b",
		"outputs: b\nnodes: {s: {unit: source}, output: {unit: sink}}\nedges: [s -> output]": "the name output stands for the graph's own outputs",
	} {
		t.Run(text, func(t *testing.T) { verdict(t, parse(t, text), want) })
	}
	plan := accepted(t, sketch("input.a -> f; f.left -> output.l; f.right -> output.r"))
	equal(t, "role", plan.Input.Role, graphs.Host)
	for name, want := range map[string]string{"l": "f.left", "output.r": "f.right", "f.right": "f.right", "input": "input.a"} {
		output, _ := plan.Output(name)
		equal(t, name, from(output), want)
	}
	for _, name := range []string{"f", "nope", "f.in"} {
		if _, err := plan.Output(name); err == nil {
			t.Errorf("%s names an output", name)
		}
	}
}
