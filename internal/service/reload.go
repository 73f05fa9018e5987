package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/fleet"
	"github.com/frameloom/frameloom/internal/redact"
)

const notReloaded = "the graph was not reloaded"

var (
	errReloading = refuse(ErrConflict, "an earlier reload is still opening its graph; if it never ends, restart the service")
	errGivenUp   = refuse(ErrUnavailable, "the reload was given up while its graph was opening")
)

// Reload replaces the graph with what Config.Load now gives, on every worker. Cameras and models that both use stay open.
// If the new graph is wrong, fails to open, refuses a running camera or is not open when ctx ends, the old one carries on.
// While one reload is opening, another is refused.
func (s *Service) Reload(ctx context.Context) error {
	s.mu.Lock()
	started, why := s.current != nil || s.unfit != nil, s.available()
	s.mu.Unlock()
	if !started || s.stopping.Err() != nil {
		return why
	}
	if !s.reloading.TryLock() {
		s.tell(slog.LevelError, "error", "", notReloaded, errReloading.Error())
		return errReloading
	}
	var old *running
	done := make(chan error, 1)
	go func() { // a node's Open may ignore its context
		var err error
		old, err = s.reload(ctx)
		s.reloading.Unlock()
		done <- err
	}()
	select {
	case err := <-done:
		if old != nil {
			await(ctx, old.graph.Done())
		}
		return err
	case <-ctx.Done():
		return errGivenUp
	}
}

// reload is replace, with its outcome told.
func (s *Service) reload(ctx context.Context) (*running, error) {
	defer time.AfterFunc(Hung, func() {
		s.tell(slog.LevelWarn, "error", "", fmt.Sprintf("a reload has been opening its graph for %s; the old one carries on", Hung), "")
	}).Stop()
	old, err := s.replaceEverywhere(ctx)
	switch {
	case err == nil:
		s.tell(slog.LevelInfo, "reloaded", "", "the graph was reloaded", "")
	case s.stopping.Err() == nil:
		if !errors.Is(err, ErrUnavailable) && !errors.Is(err, errOvertaken) {
			err = refuse(flowunit.ErrInvalid, "%s", redact.URLs(err.Error()))
		}
		s.tell(slog.LevelError, "error", "", notReloaded, err.Error())
	}
	return old, err
}

// watchOld makes the service unready while the opening of a graph keeps a node of the current one from its work,
// as it does by hanging on a thread that they share. No call is late then, so the engine sees nothing stuck.
func (s *Service) watchOld() (stop func()) {
	old, _ := s.snapshot()
	if old == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(s.stopping)
	var watching sync.WaitGroup
	watching.Go(func() {
		defer s.starved.Store(nil)
		before := old.graph.Stats().Nodes
		moved := slices.Repeat([]time.Time{time.Now()}, len(before))
		for fleet.Pause(ctx, time.Second) {
			var starved *string
			now := old.graph.Stats().Nodes
			for i, node := range now {
				if node.Queued == 0 || node.Items != before[i].Items {
					moved[i] = time.Now()
				} else if time.Since(moved[i]) >= Hung {
					starved = new(fmt.Sprintf("node %s is held up by a reload that is still opening its graph", node.Name))
				}
			}
			s.starved.Store(starved)
			before = now
		}
	})
	return func() { cancel(); watching.Wait() }
}
