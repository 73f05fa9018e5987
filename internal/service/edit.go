package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"reflect"

	"github.com/frameloom/frameloom/internal/fleet"
	"github.com/frameloom/frameloom/internal/state"
)

// Put adds or replaces a camera, and reports whether it is new. A change of its parameters alone keeps the connection.
func (s *Service) Put(ctx context.Context, name string, wanted state.Camera) (source Source, added bool, err error) {
	return s.edit(ctx, name, func(*state.Camera) (*state.Camera, error) { return new(wanted), nil })
}

// Patch changes only the named parameters of a stored camera; nil removes one. It keeps the connection, and never adds a camera.
func (s *Service) Patch(ctx context.Context, name string, params map[string]*string) (source Source, added bool, err error) {
	return s.edit(ctx, name, func(stored *state.Camera) (*state.Camera, error) {
		if stored == nil {
			return nil, s.unknown(name)
		}
		wanted := *stored
		wanted.Params = map[string]string{}
		maps.Copy(wanted.Params, stored.Params)
		for param, value := range params {
			if delete(wanted.Params, param); value != nil {
				wanted.Params[param] = *value
			}
		}
		return &wanted, nil
	})
}

// Delete removes a camera, and finishes its outputs. Of a name that the graph lists, only the stored camera that it hides goes.
func (s *Service) Delete(ctx context.Context, name string) error {
	_, _, err := s.edit(ctx, name, func(stored *state.Camera) (*state.Camera, error) {
		if stored == nil {
			return nil, s.unknown(name)
		}
		return nil, nil
	})
	return err
}

func (s *Service) unknown(name string) error {
	if s.current.fixed[name] != nil {
		return listed(name)
	}
	return refuse(ErrNotFound, "there is no camera of that name")
}

// change names a stored change of a camera.
type change struct {
	Name     string
	Revision uint64
}

// edit stores a change, and gives the camera's worker a little time to carry it out.
func (s *Service) edit(ctx context.Context, name string, edit state.Editor) (source Source, added bool, err error) {
	before, err := s.view()
	if err != nil {
		return source, false, err
	}
	made, added, err := s.save(context.WithoutCancel(ctx), name, edit)
	if err != nil {
		return source, false, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	view, said := s.placed(ctx, made), (*Source)(nil)
	if worker := cmp.Or(view.Cameras[name].Worker, before.Cameras[name].Worker); worker != "" {
		said, _ = s.settled(ctx, worker, made) // the change stands, and a silent worker is shown as such
	}
	return s.complete(view, name, said), added, nil
}

// save checks a change, stores it and tells of it. Under editing, the current graph stays so.
func (s *Service) save(ctx context.Context, name string, edit state.Editor) (made change, added bool, err error) {
	s.editing.Lock()
	defer s.editing.Unlock()
	s.mu.Lock()
	refused := s.available()
	s.mu.Unlock()
	if refused != nil {
		return made, false, refused
	}
	var before, after *state.Camera
	revision, err := s.store.Edit(ctx, name, func(stored *state.Camera) (*state.Camera, error) {
		before = stored
		if after, refused = edit(stored); after != nil {
			refused = s.admit(name, after, stored == nil)
		}
		return after, refused
	})
	if refused != nil || errors.Is(err, state.ErrUnreachable) {
		return made, false, unavailable(err)
	} else if err != nil {
		err = fmt.Errorf("the change was not made, since it could not be stored: %w", err)
		s.failures.add(place{node: "the store"}, name, err.Error())
		return made, false, err
	}
	switch {
	case before == nil:
		s.tell(slog.LevelInfo, "added", name, "camera added", "")
	case after == nil && s.current.fixed[name] != nil:
		s.tell(slog.LevelInfo, "changed", name, "the stored camera of this name is forgotten; the one that the graph lists runs on", "")
	case after == nil:
		s.tell(slog.LevelInfo, "removed", name, "camera removed", "")
	case !reflect.DeepEqual(before, after):
		s.tell(slog.LevelInfo, "changed", name, "camera changed", "")
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	s.member.Seen(ctx, revision) // the next change counts this one
	return change{name, revision}, before == nil, nil
}

// admit says why a camera is not to be stored.
func (s *Service) admit(name string, c *state.Camera, isNew bool) error {
	if len(c.Params) == 0 {
		c.Params = nil // as it is read back
	}
	if _, err := s.check(name, *c); err != nil {
		return err
	}
	view, err := s.view()
	if err == nil && isNew && len(view.Cameras) >= s.config.MaxCameras {
		err = s.tooMany()
	}
	return err
}

func (s *Service) tooMany() error {
	return refuse(ErrConflict, "the limit of %d cameras is reached (--max-cameras)", s.config.MaxCameras)
}

// placed waits a little for a view that has a change, and in which the camera is not on its way to a worker.
func (s *Service) placed(ctx context.Context, made change) *fleet.View {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	view := cmp.Or(s.member.Seen(ctx, made.Revision), &fleet.View{})
	return cmp.Or(s.member.Await(ctx, func(v *fleet.View) bool { return !v.Cameras[made.Name].Moving }), view)
}

// settle waits a little until this worker has carried out a change, and says how the camera is doing, if it is here.
func (s *Service) settle(ctx context.Context, made change) *Source {
	name := made.Name
	s.placed(ctx, made)
	s.changing.Lock()
	if e, held := s.cameras[name]; held && s.stopping.Err() == nil {
		// Putting a camera as it is stored tries it again: its file may have come, or be another.
		if spec, err := s.check(name, e.stored); err == nil && (e.camera == nil || e.camera.Spec() != spec) {
			s.begin(name, e.stored, e.lease)
		}
	}
	var done <-chan struct{}
	if s.current != nil {
		done = s.current.leaving[name]
	}
	s.changing.Unlock()
	await(ctx, done)
	return s.report(ctx, true).Sources[name]
}
