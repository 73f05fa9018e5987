package scheduler_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/scheduler"
	"github.com/frameloom/frameloom/stream"
)

// counting adds a node "w" with a condition, which notes what it takes and what is left.
func (r *rig) counting(when any) {
	took := func(word string) step {
		return func(c call) error {
			r.note(fmt.Sprint(c.stream(), word, c.all(0), c.all(1)))
			return nil
		}
	}
	w := r.join("w", freeKind, nil)
	w.graph.Set("when", when)
	w.start = func(*stream.Stream) (step, step, error) { return took(" "), took(" left "), nil }
}

func TestMeanOfTwo(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		r.source("src", 5, "a")
		r.pipe("odd", mapKind, func(c call) error { return c.put(2*c.sum() + 1) })
		r.pipe("mean", flowunit.Spec{Kind: flowunit.FreeStream, When: stream.Require(0, 2)}, nil).start = func(*stream.Stream) (step, step, error) {
			return func(c call) error { return c.put((c.all(0)[0] + c.all(0)[1]) / 2) },
				func(c call) error { r.note(fmt.Sprint(c.all(0))); return nil }, nil
		}
		r.sink("out", mapKind, collect)
		r.run("src -> odd -> mean -> out")
		r.want("out/a", 2, 6)
		r.wantLog("[9]")
	})
}

// script feeds a graph with the inputs x and y: a letter and a digit for each item.
func (r *rig) script(graph *scheduler.Graph, items ...string) {
	run := r.newRun(graph, scheduler.RunOptions{Name: "r"})
	for _, item := range items {
		r.feed(run, item[:1], int(item[1]-'0'))
		synctest.Wait()
	}
	run.Close()
	_ = run.Wait()
}

func TestConditions(t *testing.T) {
	for _, test := range []struct {
		when  any
		items []string
		want  string
	}{
		{stream.And(stream.Require(0, 1), stream.All(1)), []string{"x1", "y1", "y2", "y3", "x2"}, "r [1] [], r [2] [1 2 3], r left [] []"},
		{"require(in, 1) and require(b, 2)", []string{"x1", "y1", "x2", "y2", "y3"}, "r [1] [1 2], r left [2] [3]"},
		{"require(in, 2) or require(b, 1)", []string{"x1", "y1", "x2", "x3"}, "r [] [1], r [1 2] [], r left [3] []"},
		{"require(in, 1) and require(b, 1) or require(b, 3)", []string{"y1", "y2", "y3", "y4", "x1"}, "r [] [1 2 3], r [1] [4], r left [] []"},
		{"all(in) and all(b)", []string{"y1", "x1"}, "r [] [1], r [1] [], r left [] []"}, // never a call with nothing
	} {
		inRig(t, 1, func(r *rig) {
			r.Inputs = []string{"x", "y"}
			r.counting(test.when)
			r.limited(3, "input.x -> w.in", "input.y -> w.b")
			r.script(r.start(), test.items...)
			r.wantLog(test.want)
		})
	}
}

func TestOrPrefersItsLeftAndGapsDoNotCount(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		r.source("src", 4, "a")
		r.fork("f", mapKind, when(skip, relay, 1, 2))
		r.counting("require(b, 2) or require(in, 2)")
		r.run("src -> f.out -> w.in", "f.other -> w.b")
		r.wantLog("a [] [0 3], a [0 3] [], a left [] []")
	})
}

func TestCountingIsForEachSubStream(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		r.source("src", 2, "a")
		r.fork("e", expandKind, parts(always(3)))
		r.counting("require(in, 2) and require(b, 2)")
		r.run("src -> e.out -> w.in", "e.other -> w.b")
		r.wantLog("a [0 1] [0 1], a left [2] [2], a [10 11] [10 11], a left [12] [12]")
	})
}

func TestPartsMeetAnItemFromOutsideTheirExpand(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		r.source("src", 2, "a")
		r.pipe("e", expandKind, parts(always(2)))
		r.pipe("late", waiting, slowly(time.Second, relay))
		r.counting("require(in, 2) and require(b, 1)")
		r.run("src -> e -> w.in", "src -> late -> w.b")
		r.wantLog("a [0 1] [0], a left [] [], a [10 11] [1], a left [] []")
	})
}

func TestEveryStreamSeesAnotherSourcesItems(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		a, b := make(chan int), make(chan int)
		r.Inputs = []string{"control"}
		r.fed(map[string]chan int{"a": a, "b": b, "silent": nil})
		r.counting("require(in, 1) and all(b)")
		graph := r.start("src -> w.in", "input -> w.b")
		run := r.newRun(graph, scheduler.RunOptions{})
		for i := range 3 { // one more than the limit: the silent stream holds nobody up
			r.feed(run, "control", 7+i)
			a <- i
			synctest.Wait()
		}
		b <- 0
		synctest.Wait()
		r.wantLog("a [0] [7], a [1] [8], a [2] [9], b [0] [7 8 9]")
		graph.Close()
		r.finish(graph)
		equal(r, "left for the end hook", slices.Contains(r.log, "silent left [] [7 8 9]"), true)
	})
}

func TestStreamsThatBeginLaterSeeThemToo(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		r.source("src", 2, "a", "b").open = func(n *flowunit.Node) error { n.Tuning.Streams = 1; return nil }
		r.source("other", 3, "x")
		r.pipe("late", waiting, slowly(time.Second, relay))
		r.counting("require(in, 1) and require(b, 1)")
		r.run("src -> w.in", "other -> late -> w.b")
		r.wantLog("a [0] [0], a [1] [1], a left [] [], b [0] [0], b [1] [1], b left [] []")
	})
}

func TestSlotThatDropsHoldsTheLatest(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		r.Inputs = []string{"x", "y"}
		r.counting("require(in, 1) and all(b)")
		r.ConnectDropping("input.y -> w.b", 1)
		r.script(r.start("input.x -> w.in"), "y1", "y2", "y3", "x1")
		r.wantLog("r [1] [3], r left [] []")
		equal(r, "drops", r.metric("frames_dropped_total"), 2)
	})
}

func TestConditionThatCannotHoldAgainFailsItsStream(t *testing.T) {
	for _, second := range []string{"src -> few -> w.b", "other -> few -> w.b"} {
		inRig(t, 2, func(r *rig) {
			r.source("src", endless, "a")
			r.source("other", 1, "x")
			r.pipe("few", mapKind, when(relay, skip, 0))
			r.counting("require(in, 1) and require(b, 1)")
			err := r.start("src -> w.in", second).Wait()
			r.wantError(err, "node w", "src.out -> w.in is full", "require(in, 1) and require(b, 1) does not hold")
			equal(r, "stuck", errors.Is(err, scheduler.ErrStuck), true)
			r.wantLog("a [0] [0], a left [1 2] []")
		})
	}
}

func TestRescheduleKeepsItsStreamOpen(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		clock := &manualClock{}
		r.options.Clock = clock
		r.source("src", 1, "a")
		r.pipe("tick", freeKind, func(c call) error {
			equal(r, "rescheduled", c.Rescheduled(), c.sum() > 0)
			c.ins[0].Set(c.Reschedule(time.Second), r.box(c.node.Device, c.sum()+1))
			return relay(c)
		})
		r.sink("out", streamKind, collect)
		graph := r.start("src -> tick -> out")
		for range 10 {
			clock.advance(time.Second / 2)
		}
		r.want("out/a", upTo(6)...)
		equal(r, "ends", len(r.ends), 1) // the source's
		graph.Close()
		r.finish(graph)
		clock.advance(time.Hour)
		r.want("out/a", upTo(6)...)
	})
}

func TestStreamUnitFinishesAHeldItemLater(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		began := time.Now()
		r.source("src", 2, "a")
		r.pipe("e", expandKind, parts(always(2)))
		var held []call
		r.pipe("delay", streamKind, func(c call) error {
			if c.Rescheduled() {
				defer func() { held[0].Finish(); held = held[1:] }()
				return relay(held[0])
			}
			c.Hold()
			c.Reschedule(time.Duration(1+len(held)) * time.Second)
			held = append(held, c)
			return nil
		})
		r.sink("c", collapseKind, func(c call) error { r.note(fmt.Sprint(c.parts, time.Since(began))); return nil })
		r.run("src -> e -> delay -> c")
		r.wantLog("[0 1] 2s, [10 11] 4s")
	})
}

func TestSourcePausesByRescheduling(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		began := time.Now()
		r.source("src", 0, "a").process = func(c call) error {
			if c.Stamp().Frame%40 == 39 {
				c.Reschedule(time.Minute)
			}
			return counter(100)(c)
		}
		r.sink("out", mapKind, func(c call) error {
			equal(r, "minutes", int(time.Since(began).Minutes()), c.sum()/40)
			return collect(c)
		})
		r.limited(200, "src -> out")
		r.run()
		r.want("out/a", upTo(100)...)
	})
}

func TestMapCannotReschedule(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		r.source("src", 1, "a")
		r.sink("out", mapKind, func(c call) error { c.Reschedule(0); return nil })
		r.wantError(r.start("src -> out").Wait(), "can reschedule", "node out")
	})
}

func TestCeilingFailsBesideAControlInput(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		r.Inputs = []string{"control"}
		r.source("src", 10, "a")
		r.pipe("e", expandKind, parts(always(1100)))
		r.pipe("p", mapKind, relay)
		r.pipe("c", collapseKind, relay)
		r.counting("require(in, 1) and all(b)")
		r.start("src -> e -> p -> c -> w.in", "input -> w.b")
		time.Sleep(time.Hour)
		if synctest.Wait(); len(r.errors) == 0 {
			t.Errorf("after an hour: no error, log %v", r.log)
		}
	})
}

func TestCloseDoesNotBlameAUnitThatRescheduled(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		r.source("src", 1, "a")
		var held []call
		r.pipe("delay", streamKind, func(c call) error {
			if c.Rescheduled() {
				defer func() { held[0].Finish(); held = held[1:] }()
				return relay(held[0])
			}
			c.Hold()
			c.Reschedule(time.Second)
			held = append(held, c)
			return nil
		})
		r.sink("out", mapKind, collect)
		g := r.start("src -> delay -> out")
		synctest.Wait()
		g.Close()
		if err := g.Wait(); err != nil {
			t.Error(err)
		}
	})
}

func TestSilentCameraLosesItsOldestControlMessages(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		a := make(chan int)
		r.Inputs = []string{"control"}
		r.fed(map[string]chan int{"a": a})
		r.counting("require(in, 1) and all(b)")
		graph := r.start("src -> w.in", "input -> w.b")
		equal(r, "added", graph.AddStream("src", &stream.Stream{Name: "silent", Live: true}), nil)
		run := r.newRun(graph, scheduler.RunOptions{})
		for i := range scheduler.Ceiling + 2 + 50 {
			r.feed(run, "control", i)
			a <- i
			synctest.Wait()
		}
		equal(r, "drops", r.metric("frames_dropped_total"), 50)
	})
}
