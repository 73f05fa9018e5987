package graphs_test

import (
	"fmt"
	"testing"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/stream"
)

func TestWhen(t *testing.T) {
	for _, test := range []struct{ node, edge, want string }{
		{`unit: join, when: "require(a, 2) and all(b)"`, "", ""},
		{`unit: join, when: "Require(0, 1) or Require(1, 1)"`, "", ""},
		{`unit: join, when: "require(a, 5) and all(b)"`, "limit: 5", ""},
		{`unit: join, batch: 5, when: "require(a, 5) and all(b)"`, "", ""},
		{`unit: counts`, "", ""},
		{`unit: join, when: "require(a, 3) and all(b)"`, "", "g.yaml:2:25: node j: when requires 3 items of a, more than its edge's limit of 2"},
		{`unit: join, when: "require(a, 2) and require(a, 2) and all(b)"`, "limit: 3", "requires 4 items of a, more than its edge's limit of 3"},
		{`unit: join, when: "all(a) or require(b, 1)"`, "", "node j: when: the left side of an or, all(a), always holds"},
		{`unit: join, when: "require(a, 0) and all(b)"`, "", "must ask for at least 1"},
		{`unit: join, when: "require(a, 1)"`, "", `never takes from the input b, which would fill up; add "and all(b)"`},
		{`unit: join, when: "require(a, 1) and all(c)"`, "", `there is no input "c"; choose from a, b`},
		{`unit: join, when: "require(a, 1) and all(2)"`, "", `there is no input "2"`},
		{`unit: join, when: "require(a 1)"`, "", `node j: when: expected ",", but found "1"`},
		{`unit: counts, when: "require(a 1)"`, "", `expected ","`},
		{`unit: join, whn: "require(a, 1) and all(b)"`, "", `did you mean "when"?`},
		{`unit: join, when: "require(a, 5) and all(b)"`, "limit: five", "limit takes a whole number"},
		{`unit: collapse_two, when: "all(a) and all(b)"`, "", "only a map or free stream unit can have when"},
		{`unit: join, when: ""`, "", "independent sources"},
	} {
		t.Run(test.node+test.edge, func(t *testing.T) {
			verdict(t, parse(t, fmt.Sprintf("nodes:\n  j: {%s}\n  s: {unit: source}\n  r: {unit: source}\nedges: [r -> j.b, {from: s, to: j.a, %s}]", test.node, test.edge)), test.want)
		})
	}
}

func TestWhenInGo(t *testing.T) {
	for _, test := range []struct {
		chains string
		when   *stream.Condition
		want   string
	}{
		{"src -> maybe.a", stream.And(stream.Require(0, 2), stream.All("b")), ""},
		{"src -> maybe.a", stream.Or(stream.Require("b", 1), stream.Require("a", 1)), ""},
		{"src -> maybe.a", stream.And(stream.Require("a", 1), stream.Require("b", 1)), "it can never hold, since require(b, 1) counts an input that is not connected"},
		{"src -> maybe.b", stream.All("b"), "nothing is connected to the input maybe.a, whose streams its when counts for"},
		{"src -> maybe.a", stream.And(stream.All(0), nil), `found "nothing"`},
	} {
		t.Run(test.when.String(), func(t *testing.T) {
			g := sketch(test.chains)
			nodeOf(g, "maybe").Set("when", test.when)
			if verdict(t, g, test.want); test.want == "" {
				step := stepOf(t, accepted(t, g), "maybe")
				equal(t, "when", step.When.String(), test.when.String())
				equal(t, "kind", step.Kind, flowunit.FreeStream)
			}
		})
	}
}

func TestLintDoesNotGuessKeysThatHaveNoValueYet(t *testing.T) {
	const rest = "\nparams: {v: {}}\nedges: [r -> j.b, {from: s, to: j.a, limit: \"${v}\"}]"
	for _, when := range []string{"${v}", "require(a, 9) and all(b)"} {
		wantMistake(t, parse(t, `nodes: {s: {unit: source}, r: {unit: source}, j: {unit: join, when: "`+when+`"}}`+rest).Lint(nil), "")
	}
}

func TestLooseSlots(t *testing.T) {
	for chains, want := range map[string]bool{
		"src1 -> counts.a; src2 -> counts.b":           true,
		"src -> counts.a; src -> d -> counts.b":        false,
		"src -> counts.a; src -> if.yes -> counts.b":   false,
		"src -> counts.a; src -> e -> counts.b":        false,
		"src -> e -> counts.a; e -> p -> counts.b":     false,
		"src -> e -> counts.a; src -> counts.b":        true,
		"src -> e1 -> counts.a; src -> e2 -> counts.b": true,
	} {
		links := stepOf(t, accepted(t, sketch(chains)), "counts").Links
		equal(t, chains, [2]bool{links[0].Loose, links[1].Loose}, [2]bool{false, want})
	}
}

func TestEntryPoints(t *testing.T) {
	graph := func(keys string) *graphs.Graph {
		return parse(t, "nodes:\n  two: {unit: two_entries, "+keys+"}\n  s: {unit: source}\n  r: {unit: source}\n  p: {unit: map}\n"+
			"edges: [s -> two.a, r -> two.b, two.sum -> p -> two.tick]")
	}
	const add = `add: {when: "require(a, 1) and all(b)"}`
	plan := accepted(t, graph("thread: 0, batch: 2, entries: {"+add+", tick: {thread: 1}}"))
	adds, ticks := stepOf(t, plan, "two:add"), stepOf(t, plan, "two:tick")
	equal(t, "threads", [3]int{adds.Thread, ticks.Thread, stepOf(t, plan, "p").Thread}, [3]int{0, 1, graphs.NoThread})
	equal(t, "priorities", [2]int{adds.Priority, ticks.Priority}, [2]int{2, 0})
	equal(t, "kinds", [2]flowunit.Kind{adds.Kind, ticks.Kind}, [2]flowunit.Kind{flowunit.FreeStream, flowunit.Map})
	equal(t, "state", adds.Unit, ticks.Unit)
	equal(t, "inputs", feeders(ticks), "tick<p.out")
	equal(t, "batch", ticks.Batch, 2)
	for keys, want := range map[string]string{
		"":                                 "node two:add joins the independent sources s and r",
		`when: "require(a, 1) and all(b)"`: "node two has several entry points, so when goes under entries",
		`entries: {add: {when: "require(a, 1) and all(tick)"}}`: `there is no input "tick"`,
		"entries: {" + add + ", tik: {}}":                       `g.yaml:2:79: node two has no entry point "tik"; did you mean "tick"?`,
		"entries: {" + add + ", tick: {device: cpu}}":           `unknown key "device" in entry point tick`,
		"entries: {" + add + ", tick: {thread: -1}}":            "node two:tick: thread must be at least 0",
		"entries: {" + add + ", tick: {concurrency: 2}}":        "cannot be called concurrently",
		"entries: {" + add + "}, thread: 256":                   "node two: thread must be at most 255",
	} {
		t.Run(keys, func(t *testing.T) { verdict(t, graph(keys), want) })
	}
	g := sketch("src -> two.a; src -> two.b; src -> two.tick")
	nodeOf(g, "two").Entry("tick").Set("thread", 3).Set("when", stream.Require("tick", 2))
	equal(t, "in Go", stepOf(t, accepted(t, g), "two:tick").Thread, 3)
}

func TestWhichEdgesDrop(t *testing.T) {
	for _, test := range []struct {
		from, to, overflow string
		want               graphs.Drops
	}{
		{"source", "sink", "", graphs.DropsNone},
		{"source", "sink", "overflow: drop_oldest", graphs.DropsAll},
		{"live", "sink", "", graphs.DropsLive},
		{"source", "viewer", "", graphs.DropsLive},
		{"live", "viewer", "overflow: wait", graphs.DropsNone},
	} {
		g := parse(t, fmt.Sprintf("nodes: {a: {unit: %s}, b: {unit: %s}}\nedges: [{chain: a -> b, %s}]", test.from, test.to, test.overflow))
		equal(t, fmt.Sprint(test), stepOf(t, accepted(t, g), "b").Links[0].Drops, test.want)
	}
	verdict(t, parse(t, "nodes: {a: {unit: live}, b: {unit: sink}}\nedges: [{chain: a -> b, overflow: drop}]"), `g.yaml:2:35: node b: overflow cannot be "drop"; choose from drop_oldest, wait`)
}

func TestOneDroppingBranchDoesNotMakeTheMergeDrop(t *testing.T) {
	g := sketch("src -> if")
	g.Add("out", "sink")
	g.ConnectDropping("if.yes -> out", 4)
	g.Connect("if.no -> out")
	plan := accepted(t, g)
	merge, after := stepOf(t, plan, "out.in").Links, stepOf(t, plan, "out").Links[0]
	equal(t, "drops", [3]graphs.Drops{merge[0].Drops, merge[1].Drops, after.Drops}, [3]graphs.Drops{graphs.DropsAll})
	equal(t, "limit", after.Limit, 4)
}

func TestDroppingEdgesThatMeetAtAJoinDropTogether(t *testing.T) {
	const arms = "live -> p1; live -> p2; live -> p3; "
	for rest, want := range map[string][2]bool{ // whether p1 drops with p2, and with p3
		"p1 -> out":            {false, false},
		"p1 -> j.a; p2 -> j.b": {true, false},
		"p1 -> e -> d -> co -> j.a; p3 -> t -> j.b":           {false, true},
		"p1 -> j1.a; p2 -> j1.b; p2 -> j2.a; p3 -> j2.b":      {true, true},
		"p1 -> j1.a; p3 -> j1.b; p2 -> j2.a; p3 -> j2.b":      {true, true},
		"p1 -> counts.a; p2 -> counts.b":                      {false, false},
		"p1 -> j.a; p3 -> j.b; j -> counts.a; p2 -> counts.b": {false, true},
	} {
		plan := accepted(t, sketch(arms+rest))
		group := func(name string) int { return stepOf(t, plan, name).Links[0].Group }
		equal(t, rest, [2]bool{group("p1") == group("p2"), group("p1") == group("p3")}, want)
	}
}
