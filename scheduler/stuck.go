package scheduler

import (
	"errors"
	"fmt"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/stream"
)

// ErrStuck is in the error of a stream that cannot go on, and in what [Graph.Stuck] returns.
var ErrStuck = errors.New("stuck")

// obstacle says which node keeps the flow from going on, and what that waits for. It is nil for a flow that only waits for its source.
func (f *flow) obstacle() *stream.Error {
	for i := len(f.lanes) - 1; i >= 0; i-- { // the cause lies furthest downstream
		l := &f.lanes[i]
		at, why := l.entry, ""
		switch ed := l.fullEdge(); {
		case l.parts.Len() > 0:
			why = l.lateCall()
		case ed != nil && l.hasInput():
			at, why = ed.to, ed.obstacle(f)
		}
		if why != "" {
			return f.stuckAt(at, why)
		}
	}
	return nil
}

func (f *flow) stuckAt(at *entry, why string) *stream.Error {
	return &stream.Error{Node: at.step.Name, Stream: f.stream.Name, Err: fmt.Errorf("%w: %s", ErrStuck, why)}
}

// lateCall describes the lane's call in flight, unless that is a source waiting for input.
func (l *lane) lateCall() string {
	switch {
	case l.in == nil && l.entry.crew == nil:
		return ""
	case l.entry.step.Role == graphs.Observer:
		return "the host has not taken its result"
	}
	return "its call has not returned"
}

// stuckSince says what has held the flow up since a time, if anything has.
// Where edges drop, a call may hang while the rest of the flow moves on.
func (f *flow) stuckSince(then time.Duration) *stream.Error {
	for i := len(f.lanes) - 1; i >= 0; i-- {
		if l := &f.lanes[i]; l.parts.Len() > 0 && (*l.parts.At(0)).began <= then && l.lateCall() != "" {
			return f.stuckAt(l.entry, l.lateCall())
		}
	}
	if f.moved <= then {
		return f.obstacle()
	}
	return nil
}

// obstacle says why a full edge stays full.
func (ed *edge) obstacle(f *flow) string {
	to := ed.to
	if to.step.When != nil {
		return fmt.Sprintf("%s is full, and its condition %s does not hold; raise that edge's limit, or let it drop", ed.name, to.step.When)
	}
	if waiting, _ := f.lanes[to.index].in.Load(ed.port); waiting >= ed.limit {
		return fmt.Sprintf("%s is full, and the node is busy with other streams or has no worker", ed.name)
	}
	what := "a match that another arm holds back"
	if to.step.Role == graphs.Merge {
		what = "their turn, which another branch holds back"
	} else if to.step.Kind == flowunit.Collapse {
		what = "the end of their sub-stream"
	}
	return fmt.Sprintf("%d buffers wait on %s for %s; raise that edge's limit", Ceiling+ed.limit, ed.name, what)
}

// giveUp stops a flow at rest that nothing can set going again.
func (f *flow) giveUp(now time.Duration) {
	if err := f.obstacle(); err != nil {
		f.stop(err, now)
	} else { // it has read everything, and waits for a slot that another such flow would fill
		f.stop(flowunit.ErrClosed, now)
	}
}

// breakDeadlock gives up a flow when all wait for each other across sources.
func (g *Graph) breakDeadlock(now time.Duration) {
	if g.active > 0 || !g.crossed {
		return
	}
	var victim *flow
	for _, s := range g.sources {
		if !g.stopping && (s.endless || len(s.restarts) > 0) {
			return
		}
		for f := range s.flows {
			if f.stopped == nil && (victim == nil || victim.obstacle() == nil) {
				victim = f
			}
		}
	}
	if victim != nil {
		victim.giveUp(now)
	}
}

// progress notes that the flow has moved, and sees that the watchdog is awake. It sleeps while nothing moves.
func (f *flow) progress(now time.Duration) {
	f.moved = now
	if g := f.source.graph; !g.watchdog.Counting() {
		g.watchdog.Reset(Patience, task(g.watch))
	}
}

func (g *Graph) watch(now time.Duration) {
	next := Patience + 1
	for _, s := range g.sources {
		for f := range s.flows {
			if left := f.moved + Patience - now; left > 0 {
				next = min(next, left)
			}
			err := f.stuckSince(now - Patience)
			if err != nil && !f.warned {
				g.warnings = append(g.warnings, err)
				g.signal()
			}
			f.warned = err != nil
		}
	}
	if next <= Patience {
		g.watchdog.Reset(max(next, time.Second), task(g.watch))
	}
}

// Stuck says, for each stream that has been held up for some time, which node holds it up and what that waits for.
func (g *Graph) Stuck(atLeast time.Duration) (stuck []*stream.Error) {
	g.engine.mu.Lock()
	defer g.engine.mu.Unlock()
	now := g.engine.clock.Now()
	for _, s := range g.sources {
		for f := range s.flows {
			if err := f.stuckSince(now - atLeast); err != nil {
				stuck = append(stuck, err)
			}
		}
	}
	return stuck
}
