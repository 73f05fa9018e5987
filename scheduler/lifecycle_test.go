package scheduler_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/scheduler"
	"github.com/frameloom/frameloom/stream"
)

func TestFailureToStartClosesWhatWasOpened(t *testing.T) {
	for name, test := range map[string]struct {
		spoil func(src, out *unit)
		want  string
	}{
		"open fails":  {func(_, out *unit) { out.open = func(*flowunit.Node) error { return errBad } }, "bad (node out)"},
		"open panics": {func(_, out *unit) { out.open = func(*flowunit.Node) error { panic("boom") } }, "boom (node out)"},
		"list panics": {func(src, _ *unit) { src.list = func() { panic("boom") } }, "boom (node src)"},
		"plan fails":  {func(_, out *unit) { out.plan = func(flowunit.Plan) ([]*stream.Stream, error) { return nil, errBad } }, "bad (node out)"},
		"plan panics": {func(_, out *unit) { out.plan = func(flowunit.Plan) ([]*stream.Stream, error) { panic("boom") } }, "boom (node out)"},
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, 1, func(r *rig) {
				test.spoil(r.source("src", 3, "a"), r.sink("out", mapKind, collect))
				_, err := r.tryStart(r.plan("src -> out"))
				r.wantError(err, test.want)
				r.want("src/a")
				equal(r, "open nodes", r.live.Load(), 0)
			})
		})
	}
}

func TestErrorOfClosingIsReturned(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		r.source("src", 1, "a").closing = errBad
		r.wantError(r.start().Wait(), "bad (node src)")
	})
}

func TestSecondStartOfAPlanLeavesTheFirstAlone(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		r.fed(map[string]chan int{"a": nil})
		plan := r.plan()
		if _, err := r.tryStart(plan); err != nil {
			t.Error(err)
		}
		synctest.Wait()
		live := r.live.Load()
		_, err := r.tryStart(plan)
		r.wantError(err, "runs once")
		equal(r, "open things", r.live.Load(), live)
	})
}

func TestClosedEngineStartsNothing(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		r.fed(map[string]chan int{"a": nil})
		run := r.start()
		r.engine.Close()
		equal(r, "cancelled", errors.Is(run.Wait(), context.Canceled), true)
		r.source("src", 1, "a")
		_, err := r.tryStart(r.plan())
		r.wantError(err, "engine is closed")
	})
}

func TestCloseFinishesQueuedWork(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		gate := make(chan struct{})
		r.source("src", endless, "a", "never").open = func(n *flowunit.Node) error { n.Tuning.Streams = 1; return nil }
		r.pipe("late", streamKind, nil).start = holding(3, relay)
		r.sink("out", waiting, gated(gate, collect))
		run := r.start("src -> late -> out")
		synctest.Wait()
		run.Close()
		close(gate)
		r.finish(run)
		r.want("out/a", r.got["src/a"]...)
		r.want("src/never")
		equal(r, "end", r.ends["out/a"], flowunit.ErrClosed)
	})
}

func TestCancelDiscardsQueuedWorkOfOneRun(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		gate := make(chan struct{})
		start := func(name string) *scheduler.Graph {
			r.source("src", 20, name)
			r.pipe("late", streamKind, nil).start = holding(3, relay)
			r.join("j", mapKind, relay)
			r.sink("out", waiting, gated(gate, collect))
			return r.start("src -> late -> j.in", "src -> j.b", "j -> out")
		}
		cancelled, kept := start("cancelled"), start("kept")
		synctest.Wait()
		cancelled.Cancel()
		<-cancelled.Done()
		equal(r, "cancelled", errors.Is(cancelled.Wait(), context.Canceled), true)
		close(gate)
		r.finish(kept)
		r.want("out/cancelled", 0)
		equal(r, "delivered", len(r.got["out/kept"]), 20)
		equal(r, "reports", len(r.errors), 0)
	})
}

type closer func() error

func (c closer) Close() error { return c() }

func TestSharedResourceOutlivesAllButItsLastUser(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		share := func(node *flowunit.Node) error {
			_, err := flowunit.Share(node, "model", func() (closer, error) {
				r.note("load")
				return func() error { r.note("unload"); return nil }, nil
			})
			return err
		}
		start := func() *scheduler.Graph {
			r.fed(map[string]chan int{"a": nil})
			r.sink("one", mapKind, collect).open = share
			r.sink("two", mapKind, collect).open = share
			return r.start("src -> one", "src -> two")
		}
		old, current := start(), start()
		old.Close()
		r.finish(old)
		r.wantLog("load")
		current.Close()
		r.finish(current)
		r.wantLog("load, unload")
	})
}

func TestFailureToOpenAResourceIsNotShared(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		r.source("src", 1, "a").open = func(node *flowunit.Node) error {
			_, err := flowunit.Share(node, 1, func() (closer, error) { return nil, errBad })
			r.wantError(err, "bad")
			_, err = flowunit.Share(node, 1, func() (closer, error) { return func() error { r.note("unload"); return nil }, nil })
			return err
		}
		r.run()
		r.wantLog("unload")
	})
}

func TestStreamIsSkippedOnlyIfEverySinkHasIt(t *testing.T) {
	has := func(indexes ...int) func(flowunit.Plan) ([]*stream.Stream, error) {
		return func(plan flowunit.Plan) (have []*stream.Stream, _ error) {
			for _, i := range indexes {
				have = append(have, plan.Streams[i])
			}
			return have, nil
		}
	}
	inRig(t, 1, func(r *rig) {
		r.source("src", 1, "both", "one", "none")
		r.sink("x", mapKind, collect).plan = has(0, 1, 1)
		r.sink("y", mapKind, collect).plan = has(0)
		run := r.start("src -> x", "src -> y")
		r.finish(run)
		r.want("y/both")
		r.want("y/one", 0)
		r.want("y/none", 0)
		stats := run.Stats()
		equal(r, "streams, skipped, finished", fmt.Sprint(stats.Streams, stats.Skipped, stats.Finished), "3 1 2")
	})
}

func TestPlanSettingsFollowTheNodesBeforeTheSink(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		settings := func(name, fact string) (got string) {
			r.source("src", 0, name)
			r.pipe("p", mapKind, relay).open = func(n *flowunit.Node) error { n.DependsOn(fact); return nil }
			r.sink("out", mapKind, collect).plan = func(p flowunit.Plan) ([]*stream.Stream, error) { got = p.Settings; return nil, nil }
			r.run("src -> p -> out")
			return got
		}
		equal(r, "equal for other streams", settings("a", "v1") == settings("b", "v1"), true)
		equal(r, "equal for another fact", settings("a", "v1") == settings("a", "v2"), false)
	})
}

func TestMetrics(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		r.source("src", 5, "a")
		r.pipe("p", mapKind, when(skip, relay, 1))
		r.sink("x", mapKind, collect)
		r.sink("y", mapKind, collect)
		r.run("src -> p -> x", "p -> y")
		equal(r, "latency samples", r.metric("frame_latency_seconds"), 4)
		equal(r, "sources up", r.metric("source_up"), 0)
		families, _ := r.engine.Metrics().Gather()
		problems, err := promlint.NewWithMetricFamilies(families).Lint()
		for _, problem := range problems {
			if strings.HasPrefix(problem.Metric, "frameloom_") {
				t.Error(problem)
			}
		}
		equal(r, "lint", err, nil)
	})
}
