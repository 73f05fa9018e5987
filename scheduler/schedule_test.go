package scheduler_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/stream"
)

func TestLimitHoldsTheProducer(t *testing.T) {
	for name, test := range map[string]struct{ limit, batch, waiting int }{
		"limit 1":             {1, 1, 1},
		"default":             {0, 1, 2},
		"default for a batch": {0, 5, 5},
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, 2, func(r *rig) {
				gate := make(chan struct{})
				r.source("src", 20, "a")
				r.sink("free", mapKind, collect)
				held := r.sink("held", waiting, nil)
				held.graph.Set("batch", test.batch)
				held.start = func(*stream.Stream) (step, step, error) { <-gate; return collect, nil, nil }
				if test.limit > 0 {
					r.ConnectLimited("src -> held", test.limit)
				} else {
					r.Connect("src -> held")
				}
				run := r.start("src -> free")
				synctest.Wait()
				r.want("src/a", upTo(test.waiting)...)
				equal(r, "queued", r.metric("edge_queue_length"), float64(test.waiting))
				close(gate)
				r.finish(run)
				r.want("held/a", upTo(20)...)
			})
		})
	}
}

func TestHeldStreamHoldsNoOtherAndNoWorker(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		gate := make(chan struct{})
		r.source("src", 20, "held", "free")
		r.pipe("p", mapKind, relay)
		r.sink("out", waiting, func(c call) error {
			if c.stream() == "held" {
				<-gate
			}
			return collect(c)
		}).graph.Set("concurrency", 2)
		run := r.start("src -> p -> out")
		synctest.Wait()
		r.want("out/free", upTo(20)...)
		r.want("out/held")
		close(gate)
		r.finish(run)
		r.want("out/held", upTo(20)...)
	})
}

func TestChainRunsFromTheSinkBackwards(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		r.options.Clock = &manualClock{}
		noted := func(c call) error { r.note(fmt.Sprint(c.node.Name, c.sum())); return relay(c) }
		r.source("src", 1, "a")
		r.pipe("twice", freeKind, func(c call) error { _ = c.put(0); return c.put(1) })
		r.pipe("p", mapKind, noted)
		r.pipe("q", mapKind, noted)
		r.sink("out", mapKind, noted)
		r.run("src -> twice -> p -> q -> out")
		r.wantLog("p0, q0, out0, p1, q1, out1")
	})
}

// tickingClock moves on whenever it is read.
type tickingClock struct {
	manualClock
	ticks atomic.Int64
}

func (c *tickingClock) Now() time.Duration { return time.Duration(c.ticks.Add(1)) * time.Millisecond }

func TestNoNodeStarves(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		r.options.Clock = &tickingClock{}
		done := make(chan struct{})
		r.source("busy", endless, "a")
		r.sink("drain", mapKind, collect)
		r.source("src", 3, "a")
		r.pipe("p", mapKind, relay)
		r.pipe("q", mapKind, relay)
		r.sink("out", mapKind, when(func(call) error { close(done); return nil }, collect, 2))
		run := r.start("busy -> drain", "src -> p -> q -> out")
		<-done
		run.Close()
		r.finish(run)
		equal(r, "the short chain ran", len(r.got["drain/a"]) > 0, true)
	})
}

func TestStreamsShareANodeFairly(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		r.source("src", 3, "a", "b", "c")
		r.pipe("decode", freeKind, relay)
		r.sink("out", mapKind, func(c call) error { r.note(c.stream()); return nil })
		r.run("src -> decode -> out")
		r.wantLog("a, b, c, a, b, c, a, b, c")
	})
}

func TestCallsInFlight(t *testing.T) {
	for name, test := range map[string]struct {
		spec                       flowunit.Spec
		workers, concurrency, want int
	}{
		"one by default":            {mapKind, 4, 0, 1},
		"a map, of any stream":      {flowunit.Spec{Kind: flowunit.Map, Concurrent: true}, 4, 3, 3},
		"a stream unit, one stream": {flowunit.Spec{Kind: flowunit.Stream, Concurrent: true}, 4, 3, 2},
		"within the workers":        {flowunit.Spec{Kind: flowunit.Map, Concurrent: true}, 2, 8, 2},
		"unless it waits":           {flowunit.Spec{Kind: flowunit.Map, Concurrent: true, Tuning: flowunit.Tuning{Waits: true}}, 1, 8, 8},
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, test.workers, func(r *rig) {
				gate := make(chan struct{})
				var calls atomic.Int32
				r.source("src", 9, "a", "b")
				p := r.pipe("p", test.spec, func(c call) error { calls.Add(1); <-gate; return relay(c) })
				if test.concurrency > 0 {
					p.graph.Set("concurrency", test.concurrency)
				}
				run := r.start("src -> p")
				synctest.Wait()
				equal(r, "calls", int(calls.Load()), test.want)
				close(gate)
				r.finish(run)
			})
		})
	}
}

func TestConcurrencyDoesNotReorder(t *testing.T) {
	inRig(t, 4, func(r *rig) {
		gate := make(chan struct{})
		r.source("src", 9, "a")
		r.pipe("p", flowunit.Spec{Kind: flowunit.Map, Concurrent: true}, when(gated(gate, relay), func(c call) error {
			_ = collect(c)
			return relay(c)
		}, 0))
		r.sink("out", mapKind, collect)
		run := r.start("src -> p -> out")
		synctest.Wait()
		equal(r, "later items ran", len(r.got["p/a"]) > 0, true)
		r.want("out/a")
		close(gate)
		r.finish(run)
		r.want("out/a", upTo(9)...)
	})
}
