package scheduler

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/frameloom/frameloom/scheduler/event"
	"github.com/frameloom/frameloom/stream"
)

// A live stream that fails starts again after a back-off, which doubles from the first to the longest.
const (
	firstBackOff   = time.Second
	longestBackOff = 30 * time.Second
)

// source is a source node, the entry points that its streams pass, and those streams.
type source struct {
	graph   *Graph
	entries []*entry // the source's own is the first
	sinks   []*entry
	// imports and exports are the edges from and to other sources.
	imports, exports []*edge
	most             int
	endless          bool
	up               prometheus.Gauge

	pending  stream.Queue[*stream.Stream]
	flows    map[*flow]bool
	live     int                       // of those
	names    map[string]*stream.Stream // of the streams that are pending, open or about to start again
	restarts map[string]*event.Timer
}

func (s *source) name() string { return s.entries[0].step.Name }

// queue has a stream begin when its turn comes. A live one cannot wait, so it goes to the front, and takes no place.
func (s *source) queue(st *stream.Stream) {
	s.names[st.Name] = st
	s.pending.Push(st)
	for i := s.pending.Len() - 1; st.Live && i > 0 && !(*s.pending.At(i - 1)).Live; i-- {
		*s.pending.At(i), *s.pending.At(i - 1) = *s.pending.At(i - 1), st
	}
}

// mayGrow reports whether a stream could still begin.
func (s *source) mayGrow() bool {
	return !s.graph.stopping && (s.endless || s.pending.Len() > 0 || len(s.restarts) > 0)
}

func (s *source) exhausted() bool { return len(s.flows) == 0 && !s.mayGrow() }

// admit starts streams while there are places. A stream keeps its place until
// every node has finished with it, which bounds memory however many there are.
func (s *source) admit(now time.Duration) {
	g := s.graph
	for g.launched && s.pending.Len() > 0 && (len(s.flows)-s.live < s.most || (*s.pending.At(0)).Live) && g.closing.Err() == nil {
		s.newFlow(s.pending.Pop(), nil, now).lanes[0].consider(now)
	}
	s.changed(now)
}

func (s *source) changed(now time.Duration) {
	if g := s.graph; g.launched {
		if s.up != nil {
			s.up.Set(float64(min(1, len(s.flows)-s.live)))
		}
		s.tendBorders(now)
		g.finishIfIdle()
	}
}

func (s *source) finish(f *flow, now time.Duration) {
	g := s.graph
	if !s.flows[f] {
		return
	}
	delete(s.flows, f)
	if g.stats.Finished++; f.stream.Live {
		s.live--
	}
	switch {
	case f.run != nil:
		f.run.finish()
	case f.stream.Live && f.stopped != nil && f.removed == nil && g.closing.Err() == nil:
		s.restart(f, now)
	case f.removed != nil:
		s.forget(f.stream)
		close(f.removed)
	default:
		delete(s.names, f.stream.Name)
	}
	s.admit(now)
	g.breakDeadlock(now)
}

func (s *source) restart(old *flow, now time.Duration) {
	backOff := firstBackOff
	if now-old.began < longestBackOff {
		backOff = min(max(backOff, 2*old.backOff), longestBackOff)
	}
	again, timer := *old.stream, s.graph.engine.loop.NewTimer()
	s.restarts[again.Name] = timer
	timer.Reset(backOff, task(func(now time.Duration) {
		delete(s.restarts, again.Name)
		s.graph.stats.Streams++
		f := s.newFlow(&again, nil, now)
		f.backOff = backOff
		f.lanes[0].consider(now)
		s.changed(now)
	}))
}

func (s *source) cancelRestart(name string) {
	if timer := s.restarts[name]; timer != nil {
		timer.Stop()
		delete(s.restarts, name)
	}
}

// forget frees the name of a stream that has been removed, and takes a camera out of the metrics.
func (s *source) forget(st *stream.Stream) {
	if delete(s.names, st.Name); st.Live {
		s.graph.engine.meters.forget(st.Name)
	}
}
