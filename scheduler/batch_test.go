package scheduler_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/scheduler"
	"github.com/frameloom/frameloom/scheduler/event"
)

// manualClock's stop always comes too late, which the engine must cope with.
type manualClock struct{ event.ManualClock }

func (c *manualClock) AfterFunc(d time.Duration, f func()) func() bool {
	c.ManualClock.AfterFunc(d, f)
	return func() bool { return false }
}

func (c *manualClock) advance(d time.Duration) {
	synctest.Wait()
	c.Advance(d)
	synctest.Wait()
}

// fed adds the source "src", which gives an item whenever the test sends one on its stream's channel.
func (r *rig) fed(feeds map[string]chan int) {
	u := &struct {
		unit
		Out out
	}{}
	u.outs, u.streams = []*out{&u.Out}, slices.Sorted(maps.Keys(feeds))
	spec := flowunit.Spec{Kind: flowunit.Source, Concurrent: true, Tuning: flowunit.Tuning{Waits: true, Streams: len(feeds)}}
	r.add("src", spec, u, &u.unit, func(c call) error {
		select {
		case n := <-feeds[c.stream()]:
			return c.put(n)
		case <-c.node.Closing.Done():
			return c.node.Closing.Err()
		}
	})
}

func TestBatchWait(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		clock, a, b := &manualClock{}, make(chan int), make(chan int)
		r.options.Clock = clock
		r.fed(map[string]chan int{"a": a, "b": b, "silent": nil})
		r.batcher("p", mapKind, relay).graph.Set("batch", 3).Set("batch_wait", "10ms")
		run := r.start("src -> p")

		a <- 0
		clock.advance(9 * time.Millisecond)
		r.want("p sizes")
		b <- 0
		clock.advance(time.Millisecond)
		r.want("p sizes", 2) // across streams, and not waiting for the silent one

		a <- 1
		clock.advance(5 * time.Millisecond)
		a <- 2
		b <- 1
		synctest.Wait()
		r.want("p sizes", 2, 3) // a full batch does not wait

		a <- 3
		clock.advance(5 * time.Millisecond)
		r.want("p sizes", 2, 3) // the full batch's timer is void

		run.Close()
		r.finish(run)
		r.want("p sizes", 2, 3, 1)
	})
}

func TestBatchWaitIsNotRepeatedForEachStream(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		clock, a, b := &manualClock{}, make(chan int), make(chan int)
		r.options.Clock = clock
		r.fed(map[string]chan int{"a": a, "b": b})
		r.sink("out", streamKind, collect).graph.Set("batch", 4).Set("batch_wait", "10ms")
		r.start("src -> out")
		a <- 1
		b <- 2
		clock.advance(10 * time.Millisecond)
		r.want("out/a", 1)
		r.want("out/b", 2)
	})
}

func TestBatchDoesNotWaitByDefault(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		a := make(chan int)
		r.options.Clock = &manualClock{}
		r.fed(map[string]chan int{"a": a})
		r.batcher("p", flowunit.Spec{Kind: flowunit.Map, Tuning: flowunit.Tuning{Batch: 8}}, relay)
		r.start("src -> p")
		a <- 0
		synctest.Wait()
		r.want("p sizes", 1)
	})
}

// whole has a batcher wait until its batch is full.
func whole(size int) flowunit.Spec {
	return flowunit.Spec{Kind: flowunit.Map, Tuning: flowunit.Tuning{Batch: size, BatchWait: time.Second}}
}

func TestBatchKey(t *testing.T) {
	for name, test := range map[string]struct {
		key   func(call) any
		sizes []int
	}{
		"shared by batch-mates": {func(c call) any { return c.sum()%3 == 0 }, []int{2, 4}},
		"not comparable":        {func(call) any { return []int{} }, []int{1, 1, 1, 1, 1, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, 1, func(r *rig) {
				r.source("src", 6, "a")
				r.batcher("p", whole(6), relay).key = test.key
				r.sink("out", mapKind, collect)
				r.run("src -> p -> out")
				r.want("p sizes", test.sizes...)
				r.want("out/a", upTo(6)...)
			})
		})
	}
}

func TestRetryOfABatchSeesTheOriginalInput(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		r.source("src", 4, "a")
		b := r.batcher("b", mapKind, func(c call) error {
			own, _ := c.ins[0].Writable(c.Item)
			if own.n == 3 {
				panic("boom")
			}
			own.n += 100
			c.outs[0].Put(c.Item, own)
			return nil
		})
		b.graph.Set("batch", 4).Set("batch_wait", "1s")
		r.sink("out", mapKind, collect)
		_ = r.start("src -> b -> out").Wait()
		r.want("out/a", 100, 101, 102)
	})
}

func TestBatchWaitCountsFromArrival(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		r.Inputs = []string{"x"}
		began := time.Now()
		b := r.batcher("b", flowunit.Spec{Tuning: flowunit.Tuning{Waits: true}}, relay)
		b.graph.Set("batch", 2).Set("batch_wait", "1s")
		b.before = func([]flowunit.Item) { r.note(fmt.Sprint(time.Since(began))); time.Sleep(5 * time.Second) }
		run := r.newRun(r.start("input.x -> b"), scheduler.RunOptions{})
		r.feed(run, "x", 1, 2, 3)
		run.Close()
		_ = run.Wait()
		r.wantLog("0s, 5s")
	})
}
