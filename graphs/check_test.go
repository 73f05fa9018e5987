package graphs_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/graphs"
)

// sketch builds a graph whose nodes' names say their units.
func sketch(chains string) *graphs.Graph {
	units := map[string]string{
		"src": "source", "p": "map", "t": "tracker", "d": "decoder", "f": "fork", "j": "join", "out": "sink", "c": "chain",
		"slice": "to_slice", "numbers": "from_numbers",
		"if": "if", "three": "three_way", "e": "expand", "ee": "expand_two", "co": "collapse", "coco": "collapse_two",
		"sum": "sum", "same": "same", "maybe": "maybe", "text": "to_text", "both": "int_or_text", "pair": "pair_switch", "two": "two_entries",
		"live": "live", "viewer": "viewer", "counts": "counts", "mix": "mix",
	}
	g := &graphs.Graph{}
	g.Connect(strings.Split(chains, ";")...)
	added := map[string]bool{"input": true, "output": true}
	for _, edge := range g.Edges {
		if edge.From.Node == "input" && !slices.Contains(g.Inputs, edge.From.Port) {
			g.Inputs = append(g.Inputs, edge.From.Port)
		}
		if edge.To.Node == "output" && !slices.Contains(g.Outputs, edge.To.Port) {
			g.Outputs = append(g.Outputs, edge.To.Port)
		}
		for _, name := range []string{edge.From.Node, edge.To.Node} {
			if !added[name] {
				added[name] = true
				g.Add(name, units[strings.TrimRight(name, "0123456789")])
			}
		}
	}
	return g
}

func TestShapes(t *testing.T) {
	for chains, want := range map[string]string{
		"src -> p -> out":                                   "",
		"src -> f.left -> out":                              "",
		"src -> p1 -> j.a; src -> p2 -> j.b":                "",
		"src -> t -> j.a; src -> j.b":                       "",
		"src -> j.a; src -> j.b":                            "",
		"src -> d -> f; f.left -> j.a; f.right -> p -> j.b": "",
		"src -> c -> j.a; src -> j.b":                       "",
		"src -> p1 -> out; src -> p2 -> out":                "out.in has 2 edges, from p1 and p2; an input has one edge",
		"src1 -> j.a; src2 -> j.b":                          "node j joins the independent sources src1 and src2",
		"src -> d -> j.a; src -> j.b":                       "a free stream unit may not be on one arm of a join",
		"src -> d1 -> j.a; src -> d2 -> j.b":                "numbered by d1 with items numbered by d2",
		"src -> j.a; j -> p -> j.b":                         "cycles, but this has: j -> p -> j",
		"c -> c":                                            "cycles",
		"src -> slice -> p":                                 "slice gives out ([]int), but p takes in (int)",
		"src -> slice -> numbers":                           "different types",
		"src -> j.a":                                        "nothing is connected to the input j.b",
		"src -> j":                                          "write src.out -> j.a or src.out -> j.b",
		"src -> f; f.lefft -> out":                          `no output "lefft"; did you mean "left"?`,
		"src -> out -> p":                                   "node out has no output",
		"src ->":                                            "is not an edge",
	} {
		t.Run(chains, func(t *testing.T) { wantMistake(t, sketch(chains).Lint(nil), want) })
	}
}

func TestPriorityIsTheLongestPathToASink(t *testing.T) {
	plan, err := sketch("src -> out1; src -> p -> t -> out2").Check(nil)
	wantMistake(t, err, "")
	want := map[string]int{"src": 3, "p": 2, "t": 1}
	for _, step := range plan.Steps {
		if step.Priority != want[step.Name] {
			t.Errorf("%s has priority %d", step.Name, step.Priority)
		}
	}
}

func TestCompositeIsOpenedOut(t *testing.T) {
	plan, err := check(`
nodes: {out: {unit: sink}, c: {unit: chain, batch: 8, concurrency: 2}, src: {unit: source}}
edges: [{from: src, to: c, limit: 7}, c -> out]`, nil)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, step := range plan.Steps[1:] {
		got = append(got, fmt.Sprint(step.Links[0].From.Name, ">", step.Name, " ", step.Links[0].Limit, step.Batch, step.Concurrency))
	}
	if want := []string{"src>c/first 7 8 2", "c/first>c/n0 0 0 0", "c/n0>out 0 0 0"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if output, err := plan.Output("c"); err != nil || output.From.Name != "c/n0" {
		t.Errorf("the composite's output is %v, %v", output, err)
	}
}

func TestRemove(t *testing.T) {
	g := sketch("src -> p -> out")
	g.Remove("out")
	if plan, err := g.Check(nil); err != nil || len(plan.Steps) != 2 {
		t.Errorf("got %v, %v", plan, err)
	}
}
