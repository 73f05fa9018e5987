package flowunit

import (
	"errors"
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

func (i Item) checked() *slot {
	if i.slot == nil || i.slot.generation.Load() != i.generation {
		panic(stream.ErrReleased)
	}
	return i.slot
}

// Node is the node that the item has come to, as [Opener] gets it.
func (i Item) Node() *Node { return i.checked().entry.node }

// Device is where the item is worked on, and where to allocate its results. All of a batch have the same.
func (i Item) Device() device.Device {
	s := i.checked()
	return pick(s.entry.node.Devices, s.place)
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

// Age is the time since the item's frame came to its source.
func (i Item) Age() time.Duration {
	s := i.checked()
	return s.entry.node.Now() - s.header.Arrival
}

// Arrived is when that was, by the wall clock.
func (i Item) Arrived() time.Time { return time.Now().Add(-i.Age()) }

// SetAge, in a source, says how long the results that are put from now on have already waited.
func (i Item) SetAge(age time.Duration) { i.checked().header.Arrival = -age }

// Stopping, in a source that [Tuning.Waits], is closed once the item's stream is to read no further.
// A call that is waiting for input then returns nil.
func (i Item) Stopping() <-chan struct{} { return i.checked().stopping }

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

// SetWhole, in an [Expand], describes the item for its collapse. The value
// outlives the call, so it must not be a frame or anything else that is released.
func (i Item) SetWhole(value any) { i.checked().whole = value }

// Whole, in a [Collapse], is what the expand said of the item. [stream.Stamp.Part] says which part is which.
func (i Item) Whole() any { return i.checked().whole }

// Later is a call that has been rescheduled. [In.Set] changes its inputs, until the present call returns.
type Later struct {
	item  Item
	index int
}

// Reschedule has a source, stream or free stream unit called again after a
// delay, with the same inputs. The stream does not end before that, unless the
// graph is closed; a source is not called in the meantime. In that call a
// [Stream] unit owes nothing, and may finish the items that it holds.
func (i Item) Reschedule(delay time.Duration) Later {
	s := i.checked()
	if !s.current {
		panic(errors.New("only a source, stream or free stream unit can reschedule, and only the item that its Process is called with"))
	}
	again := stream.Tuple{Header: s.header, Counts: append([]int(nil), s.counts...), Again: true}
	again.Kind, again.Err = stream.Data, nil
	for _, b := range s.inputs {
		again.Buffers = append(again.Buffers, b.Share())
	}
	s.later = append(s.later, Delayed{delay, again})
	return Later{i, len(s.later) - 1}
}

// Rescheduled reports whether this call comes of [Item.Reschedule] rather than of new input.
func (i Item) Rescheduled() bool { return i.checked().again }
