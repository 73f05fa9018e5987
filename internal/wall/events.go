package wall

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"
)

const (
	keepAlive = 10 * time.Second
	// mostBacklog is the bytes of results that wait for a listener. Beyond it they are dropped, and counted.
	mostBacklog = 1 << 20
)

// serveEvents answers /api/events?results=1&source=NAME with server-sent events: the recent ones after
// any Last-Event-ID, and then new ones. Results are named "result", and the number lost "dropped".
func (w *Wall) serveEvents(out http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	last, ok := idOf(out, "Last-Event-ID", r.Header.Get("Last-Event-ID"))
	if !ok {
		return
	}
	l := &listener{source: query.Get("source"), ready: make(chan struct{}, 1)}
	if query.Has("results") {
		wanted, err := strconv.ParseBool(query.Get("results"))
		if err != nil {
			refuse(out, http.StatusBadRequest, "results must be 1 or 0")
			return
		}
		if wanted {
			defer w.results.listen(l)()
			defer w.peers.gatherResults(l)()
		}
	}
	out.Header().Set("Content-Type", "text/event-stream")
	out.Header().Set("X-Accel-Buffering", "no") // or nginx holds events back
	if r.Method == http.MethodHead {
		return
	}
	defer w.history.follow()()
	ticker := time.NewTicker(keepAlive)
	defer ticker.Stop()
	for text := []byte("retry: 2000\n\n"); ; {
		records, more := w.journal.since(last)
		for _, record := range records {
			if last = record.ID; record.Source == "" || l.wants(record.Source) {
				text = appendEvent(fmt.Appendf(text, "id: %d\n", record.ID), record)
			}
		}
		text = append(text, w.results.take(l)...)
		if err := w.send(out, func() error { _, err := out.Write(text); return err }); err != nil {
			return
		}
		text = nil
		select {
		case <-more:
		case <-l.ready:
		case <-ticker.C:
			text = []byte(": still here\n\n")
		case <-w.closed:
			return
		case <-r.Context().Done():
			return
		}
	}
}

func appendEvent(text []byte, value any) []byte {
	data, _ := json.Marshal(value) // ours all can be, and on one line
	return fmt.Appendf(text, "data: %s\n\n", data)
}

// results passes each analysed frame's objects to those who listen. The zero value is ready.
type results struct {
	mu        sync.Mutex
	listeners map[*listener]bool
}

type listener struct {
	source  string // empty for all
	ready   chan struct{}
	backlog []byte
	dropped int
}

func (l *listener) wants(source string) bool { return l.source == "" || l.source == source }

func (s *results) listen(l *listener) (stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listeners == nil {
		s.listeners = map[*listener]bool{}
	}
	s.listeners[l] = true
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.listeners, l)
	}
}

// tell makes a result once, and only if someone has room for it.
func (s *results) tell(source string, result func() any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var text []byte
	for l := range s.listeners {
		if !l.wants(source) {
			continue
		}
		if len(l.backlog) >= mostBacklog {
			l.dropped++
			continue
		}
		if text == nil {
			text = appendEvent([]byte("event: result\n"), result())
		}
		l.add(text)
	}
}

// add needs the mutex of the results.
func (l *listener) add(text []byte) {
	l.backlog = append(l.backlog, text...)
	select {
	case l.ready <- struct{}{}:
	default:
	}
}

// relay gives a listener what another worker has collected for it, and reports whether it has room for more.
func (s *results) relay(l *listener, text []byte) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(text) > 0 {
		l.add(text)
	}
	return len(l.backlog) < mostBacklog
}

func (s *results) take(l *listener) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	text := l.backlog
	if l.dropped > 0 {
		text = appendEvent(append(text, "event: dropped\n"...), map[string]int{"results": l.dropped})
	}
	l.backlog, l.dropped = nil, 0
	return text
}
