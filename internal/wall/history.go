package wall

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/frameloom/frameloom/internal/fleet"
	"github.com/frameloom/frameloom/internal/state"
)

const (
	// mostUnkept is the most events that wait to be stored. Later ones are shown only here, until a restart.
	mostUnkept = 2 * (recent + recentOfRules)
	// catchingUp is how long a viewer waits for the stored events, and stopping for the last to be stored.
	catchingUp = 3 * time.Second
	// afterFailure is the rest that a store gets when it has refused an event.
	afterFailure = 10 * time.Second
)

// history stores this process's events and, while somebody looks, reads those of all others, earlier ones included.
type history struct {
	origin  string
	stored  *state.Journal
	journal *journal
	life    context.Context
	unkept  chan record

	mu      sync.Mutex
	viewers int
	stop    func() // ends the reading, and waits for that
	after   uint64 // the reader's own, while it runs
}

// storedEvent is an entry of the store's journal.
type storedEvent struct {
	Origin string `json:"origin"`
	record
}

func (h *history) keep(r record) {
	select {
	case h.unkept <- r:
	default:
	}
}

// write stores events until the history's life ends, and then those that are left.
func (h *history) write(log *slog.Logger) {
	patient, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	defer context.AfterFunc(h.life, func() { time.AfterFunc(catchingUp, giveUp) })()
	for failing := false; patient.Err() == nil && (h.life.Err() == nil || len(h.unkept) > 0); {
		select {
		case <-h.life.Done():
		case r := <-h.unkept:
			kind := map[bool]string{false: "service", true: "rules"}[len(r.Line) > 0]
			entry, _ := json.Marshal(storedEvent{h.origin, r}) // its line has been read as JSON
			err := h.stored.Append(h.life, kind, fmt.Sprint(h.origin, r.ID), entry)
			if err != nil && !failing {
				log.Warn("the page's recent events cannot be stored, so only this process shows them", "cause", err.Error())
			}
			if failing = err != nil; failing && !fleet.Pause(h.life, afterFailure) {
				return
			}
		}
	}
}

// follow returns once the journal has what is stored, and keeps it current until stop is called.
func (h *history) follow() (stop func()) {
	if h == nil {
		return func() {}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.viewers++; h.viewers == 1 && h.life.Err() == nil {
		h.stop = h.read()
	}
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.viewers--; h.viewers == 0 {
			h.stop()
		}
	}
}

func (h *history) read() (stop func()) {
	ctx, cancel := context.WithCancel(h.life)
	old, caughtUp := context.WithTimeout(ctx, catchingUp)
	take := func(entry []byte) {
		var e storedEvent
		if json.Unmarshal(entry, &e) == nil && e.Origin != h.origin {
			h.journal.add(e.record, old.Err() == nil)
		}
	}
	var reader sync.WaitGroup
	reader.Go(func() {
		for again := true; again; again = fleet.Pause(ctx, 2*time.Second) {
			h.after, _ = h.stored.Follow(ctx, h.after, take, caughtUp) // the writer tells of a store that fails
			caughtUp()
		}
	})
	<-old.Done()
	return func() { cancel(); reader.Wait() }
}

// close follows the end of the history's life, and that of its writer.
func (h *history) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.stop()
	h.stored.Close()
}
