package stream

import "math"

// Slots is the [Input] of a node with a [Condition]: each port is a first-in,
// first-out slot, and calls belong to the streams of slot 0.
type Slots struct {
	when  *Condition
	depth int
	slots []slot

	current  Header // the stream of slot 0 that is open, if any, and its latest stamp
	failures Queue[Header]
	finished bool
	hurried  bool

	have, wanted []int
	claims       []claim
}

type slot struct {
	// items has data, errors, and markers: the ends of slot 0's streams and, in slot 0, all that lies between those.
	items   Queue[Item]
	markers int
	ready   int // the data before the first marker
	// counted is the data and the ends.
	data, counted int
	// A loose slot's items do not follow slot 0's streams. It is dry once no more can come.
	loose, dry bool
}

// slotError is the kind of an error among a slot's data, as against a [Failed] marker between streams.
const slotError = End + 1

func isMarker(item *Item) bool { return item.Kind != Data && item.Kind != slotError }

// NewSlots returns empty slots for a bound condition. depth is that of slot 0's
// streams, and loose says which ports are fed from outside those.
func NewSlots(when *Condition, depth int, loose []bool) *Slots {
	s := &Slots{when: when, depth: depth, slots: make([]slot, len(loose)), have: make([]int, len(loose)), wanted: make([]int, len(loose))}
	for i := range loose {
		s.slots[i].loose = loose[i]
	}
	return s
}

// Dry says that nothing more will come to a loose slot.
func (s *Slots) Dry(port int) { s.slots[port].dry = true }

// Hurry has streams end without waiting for loose slots, and lifts the limits
// from items that the condition leaves waiting.
func (s *Slots) Hurry() { s.hurried = true }

// Load implements [Input].
func (s *Slots) Load(port int) (waiting, held int) {
	slot := &s.slots[port]
	if s.hurried && s.step() == stepWait {
		return 0, slot.items.Len()
	}
	return slot.counted, slot.items.Len() - slot.counted
}

// Trim takes out a slot's oldest item, for the caller to release, if it holds more than limit.
func (s *Slots) Trim(port, limit int) (oldest Item, ok bool) {
	slot := &s.slots[port]
	if slot.data <= limit {
		return Item{}, false
	}
	i := 0
	for slot.items.At(i).Kind != Data {
		i++
	}
	oldest = *slot.items.At(i)
	slot.items.Remove(i)
	slot.data, slot.counted, slot.ready = slot.data-1, slot.counted-1, max(0, slot.ready-1)
	return oldest, true
}

// CountFrom is the number of items of one source stream in a slot.
func (s *Slots) CountFrom(port int, source *Stream) (n int) {
	items := &s.slots[port].items
	for i := range items.Len() {
		if items.At(i).Root() == source {
			n++
		}
	}
	return n
}

// Push implements [Input]. A loose slot must be given only data.
func (s *Slots) Push(port int, item *Item) {
	slot := &s.slots[port]
	outer := item.Stream.Depth < s.depth
	marker := item.Kind == End && item.Stream.Depth <= s.depth || port == 0 && (outer || item.Kind == Start)
	switch {
	case s.finished:
		item.Buffer.Release()
	case marker:
		before := slot.items.Len()
		enqueue(&slot.items, item)
		slot.markers += slot.items.Len() - before
		if item.Kind == End {
			slot.counted++
		}
	case item.Kind == Data:
		slot.items.Push(*item)
		slot.data++
		if slot.counted++; slot.markers == 0 {
			slot.ready++
		}
	case item.Err != nil && !outer: // slot 0 has the outer ones too, since they came through the same expand
		slot.items.Push(Item{Header: Header{Kind: slotError, Lineage: item.Lineage, Stamp: item.Stamp, Err: item.Err}})
	}
}

type step int

const (
	stepWait step = iota
	stepPass      // what stands between slot 0's streams
	stepFail
	stepCall
	stepEnd
)

func (s *Slots) step() step {
	first := &s.slots[0]
	if s.current.Stream == nil {
		switch {
		case first.items.Len() == 0:
			return stepWait
		case first.items.At(0).Kind != End:
			return stepPass
		case s.allReach(first.items.At(0).Stream):
			return stepEnd
		}
		return stepWait
	}
	for i := range s.slots {
		for slot := &s.slots[i]; slot.items.Len() > 0 && slot.items.At(0).Kind == slotError; {
			s.failures.Push(slot.items.Pop().Header)
		}
		s.have[i] = s.slots[i].ready
	}
	switch {
	case s.failures.Len() > 0:
		return stepFail
	case s.claim():
		return stepCall
	case !s.allReach(s.current.Stream) || s.hopeful():
		return stepWait
	}
	// Errors among what is left over go out as items: on the end, they would say that the stream was cut short.
	for i := range s.slots {
		items := &s.slots[i].items
		for j := 0; j < items.Len() && !isMarker(items.At(j)); j++ {
			if items.At(j).Kind == slotError {
				s.failures.Push(items.At(j).Header)
				items.Remove(j)
				return stepFail
			}
		}
	}
	return stepEnd
}

// claim works out what a call would take of what the slots have, and reports whether that is anything.
func (s *Slots) claim() (some bool) {
	s.claims = s.claims[:0]
	clear(s.wanted)
	s.when.holds(s.have, &s.claims)
	for _, c := range s.claims {
		if c.n == 0 {
			c.n = s.have[c.port]
		}
		s.wanted[c.port] = min(s.have[c.port], s.wanted[c.port]+c.n)
		some = some || c.n > 0
	}
	return some
}

// allReach reports whether each slot that follows slot 0's streams holds the end of one.
func (s *Slots) allReach(ending *Stream) bool {
	for i := range s.slots {
		slot := &s.slots[i]
		// Where slot 0's stream was cut short, the others may have sub-streams that it never had.
		for s.current.Stream == nil && !slot.loose && slot.items.Len() > 0 && !slot.endsAtFront(ending) {
			slot.pop().Buffer.Release()
		}
		if !slot.loose && slot.markers == 0 {
			return false
		}
	}
	return true
}

// Hopes reports whether the stream could go on if more came to its loose slots.
func (s *Slots) Hopes() bool { return s.step() == stepWait && s.current.Stream != nil && s.hopeful() }

// hopeful reports whether what a stream has left would be taken if the loose slots were to fill.
func (s *Slots) hopeful() bool {
	for i := range s.slots {
		if slot := &s.slots[i]; slot.loose && !slot.dry && !s.hurried {
			s.have[i] = math.MaxInt32
		}
	}
	s.claim()
	for i := range s.slots {
		if !s.slots[i].loose && s.wanted[i] > 0 {
			return true
		}
	}
	return false
}

// Next implements [Input].
func (s *Slots) Next() (kind Kind, depth int, ok bool) {
	switch s.step() {
	case stepWait:
		return 0, 0, false
	case stepEnd:
		return End, s.depth, true
	}
	return Data, s.depth, true
}

// Take implements [Input]. It gives one tuple.
func (s *Slots) Take(batch *[]Tuple, _ int) int {
	step := s.step()
	if step == stepWait {
		return 0
	}
	tuple := Extend(batch)
	switch step {
	case stepPass:
		if tuple.Header = s.slots[0].pop().Header; tuple.Kind == Start && tuple.Stream.Depth == s.depth {
			s.current = tuple.Header
		}
		return 0
	case stepEnd:
		s.end(tuple)
		return 0
	case stepFail:
		tuple.Header = s.failures.Pop()
		tuple.Kind, tuple.Count, tuple.Lineage = Failed, 1, s.current.Lineage
	default:
		s.fill(tuple)
		tuple.Header = Header{Lineage: s.current.Lineage, Stamp: s.current.Stamp}
	}
	s.current.Index++
	return 1
}

// fill moves the wanted items into a tuple, and sets aside the errors among them.
func (s *Slots) fill(tuple *Tuple) {
	for i := range s.slots {
		for n := s.wanted[i]; n > 0; {
			item := s.slots[i].pop()
			if item.Kind == slotError {
				s.failures.Push(item.Header)
				continue
			}
			if n--; i == 0 {
				s.current.Stamp = item.Stamp
			}
			tuple.Buffers = append(tuple.Buffers, item.Buffer)
		}
		tuple.Counts = append(tuple.Counts, s.wanted[i])
	}
}

// end gives the end of slot 0's stream, with what is left.
func (s *Slots) end(tuple *Tuple) {
	for i := range s.slots {
		if slot := &s.slots[i]; s.current.Stream == nil || slot.loose && s.depth > 0 {
			s.wanted[i] = 0
		} else {
			s.wanted[i] = slot.ready
		}
	}
	s.fill(tuple)
	var err error
	for i := range s.slots {
		slot := &s.slots[i]
		if i == 0 {
			tuple.Header = slot.items.At(0).Header
		}
		if !slot.loose {
			// An outer end stands for all the streams within, so it stays until slot 0 has come to it.
			if err = Merge(err, slot.items.At(0).Err); slot.items.At(0).Stream == tuple.Stream {
				slot.pop()
			}
		}
	}
	tuple.Err, s.current = err, Header{}
	s.finished = tuple.Stream.Depth == 0
	for i := range s.slots {
		for s.finished && s.slots[i].items.Len() > 0 {
			s.slots[i].pop().Buffer.Release()
		}
	}
}

func (s *slot) endsAtFront(ending *Stream) bool {
	front := s.items.At(0)
	return front.Kind == End && ending.Within(front.Stream)
}

func (s *slot) pop() Item {
	item := s.items.Pop()
	if item.Kind == Data || item.Kind == End {
		s.counted--
	}
	switch {
	case item.Kind == Data:
		s.data--
		s.ready--
	case isMarker(&item):
		s.markers--
		for i := 0; i < s.items.Len() && !isMarker(s.items.At(i)); i++ {
			if s.items.At(i).Kind == Data {
				s.ready++
			}
		}
	}
	return item
}
