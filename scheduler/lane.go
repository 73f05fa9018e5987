package scheduler

import (
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/stream"
)

// lane is one source stream at one entry point.
type lane struct {
	stream.Lane
	entry *entry
	flow  *flow
	state flowunit.State
	parts stream.Queue[*part] // in flight, or finished before an earlier one

	queued bool  // it is among the entry point's ready lanes
	passed int   // times that it has been passed over there
	ended  bool  // an end has been sent on, perhaps early
	frames int64 // at a sink, one more than the last frame finished
}

func (l *lane) hasInput() bool {
	if len(l.entry.in) == 0 {
		return !l.ended
	}
	return l.Len() > 0
}

func (l *lane) ready() bool {
	most := 1
	if l.entry.step.Kind == flowunit.Map {
		most = l.entry.concurrency
	}
	return l.hasInput() && l.parts.Len() < most && l.fullEdge() == nil
}

// fullEdge returns an outgoing edge that has no room for this stream, if there is one.
func (l *lane) fullEdge() *edge {
	for _, ed := range l.entry.out {
		consumer := &l.flow.lanes[ed.to.index]
		// A stream that has stopped brings nothing new, so it may drain past the ceiling.
		if consumer.Waiting() >= ed.limit || consumer.Unmatched(ed.port) >= Ceiling+ed.limit && l.flow.stopped == nil {
			return ed
		}
	}
	return nil
}

// enqueue gives the lane a turn at its entry point if it is ready.
func (l *lane) enqueue() bool {
	if l.queued || !l.ready() {
		return l.queued
	}
	l.queued = true
	l.flow.active++
	l.entry.lanes.Push(l)
	return true
}

func (l *lane) consider(now time.Time) {
	if l.enqueue() {
		l.entry.offer(now)
	}
}

// flush sends on the results of the finished parts at the front.
func (l *lane) flush(now time.Time) {
	e := l.entry
	for l.parts.Len() > 0 && (*l.parts.At(0)).done {
		p := l.parts.Pop()
		for i := range p.Out {
			l.send(&p.Out[i], now)
		}
		clear(p.Out)
		p.Tuples, p.Out, p.lane, p.State, p.done = p.Tuples[:0], p.Out[:0], nil, nil, false
		e.parts = append(e.parts, p)
	}
	for _, ed := range e.out {
		l.flow.lanes[ed.to.index].consider(now)
	}
}

func (l *lane) send(out *flowunit.Emission, now time.Time) {
	if l.ended { // an earlier call failed the stream while this one ran
		out.Buffer.Release()
		return
	}
	if out.Kind == stream.End && out.Stream == l.flow.stream {
		l.ended = true
		if out.Err != nil {
			l.flow.stop(out.Err, now)
		}
	}
	// A join may release a handle as soon as it is pushed, so the producer's own goes last.
	var last *edge
	for _, ed := range l.entry.out {
		if out.Port != flowunit.AllPorts && out.Port != ed.output {
			continue
		}
		if last != nil {
			shared := out.Item
			if !shared.Buffer.IsZero() {
				shared.Buffer = shared.Buffer.Share()
			}
			l.flow.lanes[last.to.index].Push(last.port, shared)
		}
		last = ed
	}
	if last == nil {
		out.Buffer.Release()
		l.flow.arrived(l, &out.Header, now)
		return
	}
	l.flow.lanes[last.to.index].Push(last.port, out.Item)
}
