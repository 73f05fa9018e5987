package camera

import (
	"time"

	"github.com/frameloom/frameloom/internal/ffmpeg"
)

// pacer spreads packets that come in bursts over the time that their stamps span.
type pacer struct {
	speed float64
	// slack is how much lateness is made up for by a burst. Beyond it, the schedule starts afresh.
	slack time.Duration

	due    time.Time
	newest time.Duration
}

func filePacer() *pacer { return &pacer{speed: 1, slack: time.Second} }

// livePacer runs a little fast, so that neither a backlog nor a camera's fast clock leaves it behind for good.
func livePacer() *pacer { return &pacer{speed: 1.02, slack: 200 * time.Millisecond} }

// Steps between stamps beyond these are jumps. Frames out of their order go back less far.
const (
	furthestBack  = -time.Second
	furthestAhead = 10 * time.Second
)

// wait returns how long to hold a packet whose stamp is at, which may be [ffmpeg.NoTime].
func (p *pacer) wait(now time.Time, at, frameTime time.Duration) time.Duration {
	if at == ffmpeg.NoTime {
		at = p.newest + frameTime
	}
	step := at - p.newest
	switch {
	case p.due.IsZero():
		p.due, step = now, 0
	case step == 0, step < min(furthestBack, -4*frameTime), step > furthestAhead:
		step = frameTime
	case step < 0:
		return 0
	}
	p.newest, p.due = at, p.due.Add(time.Duration(float64(step)/p.speed))
	if now.Sub(p.due) > p.slack {
		p.due = now
	}
	return max(0, p.due.Sub(now))
}

// stamp is when a packet is needed, or [ffmpeg.NoTime].
func stamp(p *ffmpeg.Packet) time.Duration {
	if at := p.DTS(); at != ffmpeg.NoTime {
		return at
	}
	return p.PTS()
}
