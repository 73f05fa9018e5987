package scheduler

import (
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/scheduler/event"
	"github.com/frameloom/frameloom/stream"
)

// lane is one source stream at one entry point.
type lane struct {
	entry *entry
	flow  *flow
	// in is nil at a source, slots where there is a condition, and else matcher.
	in    stream.Input
	slots *stream.Slots
	// out has the edges that wait for this stream. Those that drop lie behind gates, which their consumers pull from.
	out          []*edge
	gates, pulls []*gate

	parts  stream.Queue[*part] // in flight, or finished before an earlier one
	inTurn bool                // it is among the entry point's ready lanes
	// A crowded lane waits for device memory; a desperate one may make its next call without it.
	crowded, desperate bool
	ended              bool           // the source stream's end has been sent on, perhaps early
	since              time.Duration  // when it got its turn
	passed             int            // times that it has been passed over
	cut                *stream.Stream // the latest that has ended early here
	cutBy              error
	frames             int64 // at a sink, one more than the last frame finished

	// The calls that the unit has rescheduled: those that wait for their time, and those that are due.
	timers map[*event.Timer]stream.Tuple
	due    stream.Queue[stream.Tuple]
	forgot bool // some were given up

	// At an entry point with a batch_wait, fedAt is since when items have waited, if fed.
	fed   bool
	fedAt time.Duration

	matcher stream.Lane
	state   flowunit.State
}

// hasOwnInput reports whether there is something to call the unit with.
func (l *lane) hasOwnInput() bool {
	if l.in == nil {
		return !l.ended && len(l.timers) == 0
	}
	kind, depth, ok := l.in.Next()
	return l.due.Len() > 0 || ok && (kind != stream.End || len(l.timers) == 0 || depth > l.entry.unit.StreamDepth)
}

func (l *lane) hasInput() bool { return l.hasOwnInput() || l.pulls != nil && l.mayPull() }

func (l *lane) unblocked() bool {
	return (l.parts.Len() == 0 || l.entry.stateless && l.parts.Len() < l.entry.concurrency) && l.fullEdge() == nil
}

func (l *lane) ready() bool { return l.hasInput() && l.unblocked() && !l.crowdedOut() }

// waiting is the number of items that a batch could take from the lane.
func (l *lane) waiting() int {
	if l.in == nil || l.slots != nil {
		return 0
	}
	waiting, _ := l.in.Load(0)
	for _, g := range l.pulls {
		waiting += g.Count()
	}
	return waiting
}

// queued is the number of buffers on one of the lane's edges.
func (l *lane) queued(ed *edge) int {
	waiting, held := l.in.Load(ed.port)
	for _, g := range l.pulls {
		if g.leadsAlong(ed) {
			waiting += g.Count()
		}
	}
	return waiting + held
}

// fullEdge returns an outgoing edge that has no room for this stream, if there is one.
func (l *lane) fullEdge() *edge { return l.fullEdgeOf(flowunit.AllPorts) }

func (l *lane) fullEdgeOf(output int) *edge {
	f := l.flow
	for _, ed := range l.out {
		if ed.leaves(output) && !f.lanes[ed.to.index].hasRoom(ed, ed.limit) {
			return ed
		}
	}
	for _, g := range l.gates {
		if g.edges[0].leaves(output) && g.Len() >= Ceiling+2*g.limit && f.stopped == nil {
			return g.edges[0]
		}
	}
	for _, ed := range l.entry.abroad {
		if ed.leaves(output) && f.stopped == nil && !ed.hasRoomAbroad(f.stream) {
			return ed
		}
	}
	return nil
}

func (ed *edge) leaves(output int) bool { return output == flowunit.AllPorts || output == ed.Port }

// hasRoom reports whether fewer than limit buffers wait for the lane on an edge, and that is below its ceiling.
func (l *lane) hasRoom(ed *edge, limit int) bool {
	waiting, held := l.in.Load(ed.port)
	if l.slots != nil && ed.dropsFor(l.flow.stream) {
		waiting, held = 0, held+waiting
	}
	// A stream that has stopped brings nothing new, so it may drain past the ceiling.
	return waiting < limit && (held < Ceiling+ed.limit || l.flow.stopped != nil)
}

// enqueue gives the lane a turn at its entry point if it is ready.
func (l *lane) enqueue(now time.Duration) bool {
	if l.entry.batchWait > 0 {
		was := l.fed
		if l.fed = l.waiting() > 0; !was {
			l.fedAt = now
		}
	}
	if l.inTurn || !l.ready() {
		return l.inTurn
	}
	l.inTurn, l.since = true, now
	l.flow.begin()
	l.entry.engine.crowd.busy += l.entry.frees()
	l.entry.lanes.Push(l)
	return true
}

func (l *lane) consider(now time.Duration) {
	if l.in == nil && l.flow.run != nil {
		l.flow.run.room.Broadcast()
	} else if l.enqueue(now) {
		l.entry.offer(now)
	}
}

// madeRoom tells the lane's producers that it has taken something.
func (l *lane) madeRoom(now time.Duration) {
	for _, ed := range l.entry.in {
		if ed.from.source == l.entry.source {
			l.flow.lanes[ed.from.index].consider(now)
		} else {
			ed.from.considerAll(now)
		}
	}
	for _, g := range l.pulls {
		g.considerConsumers(now)
	}
}

// considerAll considers the entry point's lane of every stream.
func (e *entry) considerAll(now time.Duration) {
	for f := range e.source.flows {
		f.lanes[e.index].consider(now)
	}
}
