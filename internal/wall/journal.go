package wall

import (
	"slices"
	"sort"
	"strings"
	"sync"
	"time"
)

const (
	// recent is the number of events that are kept, and longestMessage the bytes of each.
	recent, longestMessage = 200, 1000
)

// Event is something that happened to the service or one of its cameras.
type Event struct {
	// Time is that of [Wall.Publish] unless it is set.
	Time time.Time `json:"time"`
	// Kind is added, changed, removed, up, down, error or reloaded.
	Kind    string `json:"kind"`
	Source  string `json:"source,omitempty"`
	Message string `json:"message,omitempty"`
}

// record is an event as it is sent.
type record struct {
	ID int64 `json:"id"`
	Event
}

// journal keeps recent events, for any number of readers.
type journal struct {
	mu      sync.Mutex
	records []record
	lastID  int64
	added   bell
	closed  bool
}

func newJournal() *journal {
	return &journal{lastID: firstID()}
}

// Publish tells viewers of an event, and never blocks.
func (w *Wall) Publish(event Event) {
	if event.Time.IsZero() {
		event.Time = time.Now()
	}
	if len(event.Message) > longestMessage {
		event.Message = strings.ToValidUTF8(event.Message[:longestMessage], "") + "…"
	}
	j := w.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.closed {
		j.add(record{Event: event})
	}
}

func (j *journal) add(r record) {
	j.lastID++
	r.ID = j.lastID
	j.records = append(j.records[max(0, len(j.records)+1-recent):], r)
	j.added.ring()
}

// since returns the events after an id, and a channel that is closed when there are more.
func (j *journal) since(id int64) ([]record, <-chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if id > j.lastID { // it is from before a restart, and the clock has been put back
		id = 0
	}
	first := sort.Search(len(j.records), func(i int) bool { return j.records[i].ID > id })
	return slices.Clone(j.records[first:]), j.added.wait()
}

func (j *journal) close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.closed = true
}
