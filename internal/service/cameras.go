package service

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"time"

	"github.com/frameloom/frameloom/drivers/video"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/camera"
	"github.com/frameloom/frameloom/internal/state"
)

// entry is a stored camera. It is open, or else refused says why not.
type entry struct {
	stored  state.Camera
	camera  *video.Camera
	refused error
	since   time.Time
}

// Put adds or replaces a camera, and reports whether it is new. A change of its parameters alone keeps the connection.
func (s *Service) Put(ctx context.Context, name string, wanted state.Camera) (source Source, added bool, err error) {
	return s.edit(ctx, name, func(state.Camera, bool) (state.Camera, error) { return wanted, nil })
}

// Patch changes only the named parameters of a stored camera; nil removes one. It keeps the connection, and never adds a camera.
func (s *Service) Patch(ctx context.Context, name string, params map[string]*string) (source Source, added bool, err error) {
	return s.edit(ctx, name, func(c state.Camera, known bool) (state.Camera, error) {
		if !known {
			return c, s.unknown(name)
		}
		old := c.Params
		c.Params = map[string]string{}
		maps.Copy(c.Params, old)
		for param, value := range params {
			if delete(c.Params, param); value != nil {
				c.Params[param] = *value
			}
		}
		return c, nil
	})
}

// editor makes the camera that is wanted from the one that is stored, if one is known.
type editor func(stored state.Camera, known bool) (state.Camera, error)

func (s *Service) unknown(name string) error {
	if s.current.fixed[name] != nil {
		return listed(name)
	}
	return refuse(ErrNotFound, "there is no camera of that name")
}

func (s *Service) edit(ctx context.Context, name string, edit editor) (source Source, added bool, err error) {
	e, added, done, err := s.put(context.WithoutCancel(ctx), name, edit)
	if err != nil {
		return Source{}, false, err
	}
	await(ctx, done)
	s.mu.Lock()
	r := s.current
	if now, ok := s.cameras[name]; ok {
		e = now
	}
	_, waiting := r.leaving[name]
	s.mu.Unlock()
	return s.describe(name, e, waiting, s.dropped()[name]), added, nil
}

func (s *Service) put(ctx context.Context, name string, edit editor) (e entry, added bool, done <-chan struct{}, err error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	if err := s.available(); err != nil {
		return e, false, nil, err
	}
	old, known := s.cameras[name]
	wanted, err := edit(old.stored, known)
	if err != nil {
		return e, false, nil, err
	}
	if wanted.Params = maps.Clone(wanted.Params); len(wanted.Params) == 0 {
		wanted.Params = nil
	}
	spec, err := s.check(name, wanted)
	if err != nil {
		return e, false, nil, err
	}
	switch {
	case !known && len(s.cameras) >= s.config.MaxCameras:
		return e, false, nil, s.tooMany()
	case old.camera != nil && old.camera.Spec() == spec && reflect.DeepEqual(old.stored, wanted):
		return old, false, nil, nil
	}
	if err := s.store.Put(ctx, name, wanted); err != nil {
		return e, false, nil, s.notStored(name, err)
	}
	e = entry{stored: wanted, since: time.Now()}
	if old.camera != nil && old.camera.Spec() == spec {
		e.camera, old.camera = old.camera, nil
	} else {
		e.camera = video.OpenCamera(spec, s.config.Log)
	}
	kind := map[bool]string{false: "added", true: "changed"}[known]
	s.publish(func() { s.cameras[name] = e })
	s.tell(slog.LevelInfo, kind, name, "camera "+kind, "")
	return e, !known, s.restart(name, old.camera), nil
}

// Delete removes a camera, and finishes its outputs. Of a name that the graph lists, only the stored camera that it hides goes.
func (s *Service) Delete(ctx context.Context, name string) error {
	done, err := s.delete(context.WithoutCancel(ctx), name)
	await(ctx, done)
	return err
}

func (s *Service) delete(ctx context.Context, name string) (done <-chan struct{}, err error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	if err := s.available(); err != nil {
		return nil, err
	}
	old, known := s.cameras[name]
	if !known {
		return nil, s.unknown(name)
	}
	if err := s.store.Delete(ctx, name); err != nil {
		return nil, s.notStored(name, err)
	}
	s.publish(func() { delete(s.cameras, name) })
	if s.current.fixed[name] != nil {
		s.tell(slog.LevelInfo, "changed", name, "the stored camera of this name is forgotten; the one that the graph lists runs on", "")
		return nil, nil
	}
	s.tell(slog.LevelInfo, "removed", name, "camera removed", "")
	return s.restart(name, old.camera), nil
}

func (s *Service) notStored(name string, err error) error {
	err = fmt.Errorf("the change was not made, since it could not be stored: %w", err)
	s.failures.add(place{node: "the store"}, name, err.Error())
	return err
}

func (s *Service) tooMany() error {
	return refuse(ErrConflict, "the limit of %d cameras is reached (--max-cameras)", s.config.MaxCameras)
}

// check returns how to reach a camera, or why it cannot run in the current graph.
func (s *Service) check(name string, c state.Camera) (camera.Spec, error) {
	spec := camera.Spec{Name: name, URL: c.URL, Username: c.Username, Password: c.Password, Transport: c.Transport, Trust: c.Trust}
	err := cmp.Or(camera.CheckName(name), spec.Check())
	if path, isFile := spec.File(); err == nil && isFile {
		path, err = fileUnder(s.config.Files, path)
		spec.URL = "loop:" + path
	}
	if err != nil {
		return spec, flowunit.Invalid(err)
	}
	if _, err := s.current.options(name, c.Params); err != nil {
		return spec, err
	}
	others := 0
	for other, e := range s.cameras {
		if other != name && e.camera != nil {
			others++
		}
	}
	if others >= s.config.MaxCameras {
		return spec, s.tooMany()
	}
	return spec, nil
}

// restart ends a name's stream, closes a camera that is no longer wanted, and then starts the stream that is wanted
// by then, if any. The waiting is done in the background, under no lock; the channel is closed when it is over.
func (s *Service) restart(name string, unwanted *video.Camera) <-chan struct{} {
	r := s.current
	if r.added[name] {
		begin, cancel := context.WithCancel(context.Background())
		cancel()
		_ = r.graph.RemoveStream(begin, r.source, name) // first, or the camera's closing would be the stream's failure
	}
	done, underWay := r.leaving[name]
	if underWay || !r.added[name] {
		s.hangUp(unwanted)
		if !underWay {
			s.attach(name)
		}
		return done
	}
	done = make(chan struct{})
	delete(r.added, name)
	s.publish(func() { r.leaving[name] = done })
	s.tasks.Go(func() {
		defer close(done)
		if unwanted != nil {
			_ = unwanted.Close() // it never fails
		}
		_ = r.graph.RemoveStream(context.Background(), r.source, name) // it fails only if the stream has gone already
		s.changing.Lock()
		defer s.changing.Unlock()
		s.publish(func() { delete(r.leaving, name) })
		if _, wanted := s.cameras[name]; !wanted {
			s.config.Wall.Forget(name)
		} else if r == s.current && s.stopping.Err() == nil {
			s.attach(name)
		}
	})
	return done
}

// attach gives an open camera a stream in the current graph.
func (s *Service) attach(name string) {
	r, e := s.current, s.cameras[name]
	if e.camera == nil {
		return
	}
	options, err := r.options(name, e.stored.Params)
	if err == nil {
		st := e.camera.Stream()
		st.Options = options
		err = r.graph.AddStream(r.source, st)
	}
	if err != nil {
		s.hangUp(e.camera)
		s.sideline(name, err)
		return
	}
	r.added[name] = true
}

// hangUp closes a camera, if there is one, in the background.
func (s *Service) hangUp(c *video.Camera) {
	if c != nil {
		s.tasks.Go(func() { _ = c.Close() }) // it never fails
	}
}

// sideline keeps a camera that cannot run, to be shown as down.
func (s *Service) sideline(name string, why error) {
	e := entry{stored: s.cameras[name].stored, refused: why, since: time.Now()}
	s.publish(func() { s.cameras[name] = e })
	s.tell(slog.LevelWarn, "down", name, "the stored camera is not allowed to run", why.Error())
}
