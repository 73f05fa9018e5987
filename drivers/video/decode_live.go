package video

import (
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/media"
)

const (
	// A frame is behind once it has waited this long, and the one to be picked after it has arrived.
	behindAfter = 100 * time.Millisecond
	// longestSilence is how long a decoder that cannot catch up goes without handing on a frame.
	longestSilence = time.Second
	// widestDrift is how far a camera's time stamps may stray from the clock before they are disbelieved.
	widestDrift = 5 * time.Second
)

// liveState is what decoding a camera adds.
type liveState struct {
	camera *Camera
	packet media.Live // the latest
	// anchored says that the timeline's offset holds for this connection; lead is then how far its time is ahead of arrival.
	anchored bool
	lead     time.Duration
	// had is the number of frames that earlier streams have had. It is by number, since a frame comes out later than its packet goes in.
	had      int64
	handedOn time.Duration // when a frame last was
}

// follow readies the decoder for a camera's packet, which may come after a gap or on a new connection.
func (s *decoding) follow(packet *ffmpeg.Packet, live media.Live) {
	switch {
	case packet.Codec != s.codec:
		if s.decoder != nil {
			s.decoder.Close()
		}
		s.decoder, s.live.anchored = nil, false
	case live.Resumes:
		s.decoder.Restart()
	}
	if live.Replayed {
		s.live.had = live.Number + 1
	}
	if s.live.packet = live; s.decoder == nil || live.Resumes {
		s.timeline.frames = max(s.timeline.frames, live.Number)
	}
}

// advance counts a frame. Its time follows its time stamp while that is plausible, and else its arrival.
func (l *liveState) advance(t *timeline, pts time.Duration) {
	now, expected := pts+t.offset, l.packet.At+l.lead
	if !l.anchored || pts == ffmpeg.NoTime || now <= t.now || (now-expected).Abs() > widestDrift {
		if now = expected; t.end > 0 {
			now = max(now, t.now+time.Millisecond)
		}
		t.offset, l.lead, l.anchored = now-pts, now-l.packet.At, pts != ffmpeg.NoTime
	}
	t.now, t.end = now, now+t.frameTime
	t.frames++
}

// current reports whether a picked frame is worth analysing: a decoder that is behind catches up first.
func (l *liveState) current(item flowunit.Item, t *timeline) bool {
	if t.frames <= l.had {
		return false
	}
	step := time.Millisecond
	if t.fps > 0 {
		step = time.Duration(float64(time.Second) / t.fps)
	}
	age := item.Age()
	now := l.packet.At + age
	if age > behindAfter && time.Duration(l.camera.newest.Load()) >= l.packet.At+step && now-l.handedOn < longestSilence {
		l.camera.passedOver()
		return false
	}
	l.handedOn = now
	return true
}
