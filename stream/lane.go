package stream

import "slices"

// Tuple is the inputs of one call for one item. [Data] has a buffer for each port.
type Tuple struct {
	Header
	Buffers []Buffer
	// Counts, which only [Slots] fill in, says how many of the buffers belong to each port.
	Counts []int
	// Again marks inputs that the unit itself asked to be called with.
	Again bool
}

// Release ends the tuple's handles.
func (t *Tuple) Release() {
	for _, b := range t.Buffers {
		b.Release()
	}
	t.Buffers = t.Buffers[:0]
}

// Extend adds an empty tuple to a batch, reusing its spare capacity, and points at it.
func Extend(batch *[]Tuple) *Tuple {
	n := len(*batch)
	if n == cap(*batch) {
		*batch = slices.Grow(*batch, 1)
	}
	*batch = (*batch)[:n+1]
	tuple := &(*batch)[n]
	tuple.Buffers, tuple.Counts, tuple.Again = tuple.Buffers[:0], tuple.Counts[:0], false
	return tuple
}

// Input is one source stream's part of the queues at a node's ports: a [Lane] or [Slots].
// It is not safe for concurrent use.
type Input interface {
	// Push takes ownership of an item that arrives on a port.
	Push(port int, item *Item)
	// Next says what Take would give first, if anything, and how deep its stream lies.
	Next() (kind Kind, depth int, ok bool)
	// Take appends tuples to batch, in order, until it has most items, and returns how many it took.
	Take(batch *[]Tuple, most int) int
	// Load returns the buffers on a port that count against its edge's limit, and
	// those that wait for something other than their consumer.
	Load(port int) (waiting, held int)
}

// Layout is how a node's ports fit together.
type Layout struct {
	Node  string
	Ports int
	// Depth is that of the streams whose items the node works on.
	Depth int
	// Merges makes the ports branches of one condition, whose items take turns.
	Merges bool
	// Spare lists the ports whose gaps do not become the tuple's: it has a nil payload there.
	Spare []int
	// Gathers holds each sub-stream back until it is whole, and counts it as one item.
	Gathers bool
	// Stateful has each end come first in its batch, since what went before may put it off.
	Stateful bool
}

// Lane is the [Input] that matches items by their lineage.
type Lane struct {
	layout  *Layout
	matched Queue[Header]
	buffers Queue[Buffer] // those of matched's Data
	waiting int

	// The last open of matched belong to a sub-stream that is not yet whole; gathered of them count.
	open, gathered int

	ports  []port // if there are several
	broken error
	lost   error
}

// NewLane returns an empty lane.
func NewLane(layout *Layout) Lane {
	l := Lane{layout: layout}
	if layout.Ports > 1 {
		l.ports = make([]port, layout.Ports)
	}
	return l
}

// Load implements [Input].
func (l *Lane) Load(port int) (waiting, held int) {
	if l.ports == nil {
		return l.waiting, l.gathered
	}
	return l.waiting, l.gathered + l.ports[port].counted
}

// Next implements [Input].
func (l *Lane) Next() (kind Kind, depth int, ok bool) {
	if l.matched.Len() == l.open {
		return 0, 0, false
	}
	front := l.matched.At(0)
	return front.Kind, front.Stream.Depth, true
}

// Push implements [Input].
func (l *Lane) Push(port int, item *Item) {
	if l.ports != nil {
		l.join(port, item)
		return
	}
	if item.Kind == Data {
		l.buffers.Push(item.Buffer)
	}
	l.add(&item.Header)
}

func (l *Lane) add(h *Header) {
	if n := l.matched.Len(); h.Kind == Gap && n > 0 && l.matched.At(n-1).absorb(h) {
		return
	}
	*l.matched.Append() = *h
	if l.layout.Gathers && h.Kind != End && h.Stream.Depth == l.layout.Depth {
		if l.open++; h.counts() {
			l.gathered++
		}
		return
	}
	l.waiting, l.open, l.gathered = l.waiting+l.gathered, 0, 0
	if h.counts() {
		l.waiting++
	}
}

// isItem reports whether a tuple takes a place in a batch.
func (l *Lane) isItem(h *Header) bool {
	if l.layout.Gathers && h.Stream.Depth == l.layout.Depth {
		return h.Kind == Start
	}
	return h.Kind == Data || h.Kind == Failed
}

// Take implements [Input].
func (l *Lane) Take(batch *[]Tuple, most int) int {
	taken, buffers := 0, max(1, len(l.ports))
	if l.layout.Merges {
		buffers = 1
	}
	for first := true; l.matched.Len() > l.open; first = false {
		front := l.matched.At(0)
		if l.isItem(front) {
			if taken == most {
				break
			}
			taken++
		} else if front.Kind == End && l.layout.Stateful && !first {
			break
		}
		if front.counts() {
			l.waiting--
		}
		tuple := Extend(batch)
		tuple.Header = *front
		l.matched.Drop()
		for i := 0; i < buffers && tuple.Kind == Data; i++ {
			tuple.Buffers = append(tuple.Buffers, l.buffers.Pop())
		}
	}
	return taken
}
