package wall

import (
	"cmp"
	"encoding/json"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"
)

const (
	// recent is the number of the service's events that are kept, and longestMessage the bytes of each.
	recent, longestMessage = 200, 1000
	// recentOfRules is the number of the rules' events that are kept besides.
	recentOfRules = 1000
)

// Event is something that happened to the service or one of its cameras, or that a rule saw. It survives JSON.
type Event struct {
	// Time is that of [Wall.Publish] unless it is set.
	Time time.Time `json:"time"`
	// Kind is added, changed, removed, up, down, error or reloaded, or that of a rule's event.
	Kind    string `json:"kind"`
	Source  string `json:"source,omitempty"`
	Message string `json:"message,omitempty"`
	// Worker names the process of a fleet that it happened in, which has its files. Publish sets it.
	Worker string `json:"worker,omitempty"`
	// Line is a rule's event as every sink writes it, and empty for the service's own.
	Line json.RawMessage `json:"event,omitempty"`
}

// record is an event as it is sent.
type record struct {
	ID int64 `json:"id"`
	Event
	kept kept
}

// kept is what the wall needs of a rule event's line.
type kept struct{ ID, Snapshot, Clip string }

// journal keeps recent events, for any number of readers.
type journal struct {
	mu sync.Mutex
	// The two kinds are kept apart, so that a busy line cannot push out the news that a camera is down.
	ofService, ofRules []record
	byID               map[string]record
	lastID             int64
	added              bell
	closed             bool
}

func newJournal() *journal {
	return &journal{lastID: firstID(), byID: map[string]record{}}
}

// Publish tells viewers of an event, and never blocks. It ignores a rule's event whose id it still has.
func (w *Wall) Publish(event Event) {
	if event.Time.IsZero() {
		event.Time = time.Now()
	}
	if len(event.Message) > longestMessage {
		event.Message = strings.ToValidUTF8(event.Message[:longestMessage], "") + "…"
	}
	if w.peers != nil {
		event.Worker = w.peers.name
	}
	if r, added := w.journal.add(record{ID: firstID(), Event: event}, false); added && w.history != nil {
		w.history.keep(r)
	}
}

// add puts a record last, with the next id unless its own is higher. An old one, from before anyone looked, goes in the place of its id.
func (j *journal) add(r record, old bool) (record, bool) {
	if len(r.Line) > 0 && json.Unmarshal(r.Line, &r.kept) != nil {
		r.Kind, r.Message, r.Line = "error", "a rule's event could not be read", nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if _, known := j.byID[r.kept.ID]; known || j.closed {
		return r, false
	}
	if !old {
		r.ID = max(r.ID, j.lastID+1)
	}
	list, most := &j.ofService, recent
	if len(r.Line) > 0 {
		list, most = &j.ofRules, recentOfRules
	}
	j.lastID, *list = max(j.lastID, r.ID), slices.Insert(*list, firstAfter(*list, r.ID), r)
	if r.kept.ID != "" {
		j.byID[r.kept.ID] = r
	}
	if len(*list) > most {
		delete(j.byID, (*list)[0].kept.ID)
		*list = (*list)[1:]
	}
	j.added.ring()
	return r, true
}

func firstAfter(list []record, id int64) int {
	return sort.Search(len(list), func(i int) bool { return list[i].ID > id })
}

// since returns the events after an id, and a channel that is closed when there are more.
func (j *journal) since(id int64) ([]record, <-chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if id > j.lastID { // it is from before a restart, and the clock has been put back
		id = 0
	}
	records := slices.Concat(j.ofService[firstAfter(j.ofService, id):], j.ofRules[firstAfter(j.ofRules, id):])
	slices.SortFunc(records, func(a, b record) int { return cmp.Compare(a.ID, b.ID) })
	return records, j.added.wait()
}

// find returns a rule's event by the id in its line.
func (j *journal) find(id string) (record, bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	r, ok := j.byID[id]
	return r, ok
}

func (j *journal) close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.closed = true
}
