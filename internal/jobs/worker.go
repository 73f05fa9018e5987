package jobs

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/frameloom/frameloom/internal/fleet"
	"github.com/frameloom/frameloom/internal/natsconn"
	"github.com/frameloom/frameloom/internal/state"
)

const (
	// A child that has had no job for so long is ended, which frees its memory.
	longestIdle = 30 * time.Second
	// retry is the pause after a fault that is the worker's or the servers', not a file's.
	retry = 5 * time.Second
)

// Worker takes jobs from the queue.
type Worker struct {
	NATS natsconn.Config
	Name string
	// AtOnce jobs share Cores. Each has DeviceMemory, as an engine's option.
	AtOnce, Cores int
	DeviceMemory  int64
	Permit        Permit
	Log           *slog.Logger

	*queue
	// company is shared by ordinary jobs. One that has been in a crash holds it alone, so that a second crash is its own doing.
	company sync.RWMutex
}

// Run works until ctx ends, and then hands its jobs back. It tells its faults to the log, and tries again.
func (w *Worker) Run(ctx context.Context) {
	for {
		store, err := state.Connect(w.NATS, slog.New(slog.DiscardHandler)) // the cameras' connection tells of the same losses
		if err == nil {
			err = errors.Join(w.work(ctx, store), store.Close())
		}
		if ctx.Err() != nil {
			return
		}
		if w.Log.Warn("cannot take jobs; trying again", "cause", err); !fleet.Pause(ctx, retry) {
			return
		}
	}
}

func (w *Worker) work(ctx context.Context, store *state.Store) (err error) {
	if w.queue, err = openQueue(ctx, store); err != nil {
		return err
	}
	w.Log.Info("taking jobs", "at_once", w.AtOnce, "files", w.Permit.Files)
	var slots sync.WaitGroup
	for range w.AtOnce {
		slots.Go(func() { (&slot{Worker: w}).run(ctx, store) })
	}
	slots.Wait()
	return nil
}

// slot does one job at a time.
type slot struct {
	*Worker
	child *child
}

func (s *slot) run(ctx context.Context, store *state.Store) {
	defer s.dismiss()
	for last := time.Now(); ctx.Err() == nil; {
		took, err := s.next(ctx)
		switch {
		case err != nil && ctx.Err() == nil:
			s.Log.Warn("cannot take jobs; trying again", "cause", err)
			fleet.Pause(ctx, retry)
			_, _ = openQueue(ctx, store) // it may have been deleted; if this fails, so does the next try
		case took:
			last = time.Now()
		case time.Since(last) > longestIdle:
			s.dismiss()
		}
	}
}

func (s *slot) next(ctx context.Context) (took bool, err error) {
	s.company.RLock()
	defer s.company.RUnlock()
	soon, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	message, err := s.workers.Next(jetstream.FetchContext(soon))
	if errors.Is(err, nats.ErrTimeout) || errors.Is(err, context.DeadlineExceeded) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	d := &delivery{slot: s, message: message}
	switch err := decode(message.Data(), &d.job); {
	case errors.Is(err, errNewer):
		return false, errors.Join(err, message.NakWithDelay(ackWait))
	case err != nil:
		s.Log.Warn("a message in the queue is no job, and is dropped")
		return false, message.Term()
	}
	return true, d.handle(ctx)
}

// summon sees to it that there is a child.
func (s *slot) summon(ctx context.Context) (err error) {
	if s.child == nil || !s.child.idle() {
		s.dismiss()
		s.child, err = startChild(ctx, setup{Permit: s.Permit, Cores: max(1, s.Cores/s.AtOnce), DeviceMemory: s.DeviceMemory})
	}
	return err
}

func (s *slot) dismiss() {
	if s.child != nil {
		s.child.close()
		s.child = nil
	}
}
