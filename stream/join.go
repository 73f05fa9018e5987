package stream

import (
	"errors"
	"math"
	"slices"
)

// ErrUnmatched is the cause when the inputs of a join do not hold the same items.
var ErrUnmatched = errors.New("its inputs do not hold the same items")

// port holds the items that wait for their match, or their turn at a merge.
type port struct {
	items   Queue[Item]
	counted int
}

func (l *Lane) join(on int, item *Item) {
	p := &l.ports[on]
	enqueue(&p.items, item)
	if item.counts() {
		p.counted++
	}
	for p.items.Len() > 0 && l.allPortsHaveItems() {
		l.match()
	}
}

func (l *Lane) allPortsHaveItems() bool {
	for i := range l.ports {
		if l.ports[i].items.Len() == 0 {
			return false
		}
	}
	return true
}

// match consumes the fronts of all ports. Every unit keeps the order of a
// stream and leaves a gap for what it skips, so the fronts belong together.
func (l *Lane) match() {
	lead := l.ports[0].items.At(0)
	var (
		err      error
		ending   *Stream // the outermost stream that has ended on some port
		gaps     int
		spared   int   // of the gaps
		shortest int64 = math.MaxInt64
		aligned        = true
	)
	place, kind := lead.Lineage, lead.Kind
	marker := kind >= Start
	for i := range l.ports {
		front := l.ports[i].items.At(0)
		// A run of gaps has the stamp of its last, which may lie beyond this tuple.
		if lead.Kind == Gap && (front.Kind != Gap || front.Count < lead.Count) {
			lead = front
		}
		err = Merge(err, front.Err)
		if marker {
			aligned = aligned && front.Stream == place.Stream && front.Kind == kind
		} else {
			aligned = aligned && front.Lineage == place && front.Kind < Start
		}
		switch front.Kind {
		case Gap:
			if gaps, shortest = gaps+1, min(shortest, front.Count); slices.Contains(l.layout.Spare, i) {
				spared++
			}
		case End:
			if ending == nil || front.Stream.Depth < ending.Depth {
				ending = front.Stream
			}
		}
	}
	if !aligned {
		l.discardSurplus(place.Root(), ending)
		return
	}
	tuple := lead.Header
	switch tuple.Err = err; {
	case tuple.Kind == End:
		if err == nil {
			tuple.Err = l.broken
		}
		l.broken = nil
	case marker:
	case err != nil:
		tuple.Kind, tuple.Count = Failed, 1
	case gaps == len(l.ports):
		tuple.Count = shortest
	case gaps > spared && !l.layout.Merges:
		tuple.Kind, tuple.Count = Gap, 1
	}
	for i := range l.ports {
		buffer := l.ports[i].take(max(1, tuple.Count))
		if tuple.Kind == Data && spared > 0 && buffer.IsZero() {
			buffer = NewBuffer(nil)
		}
		if tuple.Kind == Data && !buffer.IsZero() {
			l.buffers.Push(buffer)
		} else {
			buffer.Release()
		}
	}
	l.add(&tuple)
}

// discardSurplus drops items that can have no match. That is expected when an
// arm has failed and ended a stream early; otherwise it becomes the stream's error.
func (l *Lane) discardSurplus(root, ending *Stream) {
	if l.broken == nil {
		l.broken = &Error{Node: l.layout.Node, Stream: root.Name, Err: ErrUnmatched}
	}
	for i := range l.ports {
		p := &l.ports[i]
		if front := p.items.At(0); front.Kind != End || front.Stream != ending {
			l.lost = Merge(l.lost, front.Err)
			p.take(front.Count).Release()
		}
	}
}

// Lost returns the errors of the items that have been discarded since it was last called.
func (l *Lane) Lost() (err error) {
	err, l.lost = l.lost, nil
	return err
}

// take removes the front item, or count gaps of a longer run.
func (p *port) take(count int64) Buffer {
	front := p.items.At(0)
	if front.Kind == Gap && front.Count > count {
		front.Index += count
		front.Count -= count
		return Buffer{}
	}
	if front.counts() {
		p.counted--
	}
	buffer := front.Buffer
	p.items.Drop()
	return buffer
}
