package event_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/frameloom/frameloom/scheduler/event"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is a loop that runs the events which are functions, and records the others.
type rig struct {
	*event.Loop
	clock event.ManualClock
	lock  sync.Mutex
	got   []event.Event
}

func newRig(t *testing.T) *rig {
	r := &rig{}
	r.Loop = event.Start(&r.clock, &r.lock, func(e event.Event) event.Event {
		if call, ok := e.(func() event.Event); ok {
			return call()
		}
		r.got = append(r.got, e)
		return nil
	})
	t.Cleanup(r.Halt)
	return r
}

// do has the loop call f, and waits for that and so for all that was posted before.
func (r *rig) do(f func()) {
	done := make(chan struct{})
	r.Post(func() event.Event { f(); close(done); return nil })
	<-done
}

func (r *rig) want(t *testing.T, want ...event.Event) {
	t.Helper()
	var got []event.Event
	r.do(func() { got, r.got = r.got, nil })
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAFollowUpComesBeforeTheNextQueuedEvent(t *testing.T) {
	r := newRig(t)
	r.Post(func() event.Event {
		r.Post("queued")
		return func() event.Event { return "follow-up" }
	})
	r.do(func() {})
	r.want(t, "follow-up", "queued")
}

func TestInjectGoesPastTheQueue(t *testing.T) {
	r := newRig(t)
	r.do(func() {
		r.Post("queued")
		r.Inject("injected")
		r.Inject(func() event.Event { return "its follow-up" })
	})
	r.want(t, "injected", "its follow-up", "queued")
}

func TestAnyoneMayPostAndEachKeepsItsOrder(t *testing.T) {
	r := newRig(t)
	const posters, each = 8, 500
	var group sync.WaitGroup
	for poster := range posters {
		group.Go(func() {
			for n := range each {
				r.Post([2]int{poster, n})
			}
		})
	}
	group.Wait()
	r.Halt()
	var next [posters]int
	for _, e := range r.got {
		pair := e.([2]int)
		if next[pair[0]]++; pair[1] != next[pair[0]]-1 {
			t.Fatalf("%v came out of turn", pair)
		}
	}
	if len(r.got) != posters*each {
		t.Errorf("got %d events", len(r.got))
	}
}

func TestHaltFinishesWhatWasPostedAndRefusesTheRest(t *testing.T) {
	r := newRig(t)
	r.do(func() { r.NewTimer().Reset(time.Second, "timer") })
	r.lock.Lock()
	r.Post("before")
	var halting sync.WaitGroup
	halting.Go(r.Halt)
	halting.Go(r.Halt)
	for r.Post(nil) {
		time.Sleep(time.Millisecond)
	}
	r.clock.Advance(time.Second)
	r.lock.Unlock()
	halting.Wait()
	if r.Post("after") || !slices.Equal(r.got, []event.Event{"before"}) {
		t.Errorf("got %v", r.got)
	}
}

func TestTimers(t *testing.T) {
	stop := func(timer *event.Timer) { timer.Stop() }
	hard := func(timer *event.Timer) { timer.Reset(10*time.Second, "second") }
	soft := func(timer *event.Timer) { timer.SoftReset(10*time.Second, "second") }
	for name, test := range map[string]struct {
		at   int  // when a timer of ten seconds is changed
		late bool // its event is handled first, if it has fired
		do   func(*event.Timer)
		want string
	}{
		"left alone":                     {4, false, func(*event.Timer) {}, "first@10 "},
		"stopped":                        {4, false, stop, ""},
		"hard reset":                     {4, false, hard, "second@14 "},
		"soft reset":                     {4, false, soft, "first@10 "},
		"soft reset once stopped":        {4, false, func(timer *event.Timer) { stop(timer); soft(timer) }, "second@14 "},
		"fired, then stopped":            {10, false, stop, ""},
		"fired, then hard reset":         {10, false, hard, "second@20 "},
		"fired, then soft reset":         {10, false, soft, "first@10 "},
		"fired, stopped and soft reset":  {10, false, func(timer *event.Timer) { stop(timer); soft(timer) }, "second@20 "},
		"delivered, then soft reset":     {10, true, soft, "first@10 second@20 "},
		"delivered, stopped, hard reset": {10, true, func(timer *event.Timer) { stop(timer); hard(timer) }, "first@10 second@20 "},
	} {
		t.Run(name, func(t *testing.T) {
			r, got := newRig(t), ""
			timer := r.NewTimer()
			r.do(func() { timer.Reset(10*time.Second, "first") })
			for second := 1; second <= 30; second++ {
				r.do(func() {
					if r.clock.Advance(time.Second); second == test.at && !test.late {
						test.do(timer)
					}
				})
				r.do(func() {
					if second == test.at && test.late {
						test.do(timer)
					}
					for _, e := range r.got {
						got += fmt.Sprintf("%v@%d ", e, second)
					}
					r.got = nil
				})
			}
			if got != test.want || timer.Counting() {
				t.Errorf("got %q, want %q; counting: %v", got, test.want, timer.Counting())
			}
		})
	}
}

func TestManualClockRingsTheEarliestFirst(t *testing.T) {
	var clock event.ManualClock
	var rung []int
	var stops []func() bool
	for _, n := range []int{3, 1, 4, 2, 9} {
		stops = append(stops, clock.AfterFunc(time.Duration(n), func() { rung = append(rung, n) }))
	}
	stopped := stops[2]()
	clock.Advance(5)
	if !slices.Equal(rung, []int{1, 2, 3}) || !stopped || stops[0]() || clock.Now() != 5 {
		t.Errorf("rang %v by %v", rung, clock.Now())
	}
}
