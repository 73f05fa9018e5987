package video

import (
	"slices"
	"time"

	"github.com/frameloom/frameloom/media"
)

const (
	// longestLag is how long a packet may wait to be decoded. Past it, decoding alone cannot keep up.
	longestLag = time.Second
	// mostQueued bounds the bytes of a camera's packets that are kept.
	mostQueued = 32 << 20
)

// packetQueue holds a camera's packets: those that wait for its reader and,
// for a new reader to start from, those since the key frame before them.
type packetQueue struct {
	packets []queued
	bytes   int
	next    int  // the first that the reader has not had
	fresh   int  // the first that no reader has had
	broken  bool // the reader's next packet does not follow on its last
	starved bool // packets are discarded until a key frame comes
	dropped int64
}

type queued struct {
	*media.Packet
	// start says that decoding can begin here.
	start  bool
	number int64
	at     time.Duration
}

func (q *packetQueue) push(p queued) {
	if q.catchUp(p.at); q.bytes+len(p.Data) > mostQueued {
		q.discard(q.next) // the reader goes on; only a new one will have to wait for a key frame
	}
	if q.bytes+len(p.Data) > mostQueued {
		q.skipTo(len(q.packets))
	}
	if q.starved = q.starved && !p.start; q.starved {
		p.Release()
		q.dropped++
		return
	}
	q.packets, q.bytes = append(q.packets, p), q.bytes+len(p.Data)
}

// catchUp drops packets that have waited too long, up to the next key frame that has not.
func (q *packetQueue) catchUp(now time.Duration) {
	if q.fresh == len(q.packets) || now-q.packets[q.fresh].at <= longestLag {
		return
	}
	to := q.fresh
	for to < len(q.packets) && (!q.packets[to].start || now-q.packets[to].at > longestLag) {
		to++
	}
	q.skipTo(to)
}

func (q *packetQueue) skipTo(i int) {
	q.dropped += int64(i - q.fresh)
	q.broken, q.starved = true, i == len(q.packets)
	q.next, q.fresh = i, i
	q.discard(i)
}

func (q *packetQueue) discard(n int) {
	for _, p := range q.packets[:n] {
		q.bytes -= len(p.Data)
		p.Release()
	}
	q.packets, q.next, q.fresh = slices.Delete(q.packets, 0, n), q.next-n, q.fresh-n
}

// take returns the reader's next packet, which stays the queue's, and how it stands to those before.
func (q *packetQueue) take(now time.Duration) (p *media.Packet, live media.Live, ok bool) {
	if q.catchUp(now); q.next == len(q.packets) {
		return nil, live, false
	}
	if q.packets[q.next].start {
		q.discard(q.next)
	}
	front := q.packets[q.next]
	live = media.Live{Number: front.number, At: front.at, Resumes: q.broken, Replayed: q.next < q.fresh}
	q.next++
	q.fresh, q.broken = max(q.fresh, q.next), false
	return front.Packet, live, true
}

// rewind makes the queue ready for a reader that has decoded nothing.
func (q *packetQueue) rewind() {
	start := slices.IndexFunc(q.packets, func(p queued) bool { return p.start })
	if start < 0 {
		start = len(q.packets)
	}
	if start >= q.fresh {
		q.skipTo(start)
	} else {
		q.discard(start)
		q.next = 0
	}
}
