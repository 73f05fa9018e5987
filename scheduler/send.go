package scheduler

import (
	"math"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/scheduler/event"
	"github.com/frameloom/frameloom/stream"
)

// flush sends on the results of the finished parts at the front.
func (l *lane) flush(now time.Duration) {
	engine := l.entry.engine
	for l.parts.Len() > 0 && (*l.parts.At(0)).done {
		p := l.parts.Pop()
		for _, err := range p.Reports {
			stream.Report(err, l.flow.report)
		}
		for i := range p.Later {
			l.reschedule(p.Later[i])
		}
		for i := range p.Out {
			l.send(&p.Out[i], now)
		}
		p.Tuples, p.Out, p.Later, p.Reports = p.Tuples[:0], p.Out[:0], nil, nil
		p.lane, p.State, p.done = nil, nil, false
		engine.parts = append(engine.parts, p)
	}
	l.sent(now)
}

// sent tells the lane's consumers that it may have given them something.
func (l *lane) sent(now time.Duration) {
	for _, ed := range l.out {
		to := &l.flow.lanes[ed.to.index]
		// An item can also make room: where it is a gap that others waited to be matched with, say.
		if to.consider(now); len(ed.to.in) > 1 {
			to.madeRoom(now)
		}
	}
	for _, g := range l.gates {
		g.considerConsumers(now)
	}
	for _, ed := range l.entry.abroad {
		ed.to.considerAll(now)
	}
}

func (l *lane) send(out *flowunit.Emission, now time.Duration) {
	f := l.flow
	if l.cut != nil && out.Stream.Within(l.cut) { // an earlier call failed the stream while this one ran
		out.Buffer.Release()
		if !sameCause(out.Err, l.cutBy) {
			stream.Report(out.Err, f.report)
		}
		return
	}
	if out.Kind == stream.End {
		l.ending(&out.Header, now)
	}
	taken := false
	for _, g := range l.gates {
		if g.edges[0].leaves(out.Port) {
			g.push(out.Share())
			taken = true
		}
	}
	for _, ed := range l.entry.abroad {
		if ed.leaves(out.Port) && out.Kind == stream.Data {
			ed.sendAbroad(&out.Item, f)
		}
	}
	// A join may release a handle as soon as it is pushed, so the producer's own goes last.
	var last *edge
	for _, ed := range l.out {
		if !ed.leaves(out.Port) {
			continue
		}
		if last != nil {
			f.lanes[last.to.index].receive(last, new(out.Share()), f)
		}
		last = ed
	}
	if last != nil {
		f.lanes[last.to.index].receive(last, &out.Item, f)
		return
	}
	// An error at an unused output has also taken the others, where it may yet be mended.
	if out.Buffer.Release(); !taken && (out.Port == flowunit.AllPorts || len(l.out)+len(l.gates) == 0) {
		f.arrived(l, &out.Header, now)
	}
}

func sameCause(a, b error) bool { return a != nil && b != nil && a.Error() == b.Error() }

// ending takes note of the end of a stream that is on its way out.
func (l *lane) ending(end *stream.Header, now time.Duration) {
	whole := end.Stream == l.flow.stream
	if whole || end.Err != nil {
		l.cut, l.cutBy = end.Stream, end.Err
	}
	if whole || end.Err != nil && end.Stream.Depth <= l.entry.unit.StreamDepth {
		l.unschedule(end.Stream)
	}
	if whole {
		l.ended = true
		if l.flow.open--; end.Err != nil {
			l.flow.stop(end.Err, now)
		}
	}
}

// receive takes ownership of an item of a flow that comes along an edge.
func (l *lane) receive(ed *edge, item *stream.Item, from *flow) {
	if l.slots == nil {
		if l.matcher.Push(ed.port, item); l.entry.layout.Ports > 1 {
			stream.Report(l.matcher.Lost(), from.report)
		}
		return
	}
	switch {
	case !ed.Loose || item.Kind == stream.Data:
		l.slots.Push(ed.port, item)
	case item.Kind == stream.End && item.Stream == from.stream:
		l.slots.Dry(ed.port)
	}
	if ed.Loose && item.Err != nil { // it has no place in the streams of slot 0
		stream.Report(item.Err, from.report)
	}
	limit := math.MaxInt
	if ed.dropsFor(from.stream) {
		limit = ed.limit
	} else if from != l.flow && l.flow.stream.Live { // a silent camera must not hold up the others
		limit = Ceiling + ed.limit
	}
	if oldest, ok := l.slots.Trim(ed.port, limit); ok {
		from.dropped(oldest)
	}
}

// reschedule keeps a call that the unit has asked for until it is due.
func (l *lane) reschedule(later flowunit.Delayed) {
	f := l.flow
	if f.stopped != nil {
		later.Release()
		l.forgot = true
		return
	}
	if l.timers == nil {
		l.timers = map[*event.Timer]stream.Tuple{}
	}
	timer := l.entry.engine.loop.NewTimer()
	l.timers[timer] = later.Tuple
	f.begin()
	timer.Reset(later.Delay, task(func(now time.Duration) {
		if delete(l.timers, timer); l.in != nil {
			l.due.Push(later.Tuple)
		}
		l.consider(now)
		f.progress(now)
		f.settle(now)
	}))
}

// unschedule forgets the calls that the unit has asked for in a stream. The caller must be keeping the flow active.
func (l *lane) unschedule(in *stream.Stream) {
	for timer, tuple := range l.timers {
		if tuple.Stream.Within(in) {
			timer.Stop()
			tuple.Release()
			delete(l.timers, timer)
			l.flow.active--
			l.forgot = true
		}
	}
	for l.due.Len() > 0 && l.due.At(0).Stream.Within(in) {
		l.due.At(0).Release()
		l.due.Drop()
		l.forgot = true
	}
}
