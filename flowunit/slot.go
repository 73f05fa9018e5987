package flowunit

import (
	"context"
	"sync/atomic"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/stream"
)

// slot is what an [Item] is a handle on. It is recycled, and its generation tells old handles from the current one.
type slot struct {
	generation atomic.Uint64

	entry  *Entry
	place  int // of its stream among the devices
	header stream.Header
	inputs []stream.Buffer
	counts []int
	parts  []Item // of a collapse
	called bool   // false for what passes the unit by
	again  bool
	// current is set during the item's own call. If that may be tried again, originals keeps the inputs from being written to.
	current, retried bool
	originals        []stream.Buffer

	stopping <-chan struct{}

	// What the unit does:
	results []result
	written []any // payloads that it has made or may have changed
	events  []device.Event
	later   []Delayed
	whole   any
	err     error
	spoilt  bool // a device failed to write its results
	skipped bool
	held    bool
}

type result struct {
	port  int
	stamp stream.Stamp
	// Without a buffer, the result is an input, whose handle it takes over if it can.
	buffer stream.Buffer
	input  int
}

// newSlot takes over the tuple's buffers.
func (c *Call) newSlot(e *Entry, tuple *stream.Tuple) (s *slot) {
	if n := len(c.spare) - 1; n >= 0 {
		s, c.spare = c.spare[n], c.spare[:n]
	} else {
		s = new(slot)
	}
	s.entry, s.place, s.header, s.again = e, c.Place, tuple.Header, tuple.Again
	s.inputs = append(s.inputs, tuple.Buffers...)
	if tuple.Buffers = tuple.Buffers[:0]; len(tuple.Counts) > 0 {
		s.counts = append(s.counts, tuple.Counts...)
	}
	return s
}

// mostSpare bounds the slots that a call keeps for reuse.
const mostSpare = 2048

func (c *Call) free(s *slot) {
	s.generation.Add(1)
	s.reset()
	for _, b := range s.inputs {
		b.Release()
	}
	for _, part := range s.parts {
		c.free(part.slot)
	}
	s.inputs, s.counts, s.parts, s.called = s.inputs[:0], s.counts[:0], s.parts[:0], false
	if s.whole = nil; len(c.spare) < mostSpare {
		c.spare = append(c.spare, s)
	}
}

func (s *slot) item() Item { return Item{s, s.generation.Load()} }

// await waits until devices have written the results, and so have read the inputs. If one fails, so does the item.
func (s *slot) await() {
	for _, event := range s.events {
		if err := event.Wait(context.Background()); err != nil && s.err == nil {
			s.err, s.spoilt = err, true
		}
	}
	s.events = s.events[:0]
}

// reset forgets what the unit did.
func (s *slot) reset() {
	s.await()
	for i := range s.results {
		s.results[i].buffer.Release()
	}
	for i := range s.later {
		s.later[i].Release()
	}
	for i, original := range s.originals {
		s.inputs[i].Release()
		s.inputs[i] = original
	}
	s.originals, s.retried = s.originals[:0], false
	s.results, s.written, s.later = s.results[:0], s.written[:0], s.later[:0]
	s.err, s.skipped, s.held, s.spoilt = nil, false, false, false
}

func (s *slot) addResult(port int) *result {
	s.results = append(s.results, result{port: port, stamp: s.header.Stamp})
	return &s.results[len(s.results)-1]
}

// buffer returns a handle on a value that the unit gives.
func (s *slot) buffer(value any) stream.Buffer {
	buffer := stream.NewBuffer(value)
	if _, ok := value.(device.Viewed); ok && buffer.Sole() {
		s.written = append(s.written, value)
	}
	return buffer
}

// shareForwarded gives each result that is an input a handle of its own.
func (s *slot) shareForwarded() {
	for i := range s.results {
		if r := &s.results[i]; r.buffer.IsZero() {
			r.buffer = s.inputs[r.input].Share()
		}
	}
}

// seal makes the results ready to leave: each has its buffer, and no payload has a stale view.
func (s *slot) seal() {
	for _, payload := range s.written {
		if viewed, ok := payload.(device.Viewed); ok {
			viewed.DropViews()
		}
	}
	if len(s.results) != 1 {
		s.shareForwarded()
	} else if r := &s.results[0]; r.buffer.IsZero() {
		r.buffer, s.inputs[r.input] = s.inputs[r.input], stream.Buffer{}
	}
}
