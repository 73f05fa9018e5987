package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/frameloom/frameloom/internal/outbox"
	"github.com/frameloom/frameloom/internal/state/disktest"
)

func numbered(n, size int) []byte { return fmt.Appendf(nil, "%0*d", size, n) }

// fillQueue puts events until one is refused, and returns how many were not.
func fillQueue(t *testing.T, q *outbox.Queue, size int, want error) (n int) {
	t.Helper()
	for ; ; n++ {
		if err := q.Put(t.Context(), numbered(n, size)); errors.Is(err, want) {
			return n
		} else if err != nil {
			t.Fatalf("event %d: %v", n, err)
		}
	}
}

// empties takes the events from 0 up to count, waiting out failures.
func empties(t *testing.T, q *outbox.Queue, count, size int) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for n := 0; n < count; {
		err := q.Take(ctx, func(_ context.Context, line []byte) error {
			if !bytes.Equal(line, numbered(n, size)) {
				t.Fatalf("event %d is %s", n, bytes.TrimLeft(line, "0"))
			}
			n++
			return nil
		})
		if must(t, ctx.Err()); err != nil {
			time.Sleep(50 * time.Millisecond)
		}
	}
}

func TestAnOutboxThatIsNotUsedStartsNothing(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	q := s.Outbox().Queue("a.b > *")
	if s.HasOutbox() {
		t.Fatal("it has started")
	}
	must(t, q.Put(t.Context(), numbered(0, 1)))
	must(t, s.Close())
	says(t, q.Put(t.Context(), nil), "closed")
	s = open(t, dir)
	if counts, err := s.Outbox().Holding(t.Context()); err != nil || !s.HasOutbox() || counts["a.b > *"] != 1 {
		t.Fatalf("it holds %v, %v", counts, err)
	}
}

func TestAFullQueueKeepsItsOldestEvents(t *testing.T) {
	box := open(t, t.TempDir()).Outbox()
	q := box.Queue("out")
	if n := fillQueue(t, q, outbox.Largest, outbox.ErrFull); n != outbox.MostBytes/outbox.Largest-1 {
		t.Errorf("it took %d events", n)
	}
	must(t, box.Queue("other").Put(t.Context(), nil))
	empties(t, q, 2, outbox.Largest)
	must(t, q.Put(t.Context(), numbered(0, outbox.Largest)))
}

func TestEventsInAnotherFormatAreLeftAlone(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	must(t, s.Outbox().Queue("out").Put(t.Context(), nil))
	js, _, err := s.host.(*embedded).spool.JetStream()
	must(t, err)
	for info := range js.ListStreams(t.Context()).Info() {
		info.Config.Metadata["frameloom.format"] = "2"
		_, err = js.UpdateStream(t.Context(), info.Config)
		must(t, err)
	}
	must(t, s.Close())
	q := open(t, dir).Outbox().Queue("out")
	says(t, q.Put(t.Context(), nil), `format "2"`)
	says(t, q.Take(t.Context(), nil), `format "2"`)
}

func TestEventsLeaveRoomForCameras(t *testing.T) {
	disktest.Run(t, func(dir string) {
		s := open(t, dir+"/state")
		must(t, s.Put(t.Context(), "a", Camera{}))
		q := s.Outbox().Queue("out")
		n := fillQueue(t, q, 50_000, ErrFull)
		must(t, s.Put(t.Context(), "b", Camera{}))
		empties(t, q, n, 50_000)
		must(t, q.Put(t.Context(), nil))
	})
}

// unwarned is a disk whose figures say nothing, as under a quota.
type unwarned struct{ *spool }

func (unwarned) Admit() error { return nil }

func TestAnOutboxRecoversFromAWriteThatFails(t *testing.T) {
	disktest.Run(t, func(dir string) {
		s := open(t, dir+"/state")
		box := outbox.New(unwarned{s.host.(*embedded).spool})
		defer box.Close()
		q := box.Queue("out")
		for n := range 20 {
			must(t, q.Put(t.Context(), numbered(n, 5000)))
		}
		free := disktest.Fill(t)
		for range 3 {
			full(t, q.Put(t.Context(), numbered(20, 5000)))
			holds(t, s, map[string]Camera{})
			time.Sleep(400 * time.Millisecond)
		}
		free()
		must(t, s.Put(t.Context(), "a", Camera{}))
		empties(t, q, 20, 5000)
		must(t, q.Put(t.Context(), numbered(0, 1)))
		empties(t, q, 1, 1)
	})
}
