package video

import (
	"time"

	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/media"
)

// timeline numbers and times the frames of a stream in the order shown, and picks those to analyse.
type timeline struct {
	fps       float64       // 0 picks every frame
	frameTime time.Duration // for frames that say nothing of their time

	frames   int64
	offset   time.Duration // from a time stamp to the time since the first frame
	now, end time.Duration // when the latest frame begins and ends
	picked   int64         // one more than the slot of the latest pick
}

// advance counts a frame. Time never runs backwards: after a jump back, it carries on from the frame before.
func (t *timeline) advance(pts, duration time.Duration) {
	switch {
	case pts == ffmpeg.NoTime:
		t.now = t.end
	case t.frames == 0 || pts+t.offset < t.now:
		t.offset, t.now = t.end-pts, t.end
	default:
		t.now = pts + t.offset
	}
	if duration <= 0 {
		duration = t.frameTime
	}
	t.end = t.now + duration
	t.frames++
}

// pick reports whether the latest frame is the first in its 1/fps of a second.
func (t *timeline) pick() bool {
	if t.fps == 0 {
		return true
	}
	slot := t.slot(t.now)
	if slot < t.picked {
		return false
	}
	t.picked = slot + 1
	return true
}

func (t *timeline) slot(at time.Duration) int64 { return media.Slot(at, t.fps) }
