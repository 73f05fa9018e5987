package stream

import (
	"errors"
	"slices"
)

// ErrUnmatched is the cause when the inputs of a join do not hold the same items.
var ErrUnmatched = errors.New("its inputs do not hold the same items")

// Tuple is the items of one lineage on all of a node's ports. [Data] has a buffer for each port.
type Tuple struct {
	Header
	Buffers []Buffer
}

// Release ends the tuple's handles.
func (t *Tuple) Release() {
	for _, b := range t.Buffers {
		b.Release()
	}
	t.Buffers = t.Buffers[:0]
}

// Lane is one source stream's part of the queues at a node's ports.
// It is not safe for concurrent use.
type Lane struct {
	node  string
	ports []port // items that wait for their match

	matched Queue[Header]
	buffers Queue[Buffer] // those of matched, one a port for each Data
	waiting int
	broken  error
}

type port struct {
	items   Queue[Item]
	counted int
}

// NewLane returns an empty lane of the named node.
func NewLane(node string, ports int) Lane { return Lane{node: node, ports: make([]port, ports)} }

// Len is the number of tuples, of any kind, that can be taken.
func (l *Lane) Len() int { return l.matched.Len() }

// Waiting is the number of tuples that count against the limits of the node's edges.
func (l *Lane) Waiting() int { return l.waiting }

// Unmatched is the number of buffers on a port that wait for their match.
func (l *Lane) Unmatched(port int) int { return l.ports[port].counted }

// Push takes ownership of an item that arrives on a port, and matches what it can.
func (l *Lane) Push(port int, item Item) {
	if len(l.ports) == 1 {
		if item.Kind == Data {
			l.buffers.Push(item.Buffer)
		}
		l.add(item.Header)
		return
	}
	p := &l.ports[port]
	if n := p.items.Len(); n == 0 || !p.items.At(n-1).absorb(&item.Header) {
		p.items.Push(item)
	}
	if item.counts() {
		p.counted++
	}
	for !slices.ContainsFunc(l.ports, isEmpty) {
		l.match()
	}
}

func isEmpty(p port) bool { return p.items.Len() == 0 }

func (l *Lane) add(h Header) {
	if n := l.matched.Len(); n > 0 && l.matched.At(n-1).absorb(&h) {
		return
	}
	l.matched.Push(h)
	if h.counts() {
		l.waiting++
	}
}

// match consumes the fronts of all ports. Every unit keeps the order of a
// stream and leaves a gap for what it skips, so the fronts belong together.
func (l *Lane) match() {
	tuple := l.ports[0].items.At(0).Header
	tuple.Err = nil
	ends, gaps, aligned := 0, 0, true
	shortest := l.ports[0].items.At(0)
	for i := range l.ports {
		front := l.ports[i].items.At(0)
		// A run of gaps has the stamp of its last, which may lie beyond this tuple.
		if shortest.Kind == Gap && (front.Kind != Gap || front.Count < shortest.Count) {
			shortest, tuple.Stamp = front, front.Stamp
		}
		tuple.Err = Merge(tuple.Err, front.Err)
		aligned = aligned && front.Lineage == tuple.Lineage
		switch front.Kind {
		case End:
			ends++
		case Gap:
			gaps++
			tuple.Count = min(tuple.Count, front.Count)
		}
	}
	switch {
	case ends == len(l.ports):
		if tuple.Err == nil {
			tuple.Err = l.broken
		}
		l.broken = nil
	case ends > 0 || !aligned:
		l.discardSurplus(tuple.Root())
		return
	case tuple.Err != nil:
		tuple.Kind, tuple.Count = Failed, 1
	case gaps == len(l.ports):
	case gaps > 0:
		tuple.Kind, tuple.Count = Gap, 1
	}
	for i := range l.ports {
		if buffer := l.ports[i].take(tuple.Count); tuple.Kind == Data {
			l.buffers.Push(buffer)
		} else {
			buffer.Release()
		}
	}
	l.add(tuple)
}

// discardSurplus drops items that can have no match. That is expected when an
// arm has failed and ended early; otherwise it becomes the stream's error.
func (l *Lane) discardSurplus(root *Stream) {
	if l.broken == nil {
		l.broken = &Error{Node: l.node, Stream: root.Name, Err: ErrUnmatched}
	}
	for i := range l.ports {
		if front := l.ports[i].items.At(0); front.Kind != End {
			l.ports[i].take(front.Count).Release()
		}
	}
}

// take removes the front item, or count gaps of a longer run.
func (p *port) take(count int64) Buffer {
	if front := p.items.At(0); front.Kind == Gap && front.Count > count {
		front.Index += count
		front.Count -= count
		return Buffer{}
	}
	item := p.items.Pop()
	if item.counts() {
		p.counted--
	}
	return item.Buffer
}

// Take appends tuples to batch, in order, until it has taken most that count
// (data and errors), and returns how many did. It reuses batch's spare capacity.
func (l *Lane) Take(batch []Tuple, most int) ([]Tuple, int) {
	taken := 0
	for l.matched.Len() > 0 && (taken < most || !l.matched.At(0).counts()) {
		batch = slices.Grow(batch, 1)[:len(batch)+1]
		tuple := &batch[len(batch)-1]
		tuple.Header, tuple.Buffers = l.matched.Pop(), tuple.Buffers[:0]
		if tuple.counts() {
			taken++
		}
		if tuple.Kind == Data {
			for range l.ports {
				tuple.Buffers = append(tuple.Buffers, l.buffers.Pop())
			}
		}
	}
	l.waiting -= taken
	return batch, taken
}
