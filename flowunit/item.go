package flowunit

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/stream"
)

// Item is a checked handle on one matched set of inputs and the results that
// come of them. Using it after the call, unless it is held, fails the stream.
type Item struct {
	slot       *slot
	generation uint64
}

type slot struct {
	generation atomic.Uint64

	header  stream.Header
	inputs  []stream.Buffer
	results []result
	err     error // set by the unit
	skipped bool
	held    bool
	called  bool // false for what passes the unit by
}

type result struct {
	port   int
	stamp  stream.Stamp
	buffer stream.Buffer
}

var slots = sync.Pool{New: func() any { return new(slot) }}

// newSlot takes over the tuple's buffers.
func newSlot(tuple *stream.Tuple) *slot {
	s := slots.Get().(*slot)
	s.header, s.inputs = tuple.Header, append(s.inputs, tuple.Buffers...)
	tuple.Buffers = tuple.Buffers[:0]
	return s
}

func (s *slot) item() Item { return Item{s, s.generation.Load()} }

// reset forgets what the unit did.
func (s *slot) reset() {
	for _, r := range s.results {
		r.buffer.Release()
	}
	s.results, s.err, s.skipped, s.held = s.results[:0], nil, false, false
}

func (s *slot) free() {
	s.generation.Add(1)
	s.reset()
	for _, b := range s.inputs {
		b.Release()
	}
	s.header, s.inputs, s.called = stream.Header{}, s.inputs[:0], false
	slots.Put(s)
}

// owner finds the buffer that already owns value, so that it is released once.
func (s *slot) owner(value any) stream.Buffer {
	if _, ok := value.(device.Releaser); ok {
		for _, b := range s.inputs {
			if b.Payload() == value {
				return b
			}
		}
		for _, r := range s.results {
			if r.buffer.Payload() == value {
				return r.buffer
			}
		}
	}
	return stream.Buffer{}
}

func (i Item) checked() *slot {
	if i.slot == nil || i.slot.generation.Load() != i.generation {
		panic(stream.ErrReleased)
	}
	return i.slot
}

var errNoInput = errors.New("this item has no inputs: it is an error or the end of the stream")

func (i Item) input(port int) *stream.Buffer {
	s := i.checked()
	if port >= len(s.inputs) {
		panic(errNoInput)
	}
	return &s.inputs[port]
}

// Lineage is the item's stream and its place there.
func (i Item) Lineage() stream.Lineage { return i.checked().header.Lineage }

// Source is the source stream that the item comes from.
func (i Item) Source() *stream.Stream { return i.Lineage().Root() }

// Stamp is the item's frame number and time, which its results inherit.
func (i Item) Stamp() stream.Stamp { return i.checked().header.Stamp }

// SetStamp sets the frame number and time of the results that are put from now
// on. In an end hook, the last one set is also the stream's length.
func (i Item) SetStamp(frame int64, at time.Duration) {
	header := &i.checked().header
	header.Frame, header.Time = frame, at
}

// Err is the error that stands in the item's place, for a unit that
// [Spec.SeesErrors]. Such a unit returns it to pass it on, or nil to recover.
// In an end hook, it is why the stream ended early.
func (i Item) Err() error { return i.checked().header.Err }

// Skip gives no result for the item; a gap travels on in its place.
func (i Item) Skip() { i.checked().skipped = true }

// Fail fails this item alone, as returning the error from Process does.
func (i Item) Fail(err error) { i.checked().err = err }

// Hold lets a [Stream] unit finish the item in a later call of the same stream.
// The item and its inputs stay valid until [Item.Finish]; results leave in order.
func (i Item) Hold() { i.checked().held = true }

// Finish ends a held item, once it has its results, a skip or a failure.
func (i Item) Finish() { i.checked().held = false }
