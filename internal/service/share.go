package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/fleet"
	"github.com/frameloom/frameloom/internal/redact"
)

// retryAfter is how long a worker that could not open the fleet's graph waits before it tries again.
const retryAfter = 30 * time.Second

var errOvertaken = refuse(ErrConflict, "%v", fleet.ErrOvertaken)

// startInFleet opens this worker's graph or the fleet's, and from then on follows the fleet's.
func (s *Service) startInFleet() error {
	view, err := s.view()
	if err != nil {
		return err
	}
	if !s.config.Follows {
		if err := s.bring(view); err != nil && !errors.Is(err, errOvertaken) {
			return err
		}
	}
	if r, _ := s.snapshot(); r == nil {
		s.adopt(view.Graph)
	}
	if s.stopping.Err() == nil {
		s.tasks.Go(s.follow)
	}
	return nil
}

// bring makes the graph that this worker was started with the fleet's, unless the fleet has moved on from it: a restart must not undo a reload.
func (s *Service) bring(view *fleet.View) error {
	plan, err := s.config.Load()
	if err != nil {
		return err
	}
	switch packed, err := plan.Pack(); {
	case err != nil || view.Graph.Is(packed):
		return err
	case view.Graph.Was(packed) && len(view.Workers) > 1:
		s.config.Log.Warn("the fleet has replaced the graph that this worker was started with, so it runs the fleet's; a reload here would bring its own back")
		return nil
	}
	_, err = s.replace(context.Background(), func() (*graphs.Plan, error) { return plan, nil }, func(r *running) error { return s.share(r, view.Graph) })
	if err == nil && view.Graph.Revision != 0 {
		s.tell(slog.LevelWarn, "reloaded", "", "the graph that worker "+s.config.Name+" was started with has replaced the fleet's; one that is started with no graph and none of detect's flags only joins", "")
	}
	return err
}

// replaceEverywhere opens this worker's graph anew, or the fleet's if it has none, and then has all others do so.
func (s *Service) replaceEverywhere(ctx context.Context) (*running, error) {
	if s.member.Alone() {
		return s.replace(ctx, s.config.Load, nil)
	}
	view, err := s.view()
	if err != nil {
		return nil, err
	}
	load := s.config.Load
	if s.config.Follows {
		load = s.loader(view.Graph)
	}
	return s.replace(ctx, load, func(next *running) error {
		if err := s.fitsAll(next); err != nil || s.config.Follows && view.Graph.Revision == 0 { // a default is nobody else's
			return err
		}
		return s.share(next, view.Graph)
	})
}

func (s *Service) loader(shared fleet.Graph) func() (*graphs.Plan, error) {
	if shared.Revision == 0 {
		return s.config.Load
	}
	return func() (*graphs.Plan, error) { return s.config.Unpack(shared.Packed) }
}

// share makes an open graph the fleet's.
func (s *Service) share(r *running, old fleet.Graph) (err error) {
	packed := []byte(old.Packed)
	if !s.config.Follows {
		if packed, err = r.plan.Pack(); err != nil {
			return err
		}
	}
	if r.revision, err = s.member.Share(s.stopping, old, packed); errors.Is(err, fleet.ErrOvertaken) {
		return errOvertaken
	}
	return unavailable(err)
}

// fitsFleet refuses a graph that lists sources, since every worker would read them.
func (s *Service) fitsFleet(plan *graphs.Plan) error {
	for _, step := range plan.Steps {
		if !s.member.Alone() && step.Spec.Name == sourceUnit && step.Given("url") != "" {
			return flowunit.Invalid(fmt.Errorf("node %s lists sources, which every worker of a fleet would read; leave its url empty, and add cameras through the API", step.Node))
		}
	}
	return nil
}

// fitsAll is fits for the cameras of all workers.
func (s *Service) fitsAll(next *running) error {
	view, err := s.view()
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(view.Cameras)) {
		params := view.Cameras[name].Params
		if _, err := next.options(name, params); err != nil {
			if s.current != nil {
				if _, already := s.current.options(name, params); already != nil {
					continue
				}
			}
			return fmt.Errorf("camera %s: %w", name, err)
		}
	}
	return nil
}

// follow opens each graph that another worker shares, until the service stops.
func (s *Service) follow() {
	for s.stopping.Err() == nil {
		s.mu.Lock()
		tried := s.tried
		s.mu.Unlock()
		ctx, cancel := context.WithTimeout(s.stopping, retryAfter)
		s.member.Await(ctx, func(v *fleet.View) bool { return v.Graph.Revision > tried })
		cancel()
		if !s.reloading.TryLock() { // stopping holds it while it waits for this task
			time.Sleep(lookEvery)
			continue
		}
		if view, err := s.view(); err == nil && s.stopping.Err() == nil && (view.Graph.Revision > s.tried || s.unfit != nil) {
			s.adopt(view.Graph)
		}
		s.reloading.Unlock()
	}
}

// adopt opens the fleet's graph. If it cannot, this worker gives up its cameras rather than run another graph than the rest. It needs reloading.
func (s *Service) adopt(shared fleet.Graph) {
	old, err := s.replace(context.Background(), s.loader(shared), func(r *running) error { r.revision = shared.Revision; return nil })
	if err == nil && old != nil {
		s.config.Log.Info("the fleet's graph was reloaded")
	}
	if err == nil || s.stopping.Err() != nil {
		return
	}
	const message = "this worker cannot open the fleet's graph, and takes no cameras"
	cause := redact.URLs(err.Error())
	unfit := refuse(ErrUnavailable, "%s: %s", message, cause)
	if !errors.Is(s.unfit, unfit) {
		s.tell(slog.LevelError, "error", "", message, cause)
	}
	s.change(func() { s.tried, s.unfit = shared.Revision, unfit })
	s.offer("it cannot open the fleet's graph: " + cause)
}
