// Package stream is what travels along a graph's edges, and the matcher that
// prepares it for a node.
//
// A queue carries [Item]s of many [Stream]s: data, and in their places among
// it gaps, errors, starts and ends. The matcher takes four steps. A node has a
// [Lane] for each source stream (split); [Lane.Push] pairs the items of its
// ports into [Tuple]s (match); [Lane.Take] hands over a run of them (batch);
// and [Buffer.MoveTo] puts each payload on the right device (move). A node
// with a [Condition] counts its items in [Slots] instead of matching them.
package stream

import (
	"fmt"
	"time"
)

// Stream is an ordered run of items: a file, a camera, or the parts of one item of another stream.
type Stream struct {
	// Name is unique among the source streams of a run.
	Name string
	// Meta is the source's description, complete before any other unit sees the stream.
	Meta any
	// Live marks a stream that cannot wait, such as a camera's. Edges that ask
	// for it drop its items, and it starts again if it fails.
	Live bool
	// Options has the stream's own values of per-stream options, by node and option.
	Options map[string]map[string]string

	// Parent is the item that a sub-stream stands for. It is zero for a source stream.
	Parent Lineage
	// Whole is what the expand says of that item, for the collapse.
	Whole any
	// Depth is the number of streams that this one lies within.
	Depth int
}

// Label is what metrics call the stream: a camera's name, and for all others that of their source node.
func (s *Stream) Label(source string) string {
	if s.Live {
		return s.Name
	}
	return source
}

// At returns the stream of a depth that s lies within, or s if it is no deeper.
func (s *Stream) At(depth int) *Stream {
	for s.Depth > depth {
		s = s.Parent.Stream
	}
	return s
}

// Within reports whether s is outer or lies within it. Nothing lies within nil.
func (s *Stream) Within(outer *Stream) bool { return outer != nil && s.At(outer.Depth) == outer }

// Lineage is an item's place: an index in a stream, which may have a place in another.
type Lineage struct {
	Stream *Stream
	Index  int64
}

// Root returns the source stream at the top of the path.
func (l Lineage) Root() *Stream { return l.Stream.At(0) }

// Expand returns a new sub-stream of the item. It has its source's name and metadata.
func (l Lineage) Expand(whole any) *Stream {
	sub := *l.Stream
	sub.Parent, sub.Whole, sub.Depth = l, whole, sub.Depth+1
	return &sub
}

// String gives the path, such as door.mp4/12/3 for the fourth part of item 12.
func (l Lineage) String() string {
	if parent := l.Stream.Parent; parent.Stream != nil {
		return fmt.Sprintf("%s/%d", parent, l.Index)
	}
	return fmt.Sprintf("%s/%d", l.Stream.Name, l.Index)
}

// Stamp is what a result inherits from its input. On an end, it is the stream's length.
type Stamp struct {
	// Frame counts the source's frames from 0, skipped ones included.
	Frame int64
	// Time is measured from the first frame.
	Time time.Duration
	// Arrival is when the source gave the item, on the engine's clock.
	Arrival time.Duration
	// Part is the place that the innermost expand gave the item in its sub-stream.
	Part int
}

// Kind says what an item is.
type Kind uint8

// The kinds of item.
const (
	Data   Kind = iota
	Gap         // Count items were skipped
	Failed      // an error in an item's place
	Start
	End // with Err if the stream did not run to its end
)

// Header is all of an item but its payload.
type Header struct {
	Kind Kind
	Lineage
	Stamp
	// Count is the length of a run of gaps.
	Count int64
	Err   error
}

// counts reports whether the item counts against an edge's limit.
func (h *Header) counts() bool {
	return h.Kind == Data || h.Kind == Failed || h.Kind == End && h.Stream.Depth > 0
}

// absorb extends a run of gaps by next, if that is what both are.
func (h *Header) absorb(next *Header) bool {
	if h.Kind != Gap || next.Kind != Gap || h.Stream != next.Stream || h.Index+h.Count != next.Index {
		return false
	}
	h.Count += next.Count
	h.Stamp = next.Stamp
	return true
}

// Item is one place in an edge's queue. Only [Data] has a buffer.
type Item struct {
	Header
	Buffer Buffer
}

// Share returns the item with a handle of its own.
func (i *Item) Share() Item {
	if i.Buffer.IsZero() {
		return *i
	}
	return Item{i.Header, i.Buffer.Share()}
}

// enqueue adds an item to a queue, as part of the last if both are gaps.
func enqueue(q *Queue[Item], item *Item) {
	if n := q.Len(); n == 0 || !q.At(n-1).absorb(&item.Header) {
		*q.Append() = *item
	}
}
