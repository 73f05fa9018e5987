package record

import (
	"errors"
	"math"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

const (
	never = time.Duration(math.MinInt64 / 2)
	// mostLate is how far a camera's events may be behind its packets.
	mostLate = time.Minute
	// grace is how long past its end a camera's clip waits for late packets, and for events that would extend it.
	grace = 3 * time.Second
	// mostOpen bounds a source's unfinished clips.
	mostOpen = 8
	// overhead is what a packet costs besides its data.
	overhead = 256
)

var errNoVideo = errors.New("its video is no longer in memory; raise buffer, or have key frames more often")

// tape is the recent packets of a source, from a key frame on, and the clips that are being copied from them.
// Its lock is never held over the disk.
//
// Events and packets meet by their moment. For a file that is the time since its first frame, as in
// an event. For a camera it is the time of arrival, which a frame has from the packet that completed it.
type tape struct {
	live bool

	mu      sync.Mutex
	packets []taped
	first   int64 // the place of packets[0] among all that have been kept
	bytes   int64
	clips   []*clip

	clock  clock
	origin time.Duration // on the clock, of a file's first frame
	number int64         // of the next packet that a camera has not sent before
	era    int
	// arrival is the latest packet's, lost the moment of the latest that has gone, and seen that of the latest analysed frame.
	arrival, lost, seen time.Duration
	ranOut, ended       bool
}

type taped struct {
	*ffmpeg.Packet
	bytes      int64
	at, moment time.Duration
	// era changes where the packets cannot go on in the same file.
	era int
}

func newTape(live bool) *tape {
	return &tape{live: live, origin: never, arrival: never, lost: never, seen: never}
}

func (t *tape) moment(stamp stream.Stamp) time.Duration {
	if t.live {
		return stamp.Arrival
	}
	return stamp.Time
}

// add keeps a packet, and lets go of what no event to come can need, or what is over the most bytes.
func (t *tape) add(p *ffmpeg.Packet, live media.Live, arrival, before time.Duration, most int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.arrival = max(t.arrival, arrival); t.live && live.Number < t.number {
		return // it is replayed for a new stream's decoder
	}
	if t.number = live.Number + 1; t.clock.codec != nil && p.Codec != t.clock.codec && !p.Codec.Continues(t.clock.codec) {
		t.era++
	}
	fresh := taped{era: t.era, moment: t.arrival}
	if t.live {
		// A clip must not end between a frame and those that are shown before it.
		if fresh.at = t.clock.place(p, true, t.arrival); fresh.at < t.clock.latest && len(t.packets) > 0 {
			fresh.moment = t.packets[len(t.packets)-1].moment
		}
	} else {
		if fresh.at = t.clock.place(p, false, 0); t.origin == never && !p.Hidden() && (p.Key() || len(t.packets) > 0) {
			t.origin = fresh.at
		}
		if fresh.moment = t.clock.latest - t.origin; t.origin == never {
			fresh.moment = -1
		}
	}
	if len(t.packets) == 0 && !p.Key() {
		t.lost = fresh.moment
		return
	}
	clone := p.Clone()
	fresh.Packet, fresh.bytes = clone.Native.(*ffmpeg.Packet), int64(len(clone.Data))+overhead
	t.packets, t.bytes = append(t.packets, fresh), t.bytes+fresh.bytes

	if p.Key() {
		needed := t.seen
		if t.live {
			needed = max(needed, t.arrival-mostLate)
		}
		spare := int64(t.keyBefore(t.at(needed - before)))
		for _, c := range t.clips {
			spare = min(spare, max(0, c.next-t.first))
		}
		t.discard(t.keyBefore(int(spare)))
	}
	for t.bytes > most {
		next := 1
		for next < len(t.packets) && !t.packets[next].Key() {
			next++
		}
		t.discard(next)
	}
}

// at returns the index of the last packet that is not after a moment, or 0.
func (t *tape) at(moment time.Duration) int {
	return max(0, sort.Search(len(t.packets), func(i int) bool { return t.packets[i].moment > moment })-1)
}

func (t *tape) keyBefore(i int) int {
	for i = min(i, len(t.packets)-1); i > 0 && !t.packets[i].Key(); {
		i--
	}
	return i
}

func (t *tape) discard(n int) {
	for _, p := range t.packets[:n] {
		t.bytes, t.lost = t.bytes-p.bytes, p.moment
		p.Release()
	}
	t.packets, t.first = t.packets[n:], t.first+int64(n)
}

func (t *tape) reaches(arrival time.Duration) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.arrival >= arrival || t.ranOut
}

func (t *tape) runOut() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ranOut = !t.live
}

// analysed says that no event from before a moment is still to come.
func (t *tape) analysed(moment time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.seen = max(t.seen, moment)
}

// cut returns the clip of an event: one that is running then, extended if need be, or else the wanted one, which it starts.
func (t *tape) cut(wanted *clip, event, longest time.Duration) (*clip, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.packets) == 0 || event < t.lost {
		return nil, errNoVideo
	}
	i := t.at(event)
	era := t.packets[i].era
	if n := len(t.clips); n > 0 {
		last := t.clips[n-1]
		running := !last.closing && event <= last.to && last.era == era && last.shelf == wanted.shelf && last.next >= t.first
		switch fits := wanted.to-last.from <= longest; {
		case running && fits:
			last.to = max(last.to, wanted.to)
			return last, nil
		case running && n >= mostOpen:
			return last, nil
		case slices.ContainsFunc(t.clips, (*clip).stuck), n >= 8*mostOpen:
			return nil, errStuck
		}
	}
	for i = t.keyBefore(t.at(wanted.from)); t.packets[i].era != era; {
		i++
	}
	wanted.next, wanted.era, wanted.ending = t.first+int64(i), era, t.packets[i].Codec.Ending()
	t.clips = append(t.clips, wanted)
	return wanted, nil
}

// read returns the packets that a clip has yet to write, to be released, and whether they are its last.
func (t *tape) read(c *clip) (packets []taped, last bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer func() { c.closing = last }()
	if c.next < t.first {
		if !c.full {
			err = errors.New("it is cut short, since its video left memory first: the disk is too slow, or buffer too small")
		}
		return nil, true, err
	}
	c.full = false
	for _, p := range t.packets[c.next-t.first:] {
		if p.era != c.era {
			return packets, true, nil
		}
		if c.full = p.moment > c.to; c.full {
			break
		}
		p.Packet = p.Clone().Native.(*ffmpeg.Packet)
		packets, c.next = append(packets, p), c.next+1
	}
	return packets, t.ended || c.full && t.seen > c.to || t.live && c.now() > c.to+grace, nil
}

// forget takes note of a clip that is finished. The last one of a tape that has ended frees its packets.
func (t *tape) forget(c *clip) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.clips = slices.DeleteFunc(t.clips, func(other *clip) bool { return other == c }); t.ended && len(t.clips) == 0 {
		t.discard(len(t.packets))
	}
}

// advance has a file's clips write what they can. A camera's do so by themselves.
func (t *tape) advance() {
	if t.live {
		return
	}
	t.mu.Lock()
	open := slices.Clone(t.clips)
	t.mu.Unlock()
	for _, c := range open {
		c.advance()
	}
}

func (t *tape) end() {
	t.mu.Lock()
	t.ended = true
	t.mu.Unlock()
	t.advance()
	t.forget(nil)
}
