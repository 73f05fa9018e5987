// Package stream is what travels along a graph's edges, and the matcher that
// prepares it for a node.
//
// A queue carries [Item]s of many [Stream]s: data, and in their places among
// it gaps, errors, starts and ends. The matcher takes four steps. A node has a
// [Lane] for each source stream (split); [Lane.Push] pairs the items of its
// ports into [Tuple]s (match); [Lane.Take] hands over a run of them (batch);
// and [Buffer.MoveTo] puts each payload on the right device (move).
package stream

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

// Stream is an ordered run of items: a file, a camera, or the parts of one item of another stream.
type Stream struct {
	// Name is unique among the source streams of a run.
	Name string
	// Meta is the source's description, complete before any other unit sees the stream.
	Meta any
	// Parent is the item that a sub-stream stands for. It is zero for a source stream.
	Parent Lineage
}

// Lineage is an item's place: an index in a stream, which may have a place in another.
type Lineage struct {
	Stream *Stream
	Index  int64
}

// Root returns the source stream at the top of the path.
func (l Lineage) Root() *Stream {
	s := l.Stream
	for s.Parent.Stream != nil {
		s = s.Parent.Stream
	}
	return s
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
	Arrival time.Time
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
func (h *Header) counts() bool { return h.Kind == Data || h.Kind == Failed }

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

// Error is the failure of an item or a stream at a node.
type Error struct {
	Node   string
	Stream string
	Err    error

	reported atomic.Bool
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %v (node %s)", e.Stream, e.Err, e.Node) }
func (e *Error) Unwrap() error { return e.Err }

// Merge makes one error of two that meet at a join. Either may be nil.
func Merge(a, b error) error {
	switch {
	case a == nil:
		return b
	case b == nil || errors.Is(a, b):
		return a
	}
	// Part by part, or a series of joins would repeat an error exponentially often.
	if joined, ok := b.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			a = Merge(a, part)
		}
		return a
	}
	return errors.Join(a, b)
}

// Report calls report for each [Error] in err that has not been reported
// before, so that one which reaches several sinks is told once.
func Report(err error, report func(*Error)) {
	switch err := err.(type) { //nolint:errorlint // this walks the tree that Merge built
	case *Error:
		if !err.reported.Swap(true) {
			report(err)
		}
	case interface{ Unwrap() []error }:
		for _, part := range err.Unwrap() {
			Report(part, report)
		}
	}
}
