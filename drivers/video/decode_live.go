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
	// A decoder that is this much further behind passes over every frame.
	farBehind = 400 * time.Millisecond
	// longestSilence is how long a decoder that cannot catch up goes without handing on a frame.
	longestSilence = time.Second
	// longestRun bounds the packets that are put off, and so the wait for the frame after them.
	longestRun = 12
	// widestDrift is how far a camera's time stamps may stray from the clock before they are disbelieved.
	widestDrift = 5 * time.Second
)

// liveState is what decoding a camera adds.
type liveState struct {
	camera *Camera
	packet media.Live // the one that is being decoded
	putOff []heldPacket
	latest time.Duration // time stamp
	// anchored says that the timeline's offset holds for this connection; lead is then how far its time is ahead of arrival.
	anchored bool
	lead     time.Duration
	// had is the number of frames that earlier streams have had. It is by number, since a frame comes out later than its packet goes in.
	had      int64
	handedOn time.Duration // when a frame last was
	owed     time.Duration // lateness for which no frame has been passed over yet
}

// decodeLive takes a camera's packet, which may come after a gap or on a new connection.
//
// Packets between two picked frames are put off, and then decoded in a row: their reference frames are
// then in a cache, which many cameras in turn would flush. Those just before a key frame are never needed.
func (s *decoding) decodeLive(item flowunit.Item, packet *ffmpeg.Packet) error {
	l, t := s.live, &s.timeline
	l.packet = s.unit.Packets.Get(item).Live
	if l.packet.Replayed {
		l.had = l.packet.Number + 1
	}
	if fresh := packet.Codec != s.codec; fresh || l.packet.Resumes || len(l.putOff) > 0 && packet.Restarts() {
		l.forget()
		t.frames = max(t.frames, l.packet.Number)
		if l.anchored = l.anchored && !fresh; !fresh {
			s.decoder.Restart()
		} else if err := s.open(item, packet.Codec); err != nil {
			return err
		}
	}
	pts := packet.PTS()
	later := pts != ffmpeg.NoTime && pts > l.latest
	if l.latest = pts; later && l.anchored && t.fps > 0 && t.slot(pts+t.offset) < t.picked && len(l.putOff) < longestRun {
		l.putOff = append(l.putOff, heldPacket{s.unit.Packets.Keep(item), packet})
		return nil
	}
	defer l.forget()
	now := l.packet
	for _, earlier := range l.putOff {
		l.packet = earlier.kept.Get().Live
		if err := s.decode(item, earlier.packet, true); err != nil {
			return err
		}
	}
	l.packet = now
	return s.decode(item, packet, true)
}

func (l *liveState) forget() {
	for _, held := range l.putOff {
		held.kept.Release()
	}
	l.putOff = l.putOff[:0]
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
//
// The further behind it is, the larger the share of frames that it passes over. Cameras that
// wait alike then lose alike, where a sharp threshold would starve the ones that are a little later.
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
	if late := age - max(step, behindAfter); late > 0 && time.Duration(l.camera.newest.Load()) >= l.packet.At+step {
		l.owed += min(late, farBehind)
	}
	if l.owed >= farBehind && now-l.handedOn < longestSilence {
		l.owed -= farBehind
		l.camera.passedOver()
		return false
	}
	l.owed, l.handedOn = min(l.owed, farBehind-1), now
	return true
}
