package scheduler_test

import (
	"fmt"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/scheduler"
)

// gain multiplies by a factor that comes in at an entry point of its own.
type gain struct {
	unit
	In     in
	Out    out
	Factor in `entry:"set"`

	factor int
	inside atomic.Int32
	note   func(what string)
}

func (r *rig) gain(spec flowunit.Spec) *gain {
	u := &gain{factor: 1, note: func(string) {}}
	u.ins, u.outs = []*in{&u.In}, []*out{&u.Out}
	r.add("gain", spec, u, &u.unit, func(c call) error { u.visit("call"); return c.put(c.sum() * u.factor) })
	return u
}

func (u *gain) visit(what string) {
	equal(u.rig, "calls at once", u.inside.Add(1), 1)
	u.note(what)
	time.Sleep(time.Millisecond)
	u.inside.Add(-1)
}

func (u *gain) Entries() []flowunit.EntryPoint {
	return []flowunit.EntryPoint{{Name: "set", Handler: flowunit.ProcessFunc(func(item flowunit.Item) error {
		u.visit("set")
		u.factor = u.Factor.Get(item).value()
		return nil
	})}}
}

func (u *gain) Reset() error {
	u.visit("reset")
	u.factor = 1
	return nil
}

func (u *gain) Close() error {
	u.note("close")
	return u.unit.Close()
}

func TestEntryPointsShareTheUnitsState(t *testing.T) {
	inRig(t, 4, func(r *rig) {
		a := make(chan int)
		r.Inputs = []string{"factor"}
		r.fed(map[string]chan int{"a": a})
		r.gain(mapKind)
		r.sink("out", mapKind, collect)
		graph := r.start("src -> gain.in -> out", "input -> gain.factor")
		run := r.newRun(graph, scheduler.RunOptions{})
		for _, act := range []func(){
			func() { a <- 2 }, func() { r.feed(run, "factor", 10) }, func() { a <- 3 },
			func() { equal(r, "reset", graph.Reset("gain"), nil) }, func() { a <- 4 },
		} {
			act()
			time.Sleep(time.Second)
		}
		r.want("out/a", 2, 30, 4)
		r.wantError(graph.Reset("out"), "no reset hook")
		r.wantError(graph.Reset("gian"), `did you mean "gain"`)
	})
}

func TestEntryPointsAndResetsTakeTurns(t *testing.T) {
	for _, waits := range []bool{false, true} {
		inRig(t, 4, func(r *rig) {
			r.source("src", 30, "a", "b")
			r.source("knob", 30, "k")
			r.gain(flowunit.Spec{Tuning: flowunit.Tuning{Waits: waits}}).note = r.note
			graph := r.start("src -> gain.in", "knob -> gain.factor")
			for range 5 {
				time.Sleep(2500 * time.Microsecond)
				equal(r, "reset", graph.Reset("gain"), nil)
			}
			r.finish(graph)
			equal(r, "visits", len(r.log), 60+30+5+1)
			equal(r, "neither waits for the other to end", slices.Contains(r.log[:20], "set") && slices.Contains(r.log[:20], "call"), true)
			r.wantError(graph.Reset("gain"), "closed")
		})
	}
}

func TestPinnedThreads(t *testing.T) {
	inRig(t, 3, func(r *rig) {
		on := func(what string) { r.record(what, syscall.Gettid()) }
		r.source("src", 20, "a", "b")
		u := r.gain(mapKind)
		u.note, u.open = on, func(*flowunit.Node) error { on("open"); return nil }
		u.graph.Set("thread", 0).Entry("set").Set("thread", 7)
		r.sink("same", mapKind, func(call) error { on("same"); return nil }).graph.Set("thread", 7)
		r.sink("free", mapKind, func(call) error { on("free"); return nil })
		graph := r.start("src -> gain.in", "src -> gain.factor", "src -> same", "src -> free")
		equal(r, "reset", graph.Reset("gain"), nil)
		r.finish(graph)
		zero, seven := r.got["open"][0], r.got["set"][0]
		for what, thread := range map[string]int{"call": zero, "reset": zero, "close": zero, "set": seven, "same": seven} {
			equal(r, "the threads of "+what, fmt.Sprint(slices.Compact(r.got[what])), fmt.Sprint([]int{thread}))
		}
		equal(r, "apart", zero != seven && !slices.Contains(r.got["free"], zero) && !slices.Contains(r.got["free"], seven), true)
	})
}

func TestNumberedAndOptionalInputs(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		r.source("src", 3, "a")
		r.pipe("p", mapKind, func(c call) error { return c.put(10 * c.sum()) })
		u := &struct {
			unit
			Absent in `optional:"true"`
			Terms  flowunit.Ins[*box]
		}{}
		r.add("sum", mapKind, u, &u.unit, func(c call) error {
			equal(r, "absent", !u.Absent.Connected() && u.Absent.Get(c.Item) == nil, true)
			r.note(fmt.Sprint(u.Terms[0].Get(c.Item).n, u.Terms[1].Get(c.Item).n, u.Terms[2].Get(c.Item).n))
			return nil
		})
		r.run("src -> sum.terms0", "src -> p -> sum.terms1", "src -> sum.terms2")
		r.wantLog("0 0 0, 1 10 1, 2 20 2")
	})
}

func TestPortOfAnotherEntryPointIsRefused(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		r.source("src", 1, "a")
		u := r.gain(mapKind)
		u.process = func(c call) error { return c.put(u.Factor.Get(c.Item).n) }
		r.wantError(r.start("src -> gain.in", "src -> gain.factor").Wait(), "another entry point")
	})
}

func TestForwardedInputIsNotChangedByALaterWrite(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		r.source("src", 2, "a")
		r.fork("f", mapKind, func(c call) error {
			c.outs[0].Forward(c.Item, *c.ins[0])
			own, err := c.ins[0].Writable(c.Item)
			own.n += 10
			c.outs[1].Put(c.Item, own)
			return err
		})
		r.sink("same", mapKind, collect)
		r.sink("changed", mapKind, collect)
		r.run("src -> f.out -> same", "f.other -> changed")
		synctest.Wait()
		r.want("same/a", 0, 1)
		r.want("changed/a", 10, 11)
	})
}
