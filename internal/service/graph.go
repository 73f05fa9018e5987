package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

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
	// revision is that of the fleet's graph, if it is that.
	revision uint64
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

// replace opens a graph, and makes it the current one if accept, which may be nil, agrees. The worker then takes cameras.
// It returns the graph before, which is closing. It needs reloading.
func (s *Service) replace(ctx context.Context, load func() (*graphs.Plan, error), accept func(*running) error) (*running, error) {
	next, err := s.open(ctx, load)
	s.editing.Lock()
	defer s.editing.Unlock()
	if err == nil && accept != nil && ctx.Err() == nil && s.stopping.Err() == nil {
		err = accept(next)
	}
	old, err := s.swap(ctx, next, err)
	if err == nil {
		s.offer("")
	}
	return old, err
}

// offer tells the fleet why this worker takes no cameras, or that it does.
func (s *Service) offer(problem string) {
	ctx, cancel := context.WithTimeout(s.stopping, patience)
	defer cancel()
	s.member.Offer(ctx, problem)
}

// swap makes a graph the current one or, after an error, gives it up.
func (s *Service) swap(ctx context.Context, next *running, err error) (old *running, _ error) {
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
	s.publish(func() { s.current, s.graphs[next], s.tried, s.unfit = next, true, next.revision, nil })
	s.tasks.Go(func() { s.retire(next) })
	s.tasks.Go(func() { s.tellStrays(next.plan, old) })
	for _, name := range slices.Sorted(maps.Keys(s.cameras)) {
		e := s.cameras[name]
		s.begin(name, e.stored, e.lease) // one that was refused may no longer be
	}
	s.config.Wall.Show(next.plan, next.graph)
	if old != nil {
		old.graph.Close()
	}
	return old, nil
}

func (s *Service) open(ctx context.Context, load func() (*graphs.Plan, error)) (*running, error) {
	if err := s.stopping.Err(); err != nil {
		return nil, err
	}
	plan, err := load()
	if err != nil {
		return nil, err
	}
	r := newRunning(plan)
	// Whatever can be told from the plan alone is, since a graph that lists sources of its own writes from the start.
	if err := errors.Join(s.fits(r), s.fitsFleet(plan), s.config.Wall.Attach(plan)); err != nil {
		return nil, err
	}
	defer s.watchOld()()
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
