package wall

import (
	"slices"
	"sort"
	"strings"
	"sync"
	"time"
	"unicode"
)

const (
	// recent is the number of events that are kept, and longestMessage the bytes of each.
	recent, longestMessage = 200, 1000
	// An error that repeats is told again after firstLull, and then ever less often.
	firstLull, longestLull = 5 * time.Second, 5 * time.Minute
	// mostRepeats is the different errors that are summed apart; any more are summed together.
	mostRepeats = 64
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
	// Count is the number of errors that it stands for, if that is more than one.
	Count int `json:"count,omitempty"`
}

// journal keeps recent events, for any number of readers.
type journal struct {
	mu      sync.Mutex
	records []record
	lastID  int64
	added   bell
	repeats map[repeatKey]*repeat
	lull    time.Duration
	closed  bool
}

type repeatKey struct{ source, gist string }

// repeat is the errors that have been held back since one like them was told.
type repeat struct {
	latest Event
	count  int
	lull   time.Duration
	timer  *time.Timer
}

func newJournal() *journal {
	return &journal{lastID: firstID(), repeats: map[repeatKey]*repeat{}, lull: firstLull}
}

// Publish tells viewers of an event, and never blocks. Errors that differ only in their numbers are summed.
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
	if !j.closed && (event.Kind != "error" || !j.holdBack(event)) {
		j.add(record{Event: event})
	}
}

func (j *journal) add(r record) {
	j.lastID++
	r.ID = j.lastID
	j.records = append(j.records[max(0, len(j.records)+1-recent):], r)
	j.added.ring()
}

func (j *journal) holdBack(event Event) bool {
	key := repeatKey{event.Source, strings.Join(strings.FieldsFunc(event.Message, unicode.IsDigit), "")}
	if j.repeats[key] == nil && len(j.repeats) >= mostRepeats {
		key = repeatKey{}
	}
	if r := j.repeats[key]; r != nil {
		r.latest = event
		r.count++
		return true
	}
	j.repeats[key] = &repeat{lull: j.lull, timer: time.AfterFunc(j.lull, func() { j.sum(key) })}
	return false
}

func (j *journal) sum(key repeatKey) {
	j.mu.Lock()
	defer j.mu.Unlock()
	r := j.repeats[key]
	if j.closed || r.count == 0 {
		delete(j.repeats, key)
		return
	}
	summed := record{Event: r.latest}
	if r.count > 1 {
		summed.Count = r.count
	}
	j.add(summed)
	r.count, r.lull = 0, min(2*r.lull, longestLull)
	r.timer.Reset(r.lull)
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
	for _, r := range j.repeats {
		r.timer.Stop()
	}
}
