package service

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/frameloom/frameloom/drivers/video"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/camera"
	"github.com/frameloom/frameloom/internal/fleet"
	"github.com/frameloom/frameloom/internal/state"
	"github.com/frameloom/frameloom/media"
)

// entry is a camera that this worker holds. It is open, or else refused says why not.
type entry struct {
	stored  state.Camera
	lease   uint64
	camera  *video.Camera
	refused error
	since   time.Time
}

// run makes the cameras that the fleet has given this worker the ones that run.
func (s *Service) run(held map[string]fleet.Camera) (ending []<-chan struct{}) {
	s.changing.Lock()
	defer s.changing.Unlock()
	if s.current == nil || s.stopping.Err() != nil {
		return nil
	}
	for name, old := range s.cameras {
		if _, kept := held[name]; !kept {
			s.publish(func() { delete(s.cameras, name) })
			if done := s.restart(name, old.camera); done != nil {
				ending = append(ending, done)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(held)) {
		if old, known := s.cameras[name]; !known || old.lease != held[name].Lease || !reflect.DeepEqual(old.stored, held[name].Camera) {
			s.begin(name, held[name].Camera, held[name].Lease)
		}
	}
	return ending
}

// begin gives a camera a new stream, or says why it cannot have one. It keeps a connection that is still the right one.
func (s *Service) begin(name string, stored state.Camera, lease uint64) {
	unwanted, e := s.cameras[name].camera, entry{stored: stored, lease: lease, since: time.Now()}
	spec, err := s.check(name, stored)
	switch {
	case err != nil:
	case unwanted != nil && unwanted.Spec() == spec:
		e.camera, unwanted = unwanted, nil
	default:
		e.camera = video.OpenCamera(spec, s.config.Log)
	}
	s.publish(func() { s.cameras[name] = e })
	if s.restart(name, unwanted); err != nil {
		s.sideline(name, err)
	}
}

// check returns how to reach a camera, or why it cannot run in the current graph.
func (s *Service) check(name string, c state.Camera) (camera.Spec, error) {
	spec := camera.Spec{Name: name, URL: c.URL, Username: c.Username, Password: c.Password, Transport: c.Transport, Trust: c.Trust}
	err := cmp.Or(camera.CheckName(name), spec.Check())
	if path, isFile := spec.File(); err == nil && isFile {
		path, err = FileUnder(s.config.Files, path)
		spec.URL = "loop:" + path
	}
	if err != nil {
		return spec, flowunit.Invalid(err)
	}
	if _, err := s.current.options(name, c.Params); err != nil {
		return spec, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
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
		st.Options, st.Meta.(*media.Source).Lease = options, e.lease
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
	e := entry{stored: s.cameras[name].stored, lease: s.cameras[name].lease, refused: why, since: time.Now()}
	s.publish(func() { s.cameras[name] = e })
	s.tell(slog.LevelWarn, "down", name, "the stored camera is not allowed to run", why.Error())
}
