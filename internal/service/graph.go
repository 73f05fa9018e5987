package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/frameloom/frameloom/drivers/video"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/outbox"
	"github.com/frameloom/frameloom/internal/redact"
	"github.com/frameloom/frameloom/scheduler"
	"github.com/frameloom/frameloom/stream"
)

const sourceUnit = "video_source"

// running is one graph of the service.
type running struct {
	plan  *graphs.Plan
	graph *scheduler.Graph // nil until it has opened
	// source is the node that cameras are added to. If there is none, unfit says why.
	source string
	unfit  error
	// fixed are the cameras that the graph lists itself.
	fixed map[string]*video.Camera

	// added has the cameras with a stream here. leaving has those whose stream is ending, and what is closed when it has.
	added   map[string]bool
	leaving map[string]chan struct{}
}

func newRunning(plan *graphs.Plan) *running {
	r := &running{plan: plan, fixed: map[string]*video.Camera{}, added: map[string]bool{}, leaving: map[string]chan struct{}{}}
	sources := slices.DeleteFunc(slices.Clone(plan.Steps), func(step *graphs.Step) bool { return step.Spec.Name != sourceUnit })
	if len(sources) == 1 {
		r.source, sources[0].Served = sources[0].Name, true
	} else {
		r.unfit = refuse(ErrConflict, "cameras can be added only to a graph with one %s node, and this one has %d", sourceUnit, len(sources))
	}
	return r
}

func (r *running) ended() bool {
	select {
	case <-r.graph.Done():
		return true
	default:
		return false
	}
}

// wait returns the failure of a node to close. Those of items have been told as they came.
func (r *running) wait() error {
	if failed, ok := errors.AsType[*scheduler.NodeError](r.graph.Wait()); ok {
		return failed
	}
	return nil
}

// options returns those of a camera's stream, or why this graph cannot take it.
func (r *running) options(name string, params map[string]string) (map[string]map[string]string, error) {
	switch {
	case r.unfit != nil:
		return nil, r.unfit
	case r.fixed[name] != nil:
		return nil, listed(name)
	}
	options, err := r.plan.PerSource(params)
	if err == nil && r.graph != nil {
		err = r.graph.CheckStream(&stream.Stream{Name: name, Live: true, Options: options})
	}
	if err != nil {
		return nil, refuse(flowunit.ErrInvalid, "%s", redact.Values(err.Error(), params))
	}
	return options, nil
}

func listed(name string) error {
	return refuse(ErrConflict, "the graph itself lists the camera %q; change it there, and reload", name)
}

// replace opens a graph and makes it the current one. It returns the one before, which is closing. It needs reloading.
func (s *Service) replace(ctx context.Context) (old *running, err error) {
	next, err := s.open(ctx)
	s.changing.Lock()
	defer s.changing.Unlock()
	switch {
	case s.stopping.Err() != nil:
		err = s.available()
	case ctx.Err() != nil:
		err = errGivenUp
	case err == nil:
		err = s.fits(next)
	}
	if err != nil {
		if next != nil {
			next.graph.Cancel()
			s.tasks.Go(func() { _ = next.graph.Wait() }) // err is what matters
		}
		return nil, err
	}
	old = s.current
	s.publish(func() { s.current, s.graphs[next] = next, true })
	s.tasks.Go(func() { s.retire(next) })
	s.tasks.Go(func() { s.tellStrays(next.plan, old) })
	for _, name := range slices.Sorted(maps.Keys(s.cameras)) {
		s.revive(name)
	}
	s.config.Wall.Show(next.plan, next.graph)
	if old != nil {
		old.graph.Close()
	}
	return old, nil
}

func (s *Service) open(ctx context.Context) (*running, error) {
	if err := s.stopping.Err(); err != nil {
		return nil, err
	}
	plan, err := s.config.Load()
	if err != nil {
		return nil, err
	}
	r := newRunning(plan)
	// Whatever can be told from the plan alone is, since a graph that lists sources of its own writes from the start.
	if err := errors.Join(s.fits(r), s.config.Wall.Attach(plan)); err != nil {
		return nil, err
	}
	// Only the opening may be cancelled: a graph that is open is drained.
	life, cancel := context.WithCancel(context.Background())
	defer context.AfterFunc(s.stopping, cancel)()
	defer context.AfterFunc(ctx, cancel)()
	if r.graph, err = s.engine.Start(outbox.With(life, s.store.Outbox()), plan, s.failed); err != nil {
		return nil, err
	}
	for _, st := range r.graph.LiveStreams() {
		if camera := video.CameraOf(st); camera != nil {
			r.fixed[st.Name] = camera
		}
	}
	return r, nil
}

// fits says which running camera a graph would refuse. Those that are refused already hold nothing up.
func (s *Service) fits(r *running) error {
	s.mu.Lock()
	cameras := maps.Clone(s.cameras)
	s.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(cameras)) {
		if cameras[name].camera == nil {
			continue
		}
		if _, err := r.options(name, cameras[name].stored.Params); err != nil {
			return fmt.Errorf("camera %s: %w", name, err)
		}
	}
	return nil
}

// revive adds a camera to a graph that has just become the current one, opening it if it had been refused and no longer is.
func (s *Service) revive(name string) {
	if e := s.cameras[name]; e.camera == nil {
		spec, err := s.check(name, e.stored)
		if err != nil {
			s.sideline(name, err)
			return
		}
		e = entry{stored: e.stored, camera: video.OpenCamera(spec, s.config.Log), since: time.Now()}
		s.publish(func() { s.cameras[name] = e })
	}
	s.attach(name)
}

// retire waits for a graph to end, and forgets it.
func (s *Service) retire(r *running) {
	err := r.wait()
	s.change(func() { delete(s.graphs, r) })
	current, cameras := s.snapshot()
	switch {
	case r == current && s.stopping.Err() != nil: // Close returns its error
	case err != nil:
		s.tell(slog.LevelError, "error", "", "a graph did not close cleanly", err.Error())
	case r == current:
		s.tell(slog.LevelError, "error", "", "the graph has ended, since all its sources have", "")
	}
	for name := range r.fixed {
		if _, stored := cameras[name]; !stored && current.fixed[name] == nil {
			s.config.Wall.Forget(name)
		}
	}
}
