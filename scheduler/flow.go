package scheduler

import (
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/frameloom/frameloom/internal/metrics"
	"github.com/frameloom/frameloom/stream"
)

// flow is one source stream on its way through the graph.
type flow struct {
	source *source
	stream *stream.Stream
	run    *Run // if a host feeds it
	lanes  []lane
	// active counts lanes that wait for their turn, parts of calls and timers. At 0, the flow is at rest.
	active int
	open   int // lanes that have not sent the stream's end

	place     int // among the devices that share the streams
	prompts   int64
	worker    int           // the last to run a free stream unit, such as a decoder, for it
	stopped   error         // why the source is to read no further
	stopping  chan struct{} // closed with that
	cancelled error         // why queued work is to be discarded

	began, moved time.Duration // when it started, and last made progress
	warned       bool
	removed      chan struct{} // set by RemoveStream, and closed when the flow has finished
	latency      *metrics.Histogram
	backOff      time.Duration // that it was started again after
	drops        prometheus.Counter
}

// newFlow adds a stream to the source. watchers are entry points that only this stream passes.
func (s *source) newFlow(st *stream.Stream, watchers []*entry, now time.Duration) *flow {
	count := len(s.entries) + len(watchers)
	f := &flow{source: s, stream: st, lanes: make([]lane, count), open: count, place: s.graph.leastUsedPlace(), began: now, moved: now, stopping: make(chan struct{})}
	f.latency = s.meter(st)
	for _, e := range slices.Concat(s.entries, watchers) {
		l := &f.lanes[e.index]
		l.entry, l.flow, l.out = e, f, e.out
		switch {
		case e.step.When != nil:
			loose := make([]bool, len(e.in))
			for i, ed := range e.in {
				loose[i] = ed.Loose
			}
			l.slots = stream.NewSlots(e.step.When, e.step.Depth, loose)
			l.in = l.slots
		case len(e.in) > 0:
			l.matcher = stream.NewLane(&e.layout)
			l.in = &l.matcher
		}
	}
	for _, e := range watchers {
		for _, ed := range e.in {
			from := &f.lanes[ed.from.index]
			from.out = append(slices.Clip(from.out), ed)
		}
	}
	for i := range f.lanes {
		f.lanes[i].gateEdges()
	}
	f.catchUp()
	if s.flows[f] = true; st.Live {
		s.live++
	}
	f.progress(now)
	return f
}

// prompt adds what the source is called with next, and returns how many items it asks for.
func (f *flow) prompt(tuples *[]stream.Tuple, most int) int {
	header := stream.Header{Lineage: stream.Lineage{Stream: f.stream}}
	switch {
	case f.prompts == 0:
		header.Kind = stream.Start
	case f.stopped != nil:
		header.Kind, header.Err = stream.End, f.stopped
	default:
		for i := range int64(most) {
			tuple := stream.Extend(tuples)
			tuple.Header = header
			tuple.Index, tuple.Frame = f.prompts-1+i, f.prompts-1+i
		}
		return most
	}
	stream.Extend(tuples).Header = header
	return 0
}

// prompted takes note of a call of the source, and returns how many items that asked for.
func (f *flow) prompted(p *part, now time.Duration) int {
	f.prompts += int64(len(p.Tuples))
	for i := range p.Out {
		p.Out[i].Arrival += now // it is 0, less any age that the source has set
	}
	if p.Tuples[0].Kind != stream.Data {
		return 0
	}
	return len(p.Tuples)
}

// stop has the source read no further, and what is under way run out.
func (f *flow) stop(why error, now time.Duration) {
	if f.stopped != nil {
		return
	}
	f.stopped = why
	close(f.stopping)
	f.begin()
	for i := range f.lanes {
		l := &f.lanes[i]
		if l.unschedule(f.stream); l.slots != nil {
			l.slots.Hurry()
		}
	}
	if f.run != nil {
		f.run.end(why, now)
	}
	for i := range f.lanes {
		f.lanes[i].consider(now)
	}
	f.settle(now)
}

func (f *flow) begin() {
	if f.active++; f.active == 1 {
		f.source.graph.active++
	}
}

// settle counts off what begin counted, and acts if the flow has come to rest.
func (f *flow) settle(now time.Duration) {
	if f.active--; f.active > 0 {
		return
	}
	s := f.source
	s.graph.active--
	switch {
	case f.open == 0:
		s.finish(f, now)
	case f.awaitsHost():
		f.run.room.Broadcast() // a feeder that waits sees if it ever can go on
	case !f.awaitsAbroad():
		f.giveUp(now)
	default:
		s.graph.breakDeadlock(now)
	}
}

func (f *flow) awaitsHost() bool { return f.run != nil && !f.lanes[0].ended }

func (f *flow) report(err *stream.Error) {
	if f.run != nil {
		f.run.failures.add(err)
	}
	f.source.graph.report(err)
}

// arrived takes note of an item that goes no further.
func (f *flow) arrived(l *lane, header *stream.Header, now time.Duration) {
	if header.Err != nil {
		stream.Report(header.Err, f.report)
	}
	// Inside an expand, a frame is finished at the end of its sub-stream.
	depth := header.Stream.Depth
	whole := header.Kind == stream.End && depth == 1
	if !l.entry.sink || !whole && (depth > 0 || header.Kind >= stream.Start) {
		return
	}
	l.frames = header.Frame + 1
	for _, sink := range f.source.sinks {
		if f.lanes[sink.index].frames < l.frames {
			return
		}
	}
	if header.Kind == stream.Data || whole {
		f.latency.Add(float64(now-header.Arrival)/float64(time.Second), 1)
	}
}
