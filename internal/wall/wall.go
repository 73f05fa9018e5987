// Package wall is the service's web page, and what only that needs: pictures with
// their boxes, the graph's live figures, and recent events with their snapshots and clips.
//
// It works only for those who look. A viewer asks for pictures again and again, so
// one that is slow asks less often, and one that has gone is soon forgotten.
package wall

import (
	"encoding/json"
	"net/http"
	"sync"
	"time"
)

const (
	// MaxViewers is the most requests for pictures at once, and also the most for event streams, snapshots and clips, each.
	MaxViewers = 32
	// patience is how long a viewer may take to accept what is written to it.
	patience = 10 * time.Second
)

// Wall watches one graph after another. Its methods are safe for concurrent use.
type Wall struct {
	feeds   *feeds
	journal *journal
	results results
	gauge   gauge
	// Until Join, history is nil. So is peers, which stays so for a lone service.
	history *history
	peers   *peers

	patience  time.Duration
	closed    chan struct{}
	closeOnce sync.Once
}

// New returns a wall with nothing on it. It starts no goroutine.
func New() *Wall {
	return &Wall{feeds: newFeeds(), journal: newJournal(), patience: patience, closed: make(chan struct{})}
}

// Close ends open event streams and requests for pictures, and refuses new ones.
func (w *Wall) Close() {
	w.closeOnce.Do(func() { close(w.closed) })
	w.journal.close()
}

// Routes adds GET /api/events with their files, /api/graph and /api/wall. The caller checks who asks.
func (w *Wall) Routes(mux *http.ServeMux) {
	mux.Handle("GET /api/events", w.limited(w.serveEvents))
	mux.Handle("GET /api/events/{id}/snapshot", w.limited(w.serveSnapshot))
	mux.Handle("GET /api/events/{id}/clip", w.limited(w.serveClip))
	mux.Handle("GET /api/wall", w.limited(w.servePictures))
	mux.HandleFunc("GET /api/graph", w.serveGraph)
}

func (w *Wall) limited(serve http.HandlerFunc) http.HandlerFunc {
	seats := make(chan struct{}, MaxViewers)
	return func(out http.ResponseWriter, r *http.Request) {
		select {
		case <-w.closed:
			refuse(out, http.StatusServiceUnavailable, "the service is stopping")
			return
		default:
		}
		select {
		case seats <- struct{}{}:
			defer func() { <-seats }()
			out.Header().Set("Cache-Control", "no-store")
			serve(out, r)
		default:
			out.Header().Set("Retry-After", "5")
			refuse(out, http.StatusTooManyRequests, "there are too many viewers; close another page, or try later")
		}
	}
}

// send writes to a viewer, and fails if that has stalled.
func (w *Wall) send(out http.ResponseWriter, write func() error) error {
	control := http.NewResponseController(out)
	_ = control.SetWriteDeadline(time.Now().Add(w.patience)) // not every writer has one
	err := write()
	if err == nil {
		err = control.Flush()
	}
	if err == nil {
		_ = control.SetWriteDeadline(time.Time{}) // HTTP/2 would end an idle stream at it
	}
	return err
}

func refuse(out http.ResponseWriter, status int, why string) {
	reply(out, status, map[string]string{"error": why})
}

func reply(out http.ResponseWriter, status int, value any) {
	out.Header().Set("Content-Type", "application/json")
	out.Header().Set("Cache-Control", "no-store")
	out.WriteHeader(status)
	_ = json.NewEncoder(out).Encode(value) // it fails only if the viewer has gone
}

// firstID is where numbering starts, so that it goes on rising after a restart. JavaScript holds it exactly.
func firstID() int64 { return time.Now().UnixMicro() }

// bell wakes all who wait for a change. Its owner's mutex guards it.
type bell struct{ rung chan struct{} }

func (b *bell) wait() <-chan struct{} {
	if b.rung == nil {
		b.rung = make(chan struct{})
	}
	return b.rung
}

func (b *bell) ring() {
	if b.rung != nil {
		close(b.rung)
		b.rung = nil
	}
}
