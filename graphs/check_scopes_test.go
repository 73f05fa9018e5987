package graphs_test

import (
	"slices"
	"testing"
)

// inAnyOrder gives the same verdict to a graph's edges as written and backwards. Only the order of names in a message may differ.
func inAnyOrder(t *testing.T, chains, want string) {
	t.Helper()
	g := sketch(chains)
	verdict(t, g, want)
	slices.Reverse(g.Edges)
	slices.Reverse(g.Nodes)
	if _, err := g.Check(nil); (err == nil) != (want == "") {
		t.Errorf("backwards: got %v", err)
	}
}

var acceptedCases = map[string]string{
	"two graph inputs joined":  "input.a -> p1 -> j.a; input.b -> p2 -> j.b; j -> output.sum",
	"three branches merged":    "src -> three; three.a -> p1 -> out; three.b -> p2 -> out; three.c -> p3 -> out",
	"a merge joins a bypass":   "src -> if; if.yes -> p1 -> j.a; if.no -> p2 -> j.a; src -> j.b",
	"a join within a branch":   "src -> if; if.yes -> j.a; if.yes -> j.b; j -> out; if.no -> out",
	"expand and collapse":      "src -> e -> p -> co -> out",
	"no collapse":              "src -> e -> p -> out",
	"a join within an expand":  "src -> e -> f; f.left -> p1 -> j.a; f.right -> p2 -> j.b; j -> co",
	"two collapses joined":     "src -> ee; ee.left -> co1 -> j.a; ee.right -> co2 -> j.b",
	"nested expands":           "src -> ee; ee.left -> e1 -> co1 -> coco.a; ee.right -> e2 -> co2 -> coco.b",
	"a collapse and a bypass":  "src -> e -> p -> co -> j.a; src -> j.b",
	"bare branches in expand":  "src -> ee; ee.left -> if; if.yes -> coco.a; if.no -> coco.a; ee.right -> coco.b",
	"an expand in a branch":    "src -> if1.yes -> e -> if2.yes -> p1 -> co -> p2 -> out; if2.no -> co; if1.no -> out",
	"conditions in series":     "src -> if1.yes -> if2.yes -> if3.yes -> out; if1.no -> if2; if2.no -> if3; if3.no -> out",
	"a stream unit on one arm": "src -> t -> j.a; src -> j.b",
	"a free stream in expand":  "src -> e -> d -> co -> j.a; src -> j.b",

	"two of three branches":      "src -> three; three.a -> out; three.b -> out",
	"inner merge, then outer":    "src -> if1.yes -> if2.yes -> p -> out; if2.no -> p; if1.no -> out",
	"a merge at a graph output":  "input.a -> if.yes -> p -> output.b; if.no -> output.b",
	"a branch of two ports":      "src -> pair; pair.x0 -> j.a; pair.y0 -> j.b; j -> out; pair.x1 -> out",
	"when in a collapsed branch": "src -> if.yes -> e -> counts.a; src2 -> counts.b; counts -> co -> out; if.no -> out",
}

func TestAcceptedCases(t *testing.T) {
	for name, chains := range acceptedCases {
		t.Run(name, func(t *testing.T) { inAnyOrder(t, chains, "") })
	}
}

func TestRefusedCases(t *testing.T) {
	const oneEdge = "; an input has one edge, except where different branches of one condition merge, and "
	for _, test := range [][2]string{
		{"src -> p1 -> out; src -> p2 -> out", "the input out.in has 2 edges, from p1 and p2" + oneEdge + "p1 is in no branch"},
		{"src -> if1.yes -> if2; if1.no -> out; if2.yes -> out; if2.no -> out", "out.in has 3 edges, from if1, if2 and if2" + oneEdge + "these are branches of if1 and of if2"},
		{"src -> if; if.yes -> j.a; if.no -> j.b", "node j joins the branch if.yes with the branch if.no, which cannot match: branches of one condition may merge into one port, but not go to different ports"},
		{"src -> if; if.yes -> j.a; src -> j.b", "node j joins the branch if.yes with items numbered by src, which cannot match: a join in a branch takes only edges of that branch"},
		{"src -> p -> co", "node co is a collapse, but there is no expand before it"},
		{"src -> e -> f; f.left -> e1 -> j.a; f.right -> e2 -> j.b; j -> co", "node j joins the sub-streams of e1 with the sub-streams of e2, which cannot match: each expand makes sub-streams of its own"},
		{"src -> ee; ee.left -> p -> j.a; ee.right -> co -> j.b", "node j joins the sub-streams of ee with items numbered by src, which cannot match: a sub-stream must be collapsed before"},
		{"src -> e -> j.a; src -> j.b; j -> co", "node j joins the sub-streams of e with items numbered by src, which cannot match: a sub-stream must be collapsed before"},
		{"src -> f; f.left -> e1 -> co; f.right -> e2 -> co", "co.in has 2 edges, from e1 and e2" + oneEdge + "the sub-streams of e1 are no branch"},
		{"src1 -> j.a; src2 -> j.b", `node j joins the independent sources src1 and src2, whose items cannot match; count them instead, as in when: "require(a, 1) and all(b)"`},
		{"src -> d -> j.a; src -> j.b", "node j joins items numbered by d with items numbered by src, which cannot match: a free stream unit may not be on one arm of a join"},
		{"src -> if.yes -> d -> out; if.no -> out", "from d and if" + oneEdge + "the free stream unit d may not be in a branch that merges"},
		{"src -> j.a; j -> same -> p -> j.b", "a graph has no cycles, but this has: j -> same -> p -> j"},
		{"same1 -> same2 -> same1; same2 -> p", "a graph has no cycles"},
		{"src -> text -> p", "the ports have different types: text gives out (string), but p takes in (int)"},
		{"src -> p1 -> sum.in0; src -> p2 -> sum.in0", "the input sum.in0 has 2 edges, from p1 and p2; an input has one edge"},
		{"src -> sum.in0; src -> sum.in2", "nothing is connected to sum.in1; numbered inputs run from 0 without a hole"},

		{"src -> sum.in999", "sum.in6 or 992 more; numbered inputs run from 0"},
		{"src -> mix.in; src -> mix.extra1", "nothing is connected to mix.extra0; numbered inputs"},
		{"src -> if; if.yes -> p1 -> out; if.yes -> p2 -> out", "the branch if.yes comes twice"},
		{"src -> if; if.yes -> j.a; if.yes -> d -> j.b", "a free stream unit may not be on one arm of a join"},
		{"src -> e -> if.yes -> co", "node co is a collapse of the branch if.yes; branches must merge before the sub-streams of e can be collapsed"},
		{"src -> e -> co1 -> co2", "node co2 is a collapse, but there is no expand"},
		{"src -> pair; pair.x0 -> j.a; pair.y1 -> j.b", "not go to different ports of one node"},
		{"src -> pair; pair.x0 -> out; pair.y0 -> out", "comes twice"},
		{"input.a -> j.a; src -> j.b", "the independent sources input and src"},
		{"src -> counts.a; src -> counts.b; counts -> j.a; src -> j.b", "a free stream unit may not be on one arm of a join"},
	} {
		t.Run(test[0], func(t *testing.T) { inAnyOrder(t, test[0], test[1]) })
	}
}

func TestDepthAndSource(t *testing.T) {
	plan := accepted(t, sketch("src -> e1 -> e2 -> d -> co1 -> co2 -> out; src2 -> p"))
	for name, depth := range map[string]int{"e1": 0, "e2": 1, "d": 2, "co1": 2, "co2": 1, "out": 0} {
		equal(t, name, stepOf(t, plan, name).Depth, depth)
		equal(t, name, stepOf(t, plan, name).Source.Name, "src")
	}
	equal(t, "p", stepOf(t, plan, "p").Source.Name, "src2")
}
