package scheduler

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/suggest"
	"github.com/frameloom/frameloom/stream"
)

func (s *source) add(st *stream.Stream) error {
	g := s.graph
	return g.engine.control(func(now time.Duration) error {
		switch {
		case g.closing.Err() != nil || g.idle:
			return flowunit.ErrClosed
		case s.names[st.Name] != nil:
			return fmt.Errorf("there is already a stream %q", st.Name)
		}
		g.stats.Streams++
		s.queue(st)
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

// CheckStream says why [Graph.AddStream] would refuse a stream's options, and changes nothing.
func (g *Graph) CheckStream(st *stream.Stream) error {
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
	for _, n := range g.nodes {
		if err := n.CheckStream(st); err != nil {
			return flowunit.Invalid(&NodeError{n.name, err})
		}
	}
	return nil
}

// AddStream adds a stream, such as a camera, to a running source, where it begins as soon as
// there is a place. Its [stream.Stream.Options] may set those that units mark as per-stream.
func (g *Graph) AddStream(source string, st *stream.Stream) error {
	s, err := g.source(source)
	if err == nil {
		err = g.CheckStream(st)
	}
	if err != nil {
		return err
	}
	return s.add(st)
}

// RemoveStream closes one stream of a source, as [Graph.Close] closes all, and waits until its queued work is done.
// Its name is then free, and a live stream's metrics are gone. If ctx ends first, the removal still goes on.
func (g *Graph) RemoveStream(ctx context.Context, source, name string) error {
	s, err := g.source(source)
	if err != nil {
		return err
	}
	var removed chan struct{}
	err = g.engine.control(func(now time.Duration) error {
		if s.names[name] == nil {
			return fmt.Errorf("there is no stream %q", name)
		}
		removed = s.remove(name, now)
		return nil
	})
	if removed == nil {
		return err
	}
	select {
	case <-removed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// remove returns what is closed when the stream has finished, or nil if it was not open.
func (s *source) remove(name string, now time.Duration) chan struct{} {
	for f := range s.flows {
		if f.stream.Name == name {
			if f.removed == nil {
				f.removed = make(chan struct{})
			}
			f.stop(flowunit.ErrClosed, now)
			return f.removed
		}
	}
	for i := s.pending.Len() - 1; i >= 0; i-- {
		if (*s.pending.At(i)).Name == name {
			s.pending.Remove(i)
		}
	}
	s.cancelRestart(name)
	s.forget(s.names[name])
	s.changed(now)
	return nil
}

// LiveStreams returns those of all sources, by name. One that waits to start again after a failure is among them.
func (g *Graph) LiveStreams() []*stream.Stream {
	g.engine.mu.Lock()
	defer g.engine.mu.Unlock()
	return g.liveStreams()
}

func (g *Graph) liveStreams() (live []*stream.Stream) {
	if !g.launched {
		return nil
	}
	for _, s := range g.sources {
		for _, st := range s.names {
			if st.Live {
				live = append(live, st)
			}
		}
	}
	slices.SortFunc(live, func(a, b *stream.Stream) int { return strings.Compare(a.Name, b.Name) })
	return live
}
