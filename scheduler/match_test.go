package scheduler_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/scheduler"
)

func TestKinds(t *testing.T) {
	repeat := func(c call) error {
		for range c.sum() {
			_ = relay(c)
		}
		return nil
	}
	for name, test := range map[string]struct {
		spec    flowunit.Spec
		process step
		want    []int
	}{
		"map":                {mapKind, relay, upTo(4)},
		"map that skips":     {mapKind, when(skip, relay, 0, 1, 3), []int{2}},
		"stream that skips":  {streamKind, when(skip, relay, 2), []int{0, 1, 3}},
		"free stream":        {freeKind, repeat, []int{1, 2, 2, 3, 3, 3}},
		"passes on an input": {mapKind, func(c call) error { c.outs[0].Put(c.Item, c.in()); return nil }, upTo(4)},
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, 2, func(r *rig) {
				r.source("src", 4, "a", "b")
				r.pipe("p", test.spec, test.process)
				r.sink("out", streamKind, collect)
				r.run("src -> p -> out")
				r.want("out/a", test.want...)
				r.want("out/b", test.want...)
				equal(r, "ends", len(r.ends) >= 4, true)
			})
		})
	}
}

func TestUnusedOutputIsDiscarded(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		r.source("src", 9, "a")
		r.fork("f", mapKind, relay)
		r.sink("out", mapKind, collect)
		r.run("src -> f.other -> out")
		r.want("out/a", upTo(9)...)
	})
}

func TestEmptyStreamsAndNone(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		r.source("empty", 0, "a")
		r.source("none", 5)
		r.sink("out", streamKind, collect)
		r.run("empty -> out")
		_, ended := r.ends["out/a"]
		equal(r, "ended", ended, true)
	})
}

func TestResultsInheritTheirInputsStamp(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		r.source("src", 3, "a")
		r.pipe("decode", freeKind, func(c call) error {
			c.SetStamp(int64(10*c.sum()), time.Duration(c.sum())*time.Second)
			return relay(c)
		})
		r.pipe("late", streamKind, nil).start = holding(2, relay)
		r.sink("out", mapKind, func(c call) error {
			r.note(fmt.Sprint(c.Lineage(), " ", c.Stamp().Frame, " ", c.Stamp().Time))
			return nil
		})
		r.run("src -> decode -> late -> out")
		r.wantLog("a/0 0 0s, a/1 10 1s, a/2 20 2s")
	})
}

func TestJoinWithAnArmThatHoldsBack(t *testing.T) {
	for name, test := range map[string]struct {
		other step
		want  []int
	}{
		"all":              {relay, []int{0, 2, 4, 6, 8, 10, 12, 14}},
		"the other skips":  {when(skip, relay, 0), []int{2, 4, 6, 8, 10, 12, 14}},
		"and skips in row": {when(skip, relay, 1, 2, 3, 7), []int{0, 8, 10, 12}},
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, 2, func(r *rig) {
				r.source("src", 8, "a")
				r.pipe("late", streamKind, nil).start = holding(5, relay)
				r.pipe("other", mapKind, test.other)
				r.join("j", mapKind, relay)
				r.sink("out", streamKind, collect)
				for _, chain := range []string{"src -> late -> j.in", "src -> other -> j.b", "j -> out"} {
					r.ConnectLimited(chain, 1)
				}
				r.run()
				r.want("out/a", test.want...)
			})
		})
	}
}

func TestBufferThatAJoinDiscardsStillReachesOtherConsumers(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		r.source("src", 3, "a")
		r.pipe("none", mapKind, skip)
		r.pipe("late", streamKind, nil).start = holding(3, relay)
		r.join("j", mapKind, relay)
		r.sink("out", mapKind, collect)
		r.run("src -> none -> j.in", "src -> late -> j.b", "late -> out")
		r.want("out/a", 0, 1, 2)
	})
}

func TestCeiling(t *testing.T) {
	for name, test := range map[string]struct {
		limit int
		stuck bool
	}{"reached": {1, true}, "raised by the limit": {100, false}} {
		t.Run(name, func(t *testing.T) {
			inRig(t, 2, func(r *rig) {
				const length = scheduler.Ceiling + 50
				r.source("src", length, "a")
				r.pipe("late", streamKind, nil).start = holding(length, relay)
				r.join("j", mapKind, relay)
				r.ConnectLimited("src -> j.b", test.limit)
				err := r.start("src -> late -> j.in").Wait()
				if equal(r, "stuck", err != nil, test.stuck); test.stuck {
					r.wantError(err, "node j", "src.out -> j.b", "limit")
					equal(r, "read", len(r.got["src/a"]), scheduler.Ceiling+1)
				}
			})
		})
	}
}

func TestGapsDoNotCountAgainstALimit(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		gate := make(chan struct{})
		r.source("src", 50, "a")
		r.pipe("first", mapKind, when(relay, skip, 0))
		r.sink("out", waiting, gated(gate, collect))
		r.ConnectLimited("src -> first -> out", 2)
		run := r.start()
		synctest.Wait()
		r.want("src/a", upTo(50)...)
		close(gate)
		r.finish(run)
	})
}
