package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"syscall"
	"time"

	"github.com/frameloom/frameloom/drivers/video"
	"github.com/frameloom/frameloom/internal/wall"
	"github.com/frameloom/frameloom/stream"
)

const (
	// lookEvery is how often the cameras' states are read.
	lookEvery = 200 * time.Millisecond
	// sumFor is how long the errors of one camera at one node are counted, rather than told.
	sumFor = 10 * time.Second
)

// tell says something in the log and on the wall. The source and the cause may be empty.
func (s *Service) tell(level slog.Level, kind, source, message, cause string) {
	var attrs []slog.Attr
	text := message
	if source != "" {
		attrs = append(attrs, slog.String("source", source))
	}
	if cause != "" {
		attrs, text = append(attrs, slog.String("cause", cause)), message+": "+cause
	}
	s.config.Log.LogAttrs(context.Background(), level, message, attrs...)
	s.config.Wall.Publish(wall.Event{Time: time.Now(), Kind: kind, Source: source, Message: text})
}

// watch puts cameras' comings and goings on the wall; they log those themselves.
func (s *Service) watch() {
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	var told map[*video.Camera]string
	var unplaced []string
	for {
		select {
		case <-s.stopping.Done():
			return
		case now := <-ticker.C:
			told, unplaced = s.look(told), s.tellUnplaced(unplaced)
			s.failures.flush(now)
		}
	}
}

func (s *Service) look(before map[*video.Camera]string) map[*video.Camera]string {
	states := map[*video.Camera]string{}
	see := func(name string, camera *video.Camera) {
		status := camera.Status()
		state := status.State
		if state == "connecting" {
			state = before[camera]
		}
		if states[camera] = state; state == before[camera] {
			return
		}
		message := status.Error
		if state == "up" {
			message = fmt.Sprintf("%s, %dx%d", status.Codec, status.Width, status.Height)
		}
		s.config.Wall.Publish(wall.Event{Time: time.Now(), Kind: state, Source: name, Message: message})
	}
	if r, cameras := s.snapshot(); r != nil {
		for name, camera := range r.fixed {
			see(name, camera)
		}
		for name, e := range cameras {
			if e.camera != nil {
				see(name, e.camera)
			}
		}
	}
	return states
}

// failed is told of each error of an item or a stream.
func (s *Service) failed(err *stream.Error) {
	if s.config.ReaderLeft != nil && errors.Is(err.Err, syscall.EPIPE) {
		s.config.ReaderLeft()
		return
	}
	at := place{node: "node " + err.Node}
	s.mu.Lock()
	if _, stored := s.cameras[err.Stream]; stored || s.current != nil && s.current.fixed[err.Stream] != nil {
		at.camera = err.Stream // files and requests are summed together, since there is no end to their names
	}
	s.mu.Unlock()
	s.failures.add(at, err.Stream, err.Err.Error())
}

type place struct{ camera, node string }

// failures tells the first error of a place at once, and sums those that follow it.
type failures struct {
	tell func(level slog.Level, kind, source, message, cause string)

	mu   sync.Mutex
	sums map[place]*sum
}

type sum struct {
	since time.Time
	count int
	last  string
}

func (f *failures) add(at place, source, cause string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if open := f.sums[at]; open != nil {
		open.count, open.last = open.count+1, cause
		return
	}
	if f.sums == nil {
		f.sums = map[place]*sum{}
	}
	f.sums[at] = &sum{since: time.Now()}
	f.tell(slog.LevelError, "error", source, at.node+" failed", cause)
}

// flush tells the sums that are due, and forgets the places that have been quiet.
func (f *failures) flush(now time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for at, open := range f.sums {
		switch {
		case now.Sub(open.since) < sumFor:
		case open.count == 0:
			delete(f.sums, at)
		default:
			times := map[bool]string{true: "once more", false: fmt.Sprint(open.count, " more times")}[open.count == 1]
			f.tell(slog.LevelError, "error", at.camera, at.node+" failed "+times, open.last)
			*open = sum{since: now}
		}
	}
}
