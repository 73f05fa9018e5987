package scheduler

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/metrics"
	"github.com/frameloom/frameloom/internal/suggest"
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
	latency          *metrics.Histogram

	pending  stream.Queue[*stream.Stream]
	flows    map[*flow]bool
	names    map[string]bool // of the streams that are pending, open or about to start again
	restarts map[string]*event.Timer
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
	for g.launched && s.pending.Len() > 0 && len(s.flows) < s.most && g.closing.Err() == nil {
		s.newFlow(s.pending.Pop(), nil, now).lanes[0].consider(now)
	}
	s.changed(now)
}

func (s *source) changed(now time.Duration) {
	if g := s.graph; g.launched {
		s.up.Set(float64(min(1, len(s.flows))))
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
	g.stats.Finished++
	switch {
	case f.run != nil:
		f.run.finish()
	case f.stream.Live && f.stopped != nil && !f.removed && g.closing.Err() == nil:
		s.restart(f, now)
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

func (s *source) add(st *stream.Stream) error {
	g := s.graph
	return g.engine.control(func(now time.Duration) error {
		switch {
		case g.closing.Err() != nil || g.idle:
			return flowunit.ErrClosed
		case s.names[st.Name]:
			return fmt.Errorf("there is already a stream %q", st.Name)
		}
		s.names[st.Name] = true
		g.stats.Streams++
		s.pending.Push(st)
		s.admit(now)
		return nil
	})
}

func (g *Graph) source(name string) (*source, error) {
	var names []string
	for _, s := range g.sources {
		if step := s.entries[0].step; step.Role == graphs.Written {
			if names = append(names, step.Name); step.Name == name {
				return s, nil
			}
		}
	}
	return nil, flowunit.Invalid(fmt.Errorf("there is no source %q%s", name, suggest.Hint(name, names)))
}

// AddStream adds a stream, such as a camera, to a running source, where it begins as soon as
// there is a place. Its [stream.Stream.Options] may set those that units mark as per-stream.
func (g *Graph) AddStream(source string, st *stream.Stream) error {
	s, err := g.source(source)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(st.Options)) {
		n, err := g.node(name)
		for _, option := range slices.Sorted(maps.Keys(st.Options[name])) {
			if err == nil {
				err = n.CheckPerStream(option, st.Options[name][option])
			}
		}
		if err != nil {
			return flowunit.Invalid(&NodeError{name, err})
		}
	}
	return s.add(st)
}

// RemoveStream closes one stream of a source, as [Graph.Close] closes all. Its name is free once its queued work is done.
func (g *Graph) RemoveStream(source, name string) error {
	s, err := g.source(source)
	if err != nil {
		return err
	}
	return g.engine.control(func(now time.Duration) error {
		if !s.names[name] {
			return fmt.Errorf("there is no stream %q", name)
		}
		for f := range s.flows {
			if f.stream.Name == name {
				f.removed = true
				f.stop(flowunit.ErrClosed, now)
				return nil
			}
		}
		for i := s.pending.Len() - 1; i >= 0; i-- {
			if (*s.pending.At(i)).Name == name {
				s.pending.Remove(i)
			}
		}
		s.cancelRestart(name)
		delete(s.names, name)
		s.changed(now)
		return nil
	})
}

func (s *source) cancelRestart(name string) {
	if timer := s.restarts[name]; timer != nil {
		timer.Stop()
		delete(s.restarts, name)
	}
}
