package scheduler_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/frameloom/frameloom/device/cpu"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/scheduler"
)

var host = cpu.New()

func (r *rig) newRun(graph *scheduler.Graph, options scheduler.RunOptions) *scheduler.Run {
	r.t.Helper()
	run, err := graph.NewRun(context.Background(), options)
	if err != nil {
		r.t.Fatal(err)
	}
	return run
}

func (r *rig) feed(run *scheduler.Run, input string, values ...int) {
	r.t.Helper()
	for _, n := range values {
		if err := run.Feed(context.Background(), input, r.box(host, n)); err != nil {
			r.t.Fatal(err)
		}
	}
}

func describe(result scheduler.Result) string {
	if result.Err != nil {
		return result.Err.Error()
	}
	values := map[string]int{}
	for name, value := range result.Values {
		values[name] = value.(*box).value()
	}
	return fmt.Sprint(values)[3:]
}

// adder starts a graph whose output is the sum of its two inputs, of which it skips 5 and fails 7.
func (r *rig) adder() *scheduler.Graph {
	r.Inputs, r.Outputs = []string{"x", "y"}, []string{"sum"}
	r.pipe("px", mapKind, relay)
	r.pipe("py", mapKind, relay)
	r.join("j", mapKind, when(skip, when(fail, relay, 7), 5))
	r.pipe("free", freeKind, relay)
	return r.start("input.x -> px -> j.in", "input.y -> py -> j.b", "j -> output", "j -> free")
}

func TestHostChoosesOutputs(t *testing.T) {
	for _, test := range []struct {
		options scheduler.RunOptions
		want    string
	}{
		{scheduler.RunOptions{}, "[sum:3], r: bad (node j), [sum:9]"},
		{scheduler.RunOptions{Outputs: []string{"px", "output.sum"}}, "[output.sum:3 px:1], r: bad (node j), [output.sum:9 px:4]"},
		{scheduler.RunOptions{Outputs: []string{}}, ""},
	} {
		inRig(t, 2, func(r *rig) {
			test.options.Name = "r"
			run := r.newRun(r.adder(), test.options)
			r.feed(run, "x", 1, 2, 3, 4) // more than the limit: they wait for their match
			r.feed(run, "y", 2, 3, 4, 5)
			run.Close()
			for result := range run.Results() {
				r.note(describe(result))
			}
			r.wantLog(test.want)
			r.wantError(run.Wait(), "r: bad (node j)")
			equal(r, "reports", len(r.errors) <= 1, true)
		})
	}
}

func TestIndependentOutputsByCallback(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		graph := r.adder()
		options := scheduler.RunOptions{Outputs: []string{"px", "free"}}
		_, err := graph.NewRun(r.t.Context(), options)
		r.wantError(err, "only arrive independently", "free stream unit")
		var kept []flowunit.Kept[any]
		options.Independent, options.Receive = true, func(result scheduler.Result) {
			for name, value := range result.Values {
				r.record(name, value.(*box).value())
				kept = append(kept, result.Keep(name))
			}
		}
		run := r.newRun(graph, options)
		r.feed(run, "x", 1, 2)
		r.feed(run, "y", 1, 3)
		run.Close()
		equal(r, "error", run.Wait(), nil)
		r.want("px", 1, 2)
		r.want("free", 2)
		for _, k := range kept {
			k.Get().(*box).value()
			k.Release()
		}
	})
}

func TestWrongFeeding(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		graph := r.adder()
		_, err := graph.NewRun(r.t.Context(), scheduler.RunOptions{Outputs: []string{"sun"}})
		r.wantError(err, `did you mean "sum"`)
		run := r.newRun(graph, scheduler.RunOptions{Receive: func(result scheduler.Result) { r.note(describe(result)) }})
		r.wantError(run.Feed(r.t.Context(), "z", 1), `no input "z"`)
		r.wantError(run.Feed(r.t.Context(), "x", 1), "takes *scheduler_test.box, not int")
		r.wantError(run.Feed(r.t.Context(), "x", (*box)(nil)), "nil")
		r.feed(run, "x", 1, 2)
		r.feed(run, "y", 1)
		run.Close()
		r.wantError(run.Wait(), "x got 2, y got 1")
		equal(r, "surplus", errors.Is(run.Wait(), scheduler.ErrSurplus), true)
		r.wantLog("[sum:2]")
		late := r.box(host, 1)
		defer late.Release()
		equal(r, "feeding a closed run fails", run.Feed(r.t.Context(), "x", late) != nil, true)
	})
}

func TestFeedingWaitsOnlyForRoomAndCanBeCancelled(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		gate := make(chan struct{})
		r.Inputs = []string{"x"}
		r.sink("out", waiting, gated(gate, collect))
		run := r.newRun(r.start("input -> out"), scheduler.RunOptions{Name: "r"})
		r.feed(run, "x", 0, 1, 2)
		ctx, cancel := context.WithTimeout(r.t.Context(), time.Second)
		defer cancel()
		refused := r.box(host, 9)
		defer refused.Release()
		equal(r, "feeding a full edge", run.Feed(ctx, "x", refused), context.DeadlineExceeded)
		time.AfterFunc(time.Second, func() { close(gate) })
		r.feed(run, "x", 3, 4, 5)
		run.Close()
		equal(r, "error", run.Wait(), nil)
		r.want("out/r", upTo(6)...)
	})
}

func TestRunsShareBatchesAndOneIsCancelledAlone(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		r.Inputs, r.Outputs = []string{"x"}, []string{"y"}
		r.batcher("p", whole(2), relay)
		r.pipe("late", streamKind, nil).start = holding(2, relay)
		graph := r.start("input -> p -> late -> output")
		ctx, cancel := context.WithCancel(r.t.Context())
		cancelled, err := graph.NewRun(ctx, scheduler.RunOptions{}) // nobody takes its results
		equal(r, "error", err, nil)
		kept := r.newRun(graph, scheduler.RunOptions{Receive: func(result scheduler.Result) { r.record("kept", result.Values["y"].(*box).value()) }})
		for i := range 4 {
			r.feed(cancelled, "x", i)
			r.feed(kept, "x", i)
			synctest.Wait()
		}
		r.want("p sizes", 2, 2, 2, 2)
		r.wantError(graph.Stuck(0)[0], "the host has not taken its result")
		cancel()
		equal(r, "cancelled", errors.Is(cancelled.Wait(), context.Canceled), true)
		r.feed(kept, "x", 4, 5)
		kept.Close()
		equal(r, "error", kept.Wait(), nil)
		r.want("kept", upTo(6)...)
	})
}

func TestClosingTheGraphFinishesWhatRunsHaveBeenFed(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		graph := r.adder()
		run := r.newRun(graph, scheduler.RunOptions{})
		r.feed(run, "x", 1, 2)
		r.feed(run, "y", 1, 2)
		graph.Close()
		for range 2 { // a loop can be left and begun again
			for result := range run.Results() {
				r.note(describe(result))
				break
			}
		}
		r.wantLog("[sum:2], [sum:4]")
		equal(r, "cut short", errors.Is(run.Wait(), flowunit.ErrClosed), true)
		r.finish(graph)
		_, err := graph.NewRun(r.t.Context(), scheduler.RunOptions{})
		equal(r, "a run of a closed graph", err, flowunit.ErrClosed)
	})
}

func (r *rig) feedWithin(run *scheduler.Run, port string, n int) (fed int, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	defer cancel()
	for ; fed < n; fed++ {
		b := r.box(host, fed)
		if err := run.Feed(ctx, port, b); err != nil {
			b.Release()
			return fed, err
		}
	}
	return fed, nil
}

func TestRunPastTheCeilingFails(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		r.Inputs = []string{"x"}
		r.pipe("e", expandKind, parts(always(1100)))
		r.pipe("p", mapKind, relay)
		r.pipe("c", collapseKind, relay)
		r.sink("out", mapKind, collect)
		g := r.start("input.x -> e -> p -> c -> out")
		fed, err := r.feedWithin(r.newRun(g, scheduler.RunOptions{}), "x", 10)
		if !errors.Is(err, scheduler.ErrStuck) {
			t.Errorf("after %d items Feed waited an hour: %v; errors %v", fed, err, r.errors)
		}
	})
}

func TestRunFailsWhenItsOnlyPossibleFeedIsStuck(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		r.Inputs = []string{"x"}
		r.pipe("few", mapKind, skip)
		r.counting("require(in, 1) and require(b, 1)")
		g := r.start("input.x -> w.in", "input.x -> few -> w.b")
		if fed, err := r.feedWithin(r.newRun(g, scheduler.RunOptions{}), "x", 10); !errors.Is(err, scheduler.ErrStuck) {
			t.Errorf("after %d items Feed waited an hour: %v", fed, err)
		}
	})
}

func TestCancelOfARunDoesNotWaitForBatchWait(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		r.Inputs = []string{"x"}
		r.batcher("b", mapKind, relay).graph.Set("batch", 4).Set("batch_wait", "10s")
		run := r.newRun(r.start("input.x -> b"), scheduler.RunOptions{})
		r.feed(run, "x", 1)
		synctest.Wait()
		began := time.Now()
		run.Cancel()
		_ = run.Wait()
		equal(r, "cancel took", time.Since(began), 0)
	})
}

func TestEdgeToAnOutputMayDropForASlowHost(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		r.Inputs, r.Outputs = []string{"x"}, []string{"y"}
		r.pipe("p", mapKind, relay)
		r.ConnectDropping("p -> output", 1)
		run := r.newRun(r.start("input -> p"), scheduler.RunOptions{})
		for i := range 100 {
			r.feed(run, "x", i)
			synctest.Wait()
		}
		run.Close()
		for result := range run.Results() {
			r.note(describe(result))
		}
		r.wantLog("[y:0], [y:99]")
	})
}
