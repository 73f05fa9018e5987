package scheduler_test

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/scheduler"
	"github.com/frameloom/frameloom/stream"
)

// parts is an expand's step: n parts, from 10 times the item's value up.
func parts(n func(sum int) int) step {
	return func(c call) error {
		for i := range n(c.sum()) {
			_ = c.put(10*c.sum() + i)
		}
		return nil
	}
}

func always(n int) func(int) int { return func(int) int { return n } }
func itself(n int) int           { return n }

func byParity(c call) error { return c.putOn(c.sum()%2, c.sum()) }

func noteParts(c call) error {
	c.rig.note(fmt.Sprint(c.parts))
	return relay(c)
}

func (r *rig) limited(limit int, chains ...string) {
	for _, chain := range chains {
		r.ConnectLimited(chain, limit)
	}
}

func TestBranchesMergeInOrderAndJoinABypass(t *testing.T) {
	for _, limit := range []int{1, 2, 3, 50} {
		inRig(t, 3, func(r *rig) {
			r.source("src", 8, "a")
			r.fork("if", ifKind, byParity)
			r.pipe("e", expandKind, parts(always(5)))
			r.pipe("c", collapseKind, relay)
			r.join("j", mapKind, relay)
			r.sink("out", streamKind, collect)
			r.limited(limit, "src -> if.out -> e -> c -> j.in", "if.other -> j.in", "src -> j.b", "j -> out")
			r.run()
			r.want("out/a", 10, 2, 112, 6, 214, 10, 316, 14)
		})
	}
}

func TestCollapseGetsWholeSubStreams(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		r.source("src", 6, "a")
		r.pipe("p", mapKind, when(skip, when(fail, relay, 5), 4))
		r.pipe("e", expandKind, parts(itself))
		r.pipe("q", mapKind, when(skip, when(fail, relay, 31), 20))
		r.pipe("c", collapseKind, noteParts)
		r.sink("out", streamKind, func(c call) error { r.record("frames", int(c.Stamp().Frame)); return collect(c) })
		r.wantError(r.start("src -> p -> e -> q -> c -> out").Wait(), "node q", "1 more")
		r.wantLog("[], [10], [21], [30 32]") // the gap and the error of p pass both uncalled
		r.want("out/a", 0, 10, 21, 62)
		r.want("frames", 0, 1, 2, 3)
	})
}

func TestCollapseKnowsItsWholeAndItsParts(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		r.source("src", 2, "a")
		r.pipe("e", expandKind, func(c call) error { c.SetWhole(fmt.Sprint("whole ", c.sum())); return parts(always(3))(c) })
		r.pipe("last", freeKind, when(relay, skip, 2, 12))
		r.sink("where", mapKind, func(c call) error { r.record(c.Lineage().String(), c.Stamp().Part); return nil })
		r.pipe("c", collapseKind, func(c call) error { r.note(fmt.Sprint(c.Whole(), " at ", c.Lineage())); return relay(c) })
		r.run("src -> e -> last -> c", "last -> where")
		r.wantLog("whole 0 at a/0, whole 1 at a/1")
		r.want("a/1/0", 2)
	})
}

func TestStreamOfAStreamUnitInsideAnExpand(t *testing.T) {
	for perSource, want := range map[bool]string{false: "start, 0, 1, end, start, 10, 11, end", true: "start, 0, 1, 10, 11, end"} {
		inRig(t, 2, func(r *rig) {
			r.source("src", 2, "a")
			r.pipe("e", expandKind, parts(always(2)))
			r.sink("out", flowunit.Spec{Kind: flowunit.Stream, PerSource: perSource}, nil).start = func(*stream.Stream) (step, step, error) {
				r.note("start")
				return func(c call) error { r.note(fmt.Sprint(c.sum())); return nil }, func(call) error { r.note("end"); return nil }, nil
			}
			r.run("src -> e -> out")
			r.wantLog(want)
			equal(r, "latency samples", r.metric("frame_latency_seconds"), 2)
		})
	}
}

func TestPanicInsideAnExpandEndsItsSubStreamAlone(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		r.source("src", 3, "a")
		r.pipe("e", expandKind, parts(always(3)))
		r.pipe("p", mapKind, when(explode, relay, 11))
		r.pipe("c", collapseKind, relay)
		r.sink("out", streamKind, collect)
		r.wantError(r.start("src -> e -> p -> c -> out").Wait(), "boom (node p)")
		r.want("out/a", 3, 63)
		equal(r, "end", r.ends["out/a"], nil)
		equal(r, "reports", len(r.errors), 1)
	})
}

func TestErrorTakesEveryBranchAndIsOneAgainAtTheMerge(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		r.source("src", 3, "a")
		r.pipe("p", mapKind, when(fail, relay, 1))
		r.fork("if", ifKind, byParity)
		r.sink("out", flowunit.Spec{SeesErrors: true}, func(c call) error { r.note(fmt.Sprint(c.Err())); return nil })
		r.run("src -> p -> if.out -> out", "if.other -> out")
		r.wantLog("<nil>, a: bad (node p), <nil>")
	})
}

func TestCountRulesOfConditionsAndExpands(t *testing.T) {
	for want, test := range map[string]struct {
		spec flowunit.Spec
		bad  step
	}{
		`exactly one branch, or a skip, but gave 1 results on "other"`:  {ifKind, relay},
		`exactly one branch, or a skip, but gave 0 results on "out"`:    {ifKind, func(call) error { return nil }},
		`as many results on each output, but gave 1 results on "other"`: {expandKind, func(c call) error { return c.putOn(1, 0) }},
	} {
		inRig(t, 1, func(r *rig) {
			r.source("src", 3, "a")
			r.fork("f", test.spec, test.bad)
			r.wantError(r.start("src -> f").Wait(), "node f", want)
		})
	}
}

func TestBatchesMixSubStreams(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		r.source("src", 1, "a", "b")
		r.pipe("e", expandKind, parts(always(3)))
		r.batcher("p", whole(6), relay)
		r.pipe("c", collapseKind, noteParts)
		r.run("src -> e -> p -> c")
		r.want("p sizes", 6)
		r.wantLog("[0 1 2], [0 1 2]")
	})
}

func TestEmptySubStreamsCountAgainstTheLimit(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		gate := make(chan struct{})
		r.source("src", 500, "a")
		r.pipe("e", expandKind, parts(always(0)))
		r.pipe("c", collapseKind, relay)
		r.sink("out", waiting, gated(gate, collect))
		graph := r.start("src -> e -> c -> out")
		synctest.Wait()
		equal(r, "the source has stopped early", len(r.got["src/a"]) < 10, true)
		close(gate)
		r.finish(graph)
		equal(r, "delivered", len(r.got["out/a"]), 500)
	})
}

func TestSubStreamPastTheCeiling(t *testing.T) {
	for limit, stuck := range map[int]bool{1: true, 100: false} {
		inRig(t, 2, func(r *rig) {
			r.source("src", endless, "a")
			r.pipe("e", expandKind, when(parts(always(scheduler.Ceiling+50)), skip, 0))
			r.pipe("p", mapKind, relay)
			r.sink("c", collapseKind, func(c call) error { r.record("parts", len(c.parts)); return flowunit.Fatal(errBad) })
			r.limited(limit, "p -> c")
			err := r.start("src -> e -> p").Wait()
			r.want("parts", scheduler.Ceiling+50)
			equal(r, "stuck", errors.Is(r.ends["src/a"], scheduler.ErrStuck), stuck)
			if stuck {
				r.wantError(r.ends["src/a"], "node c", "p.out -> c.in", "the end of their sub-stream")
			}
			equal(r, "failed", err != nil, true)
		})
	}
}
