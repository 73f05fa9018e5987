package scheduler

import (
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/frameloom/frameloom/stream"
)

// source is a source node, the entry points that its streams pass, and those streams.
type source struct {
	entries []*entry // the source's own is the first
	sinks   []*entry
	most    int
	up      prometheus.Gauge
	latency prometheus.Observer

	pending []*stream.Stream
	flows   map[*flow]bool
}

// admit starts streams while there are places. A stream keeps its place until
// every node has finished with it, which bounds memory however many there are.
func (s *source) admit(now time.Time) {
	closing := s.entries[0].run.closing
	for len(s.pending) > 0 && len(s.flows) < s.most && closing.Err() == nil {
		f := &flow{source: s, stream: s.pending[0], lanes: make([]lane, len(s.entries))}
		s.pending[0], s.pending = nil, s.pending[1:]
		for i, e := range s.entries {
			f.lanes[i] = lane{Lane: stream.NewLane(e.step.Name, len(e.in)), entry: e, flow: f}
		}
		s.flows[f] = true
		f.lanes[0].consider(now)
	}
	s.up.Set(float64(min(1, len(s.flows))))
}

// flow is one source stream on its way through the graph.
type flow struct {
	source *source
	stream *stream.Stream
	lanes  []lane
	// active counts lanes that wait for their turn, and parts of calls. At 0, nothing more can happen.
	active  int
	prompts int64
	worker  int   // the last to run a free stream unit, such as a decoder, for it
	stopped error // why the source is to read no further
}

// prompt is what the source is called with next.
func (f *flow) prompt(now time.Time) stream.Header {
	header := stream.Header{Lineage: stream.Lineage{Stream: f.stream}, Stamp: stream.Stamp{Arrival: now}}
	switch {
	case f.prompts == 0:
		header.Kind = stream.Start
	case f.stopped != nil:
		header.Kind, header.Err = stream.End, f.stopped
	default:
		header.Index, header.Frame = f.prompts-1, f.prompts-1
	}
	f.prompts++
	return header
}

func (f *flow) stop(why error, now time.Time) {
	if f.stopped != nil {
		return
	}
	f.stopped = why
	for i := range f.lanes {
		f.lanes[i].consider(now)
	}
}

// settle counts off a lane's lapsed turn or finished call, and acts if the flow has come to rest.
func (f *flow) settle(now time.Time) {
	if f.active--; f.active > 0 {
		return
	}
	for i := range f.lanes {
		if l := &f.lanes[i]; l.hasInput() {
			f.stop(stuck(l), now)
			return
		}
	}
	s := f.source
	run := s.entries[0].run
	delete(s.flows, f)
	run.stats.Finished++
	s.admit(now)
	run.finishIfIdle()
}

// stuck explains a flow at rest with work left: only a join at its ceiling can cause that.
func stuck(l *lane) error {
	ed := l.fullEdge()
	for l.flow.lanes[ed.to.index].Waiting() >= ed.limit {
		ed = l.flow.lanes[ed.to.index].fullEdge()
	}
	return &stream.Error{Node: ed.to.step.Name, Stream: l.flow.stream.Name, Err: fmt.Errorf(
		"stuck: %d buffers wait on %s for a match that another arm holds back; raise that edge's limit", Ceiling+ed.limit, ed.name)}
}

// arrived takes note of an item that goes no further.
func (f *flow) arrived(l *lane, header *stream.Header, now time.Time) {
	if header.Err != nil {
		stream.Report(header.Err, l.entry.run.report)
	}
	if !l.entry.isSink() || header.Kind == stream.Start || header.Kind == stream.End {
		return
	}
	l.frames = header.Frame + 1
	for _, sink := range f.source.sinks {
		if f.lanes[sink.index].frames < l.frames {
			return
		}
	}
	if header.Kind == stream.Data {
		f.source.latency.Observe(now.Sub(header.Arrival).Seconds())
	}
}
