// Package event is the loop that an engine's control work goes through, and
// timers that never deliver a stale event to it.
package event

import (
	"sync"
	"time"

	"github.com/frameloom/frameloom/stream"
)

// Event is anything that a receiver understands.
type Event any

// Receiver handles an event, and may return a follow-up, which is handled before the next queued one.
type Receiver func(Event) (followUp Event)

// Loop hands events to one receiver, one at a time and in order.
type Loop struct {
	clock   Clock
	lock    sync.Locker
	receive Receiver
	done    chan struct{}

	mu     sync.Mutex
	posted sync.Cond
	queue  stream.Queue[Event]
	halted bool
}

// Start starts a loop, which holds lock while it handles an event and its
// follow-ups. Whoever else holds that lock may do all that the receiver may.
func Start(clock Clock, lock sync.Locker, receive Receiver) *Loop {
	l := &Loop{clock: clock, lock: lock, receive: receive, done: make(chan struct{})}
	l.posted.L = &l.mu
	go l.run()
	return l
}

// Post queues an event without waiting, from anywhere. It reports false once the loop is halting.
func (l *Loop) Post(e Event) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.halted {
		l.queue.Push(e)
		l.posted.Signal()
	}
	return !l.halted
}

// Inject handles an event and its follow-ups now, past the queue. Only the receiver may call it.
func (l *Loop) Inject(e Event) {
	for e != nil {
		e = l.receive(e)
	}
}

// Halt handles the events that were posted before it, and waits for the loop to end. The receiver must not call it.
func (l *Loop) Halt() {
	l.mu.Lock()
	l.halted = true
	l.posted.Signal()
	l.mu.Unlock()
	<-l.done
}

func (l *Loop) run() {
	defer close(l.done)
	for {
		e, ok := l.next()
		if !ok {
			return
		}
		l.lock.Lock()
		if fired, isTimer := e.(firing); isTimer {
			e = fired.event()
		}
		l.Inject(e)
		l.lock.Unlock()
	}
}

func (l *Loop) next() (Event, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.queue.Len() == 0 {
		if l.halted {
			return nil, false
		}
		l.posted.Wait()
	}
	return l.queue.Pop(), true
}

// Timer delivers an event to its loop after a delay. Only the receiver may use
// it. Once it has been stopped or restarted, the earlier event is never
// delivered, even if it had already fired.
type Timer struct {
	loop  *Loop
	event Event
	stop  func() bool // nil unless it is counting down
	round uint64
}

// firing is a timer's place in the queue.
type firing struct {
	timer *Timer
	round uint64
}

// event returns nil if the timer has been stopped or restarted since it fired.
func (f firing) event() Event {
	t := f.timer
	if t.round != f.round {
		return nil
	}
	e := t.event
	t.event, t.stop = nil, nil
	return e
}

// NewTimer returns a timer that is stopped.
func (l *Loop) NewTimer() *Timer { return &Timer{loop: l} }

// Counting reports whether an event is still to be delivered.
func (t *Timer) Counting() bool { return t.stop != nil }

// Reset starts the timer afresh.
func (t *Timer) Reset(delay time.Duration, e Event) {
	t.Stop()
	fired := firing{t, t.round}
	t.event, t.stop = e, t.loop.clock.AfterFunc(delay, func() { t.loop.Post(fired) })
}

// SoftReset starts the timer unless it is counting down.
func (t *Timer) SoftReset(delay time.Duration, e Event) {
	if !t.Counting() {
		t.Reset(delay, e)
	}
}

// Stop makes sure that the timer delivers nothing.
func (t *Timer) Stop() {
	if t.stop != nil {
		t.stop()
		t.event, t.stop = nil, nil
		t.round++
	}
}
