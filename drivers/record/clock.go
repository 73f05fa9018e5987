package record

import (
	"time"

	"github.com/frameloom/frameloom/internal/ffmpeg"
)

// clock gives packets times of showing that carry on across connections, and across time stamps that stand, jump or are missing.
type clock struct {
	codec  *ffmpeg.Codec
	offset time.Duration // from a time stamp to the clock
	// latest is the latest time so far. Packets come in the order of decoding, so the last one's may be earlier.
	latest, arrival time.Duration
}

// place uses the time of arrival, which for a file is always 0, where the time stamp is of no use.
func (c *clock) place(p *ffmpeg.Packet, live bool, arrival time.Duration) time.Duration {
	const (
		mostReordering = 2 * time.Second
		mostLead       = 5 * time.Second
	)
	waited, stamp := arrival-c.arrival, p.PTS()
	if stamp == ffmpeg.NoTime {
		stamp = p.DTS()
	}
	next := c.latest + max(p.Codec.FrameTime(), waited)
	if c.codec == nil {
		next = 0
	}
	at := stamp + c.offset
	switch {
	case stamp == ffmpeg.NoTime:
		at = next
	case p.Codec != c.codec, at < c.latest && p.Key(), at == c.latest && live, at < c.latest-mostReordering, live && at > next+mostLead:
		at, c.offset = next, next-stamp
	}
	c.codec, c.latest, c.arrival = p.Codec, max(c.latest, at), arrival
	return at
}
