// Package trace writes an engine's calls as a Chrome trace, which Perfetto opens.
//
// The process "work" has a track for each worker and pinned thread, with a slice
// for each call and one before it for any copy of its inputs. The process
// "queues" has tracks for each node, with the time from when a call could have
// begun until it did. Slices on one track never overlap.
package trace

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/frameloom/frameloom/internal/patherr"
	"github.com/frameloom/frameloom/scheduler"
)

const (
	// Limit is the size at which a trace stops, well within what a browser can load.
	Limit = 256 << 20
	// Mark is in the first line of every trace.
	Mark = `"name":"Frameloom: work"`

	work, queues = 1, 2 // the processes

	header = `{"displayTimeUnit":"ms","traceEvents":[{"ph":"M","pid":1,"name":"process_name","args":{` + Mark + "}},\n" +
		`{"ph":"M","pid":2,"name":"process_name","args":{"name":"Frameloom: queues"}}`
	footer = "\n]}\n"

	flushSize, flushDelay = 64 << 10, time.Second
	// tick is a fraction of a microsecond that is exact in binary, so that no reader rounds neighbours into each other.
	tick = 125 * time.Nanosecond
)

// Writer streams a trace to a file, which it creates with its first write.
// Each write ends the document, so the file is valid however the process ends.
type Writer struct {
	path  string
	limit int64
	log   *slog.Logger

	mu      sync.Mutex
	file    *os.File
	size    int64 // on disk, without the footer
	pending []byte
	timer   *time.Timer
	groups  map[group][]track
	tracks  int
	stopped bool
	err     error
}

// group is the tracks of one name: as many as its slices need, not to overlap.
type group struct {
	process int
	name    string
}

type track struct {
	id  int
	end time.Duration
}

// New returns a writer that stops, with one warning, before its file would pass limit bytes.
func New(path string, limit int64, log *slog.Logger) *Writer {
	return &Writer{path: path, limit: limit, log: log, pending: []byte(header), groups: map[group][]track{}}
}

// Add records a call. It is a [scheduler.Options.Trace].
func (w *Writer) Add(span scheduler.Span) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopped {
		return
	}
	before := len(w.pending)
	ready, start, end := span.Ready.Truncate(tick), span.Start.Truncate(tick), span.End.Truncate(tick)
	copied := min(end, start+span.Copying.Truncate(tick))
	if ready < start {
		w.slice(&span, "wait", queues, w.track(group{queues, span.Node}, ready, start), ready, start)
	}
	thread := span.Thread
	if thread == "" {
		thread = "off the workers: " + span.Node
	}
	id := w.track(group{work, thread}, start, end)
	if start < copied {
		w.slice(&span, "copy", work, id, start, copied)
	}
	w.slice(&span, "work", work, id, copied, end)

	switch {
	case w.size+int64(len(w.pending)+len(footer)) > w.limit:
		w.pending, w.stopped = w.pending[:before], true
		w.flush()
		w.log.Warn(fmt.Sprintf("the trace %s has reached its limit of %g MiB, and stops here", w.path, float64(w.limit)/(1<<20)))
	case len(w.pending) >= flushSize:
		w.flush()
	case w.timer == nil:
		w.timer = time.AfterFunc(flushDelay, w.flushLate)
	}
}

// track returns the one of a group that was last free before start, or else a new one.
func (w *Writer) track(g group, start, end time.Duration) int {
	var best *track
	tracks := w.groups[g]
	for i := range tracks {
		if t := &tracks[i]; t.end <= start && (best == nil || t.end > best.end) {
			best = t
		}
	}
	if best != nil {
		best.end = end
		return best.id
	}
	w.tracks++
	id := queues + w.tracks // a thread with its process's number would be taken for the main one
	w.groups[g] = append(tracks, track{id, end})
	w.pending = fmt.Appendf(w.pending, ",\n"+`{"ph":"M","pid":%d,"tid":%d,"name":"thread_name","args":{"name":%s}}`, g.process, id, appendText(nil, "", g.name))
	return id
}

var prefixes = map[string]string{"wait": "wait for ", "copy": "copy for "}

func (w *Writer) slice(span *scheduler.Span, category string, process, id int, start, end time.Duration) {
	b := append(append(w.pending, ",\n"+`{"ph":"X","cat":"`...), category...)
	b = appendText(append(b, `","name":`...), prefixes[category], span.Node)
	b = strconv.AppendInt(append(b, `,"pid":`...), int64(process), 10)
	b = strconv.AppendInt(append(b, `,"tid":`...), int64(id), 10)
	b = appendMicroseconds(append(b, `,"ts":`...), start)
	b = appendMicroseconds(append(b, `,"dur":`...), end-start)
	b = strconv.AppendInt(append(b, `,"args":{"items":`...), int64(span.Items), 10)
	if span.First.Stream != nil {
		b = appendText(append(b, `,"source":`...), "", span.First.Root().Name)
	}
	if span.Items > 0 {
		b = strconv.AppendInt(append(b, `,"frame":`...), span.Frame, 10)
	}
	b = append(b, "}}"...)
	w.pending = b
}

func appendMicroseconds(b []byte, d time.Duration) []byte {
	b = strconv.AppendInt(b, d.Microseconds(), 10)
	ns := d % time.Microsecond
	return append(b, '.', '0'+byte(ns/100), '0'+byte(ns/10%10), '0'+byte(ns%10))
}

// appendText appends a JSON string, without allocating for plain ones.
func appendText(b []byte, prefix, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted, _ := json.Marshal(prefix + text) // a string always can be
			return append(b, quoted...)
		}
	}
	return append(append(append(append(b, '"'), prefix...), text...), '"')
}

// flushLate writes what a graph that has fallen idle has left.
func (w *Writer) flushLate() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer = nil; !w.stopped {
		w.flush()
	}
}

func (w *Writer) flush() {
	var err error
	if w.file == nil {
		w.file, err = os.Create(w.path)
	}
	if err == nil {
		_, err = w.file.WriteAt(append(w.pending, footer...), w.size)
	}
	if err == nil {
		w.size, w.pending = w.size+int64(len(w.pending)), w.pending[:0]
		return
	}
	w.stopped, w.err = true, err
	if w.size > 0 && w.file.Truncate(w.size) == nil { // on a full disk, what was written before stays valid
		_, _ = w.file.WriteAt([]byte(footer), w.size)
	}
}

// Close writes the rest, and returns the first error of writing.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer != nil {
		w.timer.Stop()
	}
	if !w.stopped {
		w.flush()
	}
	w.stopped = true
	if w.file != nil {
		if err := w.file.Close(); w.err == nil {
			w.err = err
		}
	}
	if w.err != nil {
		return fmt.Errorf("cannot write the trace %s: %w", w.path, patherr.Cause(w.err))
	}
	return nil
}
