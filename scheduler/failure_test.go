package scheduler_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/scheduler"
	"github.com/frameloom/frameloom/stream"
)

func TestErrorsTravelInTheirItemsPlace(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		r.source("src", 25, "a")
		r.batcher("p", whole(25), when(fail, relay, 3, 17))
		r.pipe("free", freeKind, relay)
		r.sink("blind", streamKind, collect)
		r.sink("seeing", flowunit.Spec{Kind: flowunit.Stream, SeesErrors: true}, func(c call) error {
			r.record("seen", int(c.Stamp().Frame))
			return c.Err()
		})
		run := r.start("src -> p -> free -> blind", "free -> seeing")
		err := run.Wait()
		r.wantError(err, "a: bad (node p)", "1 more")
		equal(r, "is the cause", errors.Is(err, errBad), true)
		r.want("p sizes", 25)
		r.want("seen", upTo(25)...)
		equal(r, "good items", len(r.got["blind/a"]), 23)
		equal(r, "reports", len(r.errors), 2)
		equal(r, "stats", run.Stats().Errors, 2)
		equal(r, "metric", r.metric("node_errors_total"), 2)
		equal(r, "end", r.ends["blind/a"], nil)
	})
}

func TestUnitRecoversFromAnError(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		r.source("src", 3, "a")
		r.pipe("p", mapKind, when(fail, relay, 1))
		r.pipe("mend", flowunit.Spec{Kind: flowunit.Map, SeesErrors: true}, func(c call) error {
			if c.Err() != nil {
				return c.put(-1)
			}
			return relay(c)
		})
		r.sink("out", mapKind, collect)
		r.run("src -> p -> mend -> out")
		r.want("out/a", 0, -1, 2)
	})
}

func TestFailureEndsOneStream(t *testing.T) {
	for name, test := range map[string]struct {
		spec flowunit.Spec
		bad  step
		want string
	}{
		"panic in a map":         {mapKind, explode, "panic: boom"},
		"panic in a stream unit": {streamKind, explode, "panic: boom"},
		"panic in a free unit":   {freeKind, explode, "panic: boom"},
		"fatal error":            {mapKind, func(c call) error { _ = relay(c); return flowunit.Fatal(errBad) }, "bad"},
		"no result":              {mapKind, func(call) error { return nil }, "gave 0 results"},
		"two results":            {streamKind, func(c call) error { _ = relay(c); return relay(c) }, "gave 2 results"},
		"held for ever":          {streamKind, func(c call) error { c.Hold(); return nil }, "still held"},
		"nil payload":            {mapKind, func(c call) error { c.outs[0].Put(c.Item, nil); return nil }, "a nil"},
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, 2, func(r *rig) {
				r.source("src", 9, "bad", "good")
				r.pipe("p", test.spec, func(c call) error {
					if c.stream() == "bad" && c.sum() == 2 {
						return test.bad(c)
					}
					return relay(c)
				})
				r.sink("out", streamKind, collect)
				r.wantError(r.start("src -> p -> out").Wait(), "bad: ", "node p", test.want)
				r.want("out/bad", 0, 1)
				r.want("out/good", upTo(9)...)
				r.wantError(r.ends["out/bad"], test.want)
				equal(r, "reports", len(r.errors), 1)
			})
		})
	}
}

func TestFailedHookEndsOneStream(t *testing.T) {
	for name, test := range map[string]struct {
		start func() (step, step, error)
		want  string
	}{
		"start fails":        {func() (step, step, error) { return nil, nil, errBad }, "bad"},
		"start panics":       {func() (step, step, error) { panic("boom") }, "boom"},
		"end fails":          {func() (step, step, error) { return relay, fail, nil }, "bad"},
		"end panics":         {func() (step, step, error) { return relay, explode, nil }, "boom"},
		"end reads an input": {func() (step, step, error) { return relay, relay, nil }, "no inputs"},
		"end gives a result": {func() (step, step, error) { return relay, func(c call) error { return c.put(0) }, nil }, "owes one"},
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, 2, func(r *rig) {
				r.source("src", 3, "bad", "good")
				r.pipe("p", streamKind, nil).start = func(s *stream.Stream) (step, step, error) {
					if s.Name == "bad" {
						return test.start()
					}
					return relay, nil, nil
				}
				r.join("j", mapKind, relay)
				r.sink("out", streamKind, collect)
				r.wantError(r.start("src -> p -> j.in", "src -> j.b", "j -> out").Wait(), "node p", test.want)
				r.want("out/good", 0, 2, 4)
				equal(r, "reports", len(r.errors), 1)
			})
		})
	}
}

func TestPanicBehindAHeldItemEndsTheStreamAtOnce(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		r.source("src", 9, "a")
		r.pipe("p", streamKind, when(explode, func(c call) error { c.Hold(); return collect(c) }, 1))
		r.wantError(r.start("src -> p").Wait(), "boom")
		r.want("p/a", 0)
	})
}

func TestBatchThatPanicsIsTriedItemByItem(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		r.source("src", 2, "bad", "good")
		r.batcher("p", whole(4), func(c call) error {
			if c.stream() == "bad" && c.sum() == 1 {
				panic("boom")
			}
			return relay(c)
		})
		r.sink("out", mapKind, collect)
		r.wantError(r.start("src -> p -> out").Wait(), "boom")
		r.want("p sizes", 4, 1, 1, 1, 1)
		r.want("out/bad", 0)
		r.want("out/good", 0, 1)
	})
}

func TestFailureStopsAnEndlessSource(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		r.source("src", endless, "a")
		r.sink("broken", mapKind, explode)
		r.sink("other", streamKind, collect)
		r.wantError(r.start("src -> broken", "src -> other").Wait(), "node broken")
		r.wantError(r.ends["other/a"], "node broken")
	})
}

func TestErrorIsNotLostBehindACut(t *testing.T) {
	other := errors.New("other")
	for _, shape := range []string{"join", "end hook", "held"} {
		inRig(t, 1, func(r *rig) {
			r.source("src", 3, "a")
			r.sink("out", mapKind, collect)
			var g *scheduler.Graph
			switch shape {
			case "join":
				r.pipe("p", waiting, slowly(time.Second, when(explode, relay, 0)))
				r.pipe("q", mapKind, when(func(call) error { return other }, relay, 1))
				r.join("j", mapKind, relay)
				g = r.start("src -> p -> j.in", "src -> q -> j.b", "j -> out")
			case "end hook":
				r.pipe("q", streamKind, nil).start = func(*stream.Stream) (step, step, error) { return relay, func(call) error { return other }, nil }
				r.pipe("p", mapKind, when(explode, relay, 0))
				g = r.start("src -> q -> p -> out")
			case "held":
				r.pipe("q", mapKind, when(func(call) error { return other }, relay, 1))
				r.pipe("p", streamKind, func(c call) error {
					if c.sum() == 2 {
						panic("boom")
					}
					c.Hold()
					return nil
				})
				g = r.start("src -> q -> p -> out")
			}
			_ = g.Wait()
			if len(r.errors) != 2 {
				t.Errorf("%s: node_errors %v, but reported only %v", shape, r.metric("node_errors_total"), r.errors)
			}
		})
	}
}

func TestRecoveryWithAnUnusedOutput(t *testing.T) {
	for _, kind := range []flowunit.Spec{mapKind, freeKind} {
		inRig(t, 1, func(r *rig) {
			r.source("src", 3, "a")
			r.fork("f", kind, when(fail, relay, 1))
			r.pipe("mend", flowunit.Spec{SeesErrors: true}, func(c call) error { return c.put(7) })
			r.sink("out", mapKind, collect)
			if err := r.start("src -> f", "f.out -> mend -> out").Wait(); err != nil {
				t.Errorf("%v: %v", kind.Kind, err)
			}
		})
	}
}

func TestSlowErrorCallbackHoldsNeitherMemoryNorClose(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		gate, told := make(chan struct{}), 0
		r.source("src", endless, "a")
		r.pipe("p", waiting, slowly(time.Millisecond, fail))
		r.engine = scheduler.NewEngine(r.options)
		graph, _ := r.engine.Start(context.Background(), r.plan("src -> p"), func(*stream.Error) { <-gate; told++ })
		time.Sleep(12 * time.Second)
		graph.Close()
		time.Sleep(time.Second)
		synctest.Wait()
		equal(r, "streams finished", graph.Stats().Finished, 1)
		close(gate)
		r.wantError(graph.Wait(), "and 1200")
		equal(r, "told", told, 10_001)
	})
}
