package scheduler

import (
	"time"

	"github.com/frameloom/frameloom/stream"
)

// An edge "abroad" leads from one source's entry point to a slot of another's.
// Every open stream of that other source sees its items. They are also kept for
// listed streams that have not begun, and while no stream is open at all.

func (ed *edge) hasRoomAbroad(from *stream.Stream) bool {
	if ed.kept.Len() >= Ceiling+ed.limit {
		return false
	}
	// The quickest stream sets the pace, so that a silent camera keeps nothing from the others.
	readers, room := 0, ed.dropsFor(from)
	for f := range ed.to.source.flows {
		if l := &f.lanes[ed.to.index]; !l.ended {
			waiting, _ := l.in.Load(ed.port)
			if readers++; waiting >= Ceiling+ed.limit && !f.stream.Live {
				return false
			}
			room = room || waiting < ed.limit || l.slots.CountFrom(ed.port, from) < ed.limit
		}
	}
	return room || readers == 0 && ed.kept.Len() < ed.limit
}

func (ed *edge) sendAbroad(item *stream.Item, from *flow) {
	s, read := ed.to.source, false
	for f := range s.flows {
		if l := &f.lanes[ed.to.index]; !l.ended {
			l.receive(ed, new(item.Share()), from)
			read = true
		}
	}
	if s.pending.Len() > 0 || !read && s.mayGrow() {
		if ed.kept.Push(item.Share()); ed.dropsFor(from.stream) && ed.kept.Len() > ed.limit {
			from.dropped(ed.kept.Pop())
		}
	}
}

// catchUp gives a new stream what has been kept for it.
func (f *flow) catchUp() {
	for _, ed := range f.source.imports {
		slots := f.lanes[ed.to.index].slots
		for i := range ed.kept.Len() {
			slots.Push(ed.port, new(ed.kept.At(i).Share()))
		}
		if ed.dry {
			slots.Dry(ed.port)
		}
	}
}

// tendBorders follows a change in the source's streams on the edges to and from other sources.
func (s *source) tendBorders(now time.Duration) {
	for _, ed := range s.imports {
		for ed.kept.Len() > 0 && (s.pending.Len() == 0 && len(s.flows) > 0 || !s.mayGrow()) {
			ed.kept.Pop().Buffer.Release()
		}
		ed.from.considerAll(now)
	}
	if !s.exhausted() {
		return
	}
	for _, ed := range s.exports {
		if ed.dry {
			continue
		}
		ed.dry = true
		for f := range ed.to.source.flows {
			f.lanes[ed.to.index].slots.Dry(ed.port)
		}
		ed.to.considerAll(now)
		for f := range ed.to.source.flows { // one that waited for this edge may now be stuck
			f.begin()
			f.settle(now)
		}
	}
}

// awaitsAbroad reports whether a stream of another source could set a flow at rest going again.
func (f *flow) awaitsAbroad() bool {
	for _, ed := range f.source.imports {
		if !ed.dry && f.lanes[ed.to.index].slots.Hopes() {
			return true
		}
	}
	for _, ed := range f.source.exports {
		if f.lanes[ed.from.index].hasInput() && !ed.hasRoomAbroad(f.stream) {
			return true
		}
	}
	return false
}
