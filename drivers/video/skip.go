package video

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/media"
)

// Past these, held packets are decoded after all.
const (
	mostHeld      = 1000
	mostHeldBytes = 16 << 20
)

// reordering is more than the frames by which any codec reorders.
const reordering = 64

// skipper saves a sampling decoder the frames that no picked frame depends on.
//
// It foresees the timeline's picks from the packets' time stamps, erring towards
// decoding. Other packets are held until a wanted one needs them, and dropped
// if a key frame comes first. The timeline still sees every frame, so the
// results are those of decoding everything.
type skipper struct {
	*decoding
	held      []heldPacket
	heldBytes int
	// key is the index in held of a key frame whose leading pictures, shown
	// before it but stored after it, may still be coming; else -1.
	key int

	recent  []time.Duration // the latest time stamps, sorted
	unseen  []shown         // frames that have not come out of the decoder, sorted
	lastDTS time.Duration
	off     bool // the time stamps cannot be trusted
}

type heldPacket struct {
	kept   flowunit.Kept[*media.Packet]
	packet *ffmpeg.Packet
}

type shown struct{ pts, duration time.Duration }

func newSkipper(s *decoding) *skipper { return &skipper{decoding: s, key: -1, lastDTS: ffmpeg.NoTime} }

func (s *skipper) add(item flowunit.Item, packet *ffmpeg.Packet) error {
	pts, dts := packet.PTS(), packet.DTS()
	at, repeated := slices.BinarySearch(s.recent, pts)
	jumped := dts != ffmpeg.NoTime && dts < s.lastDTS || at == 0 && len(s.recent) == reordering
	if s.lastDTS = max(s.lastDTS, dts); !s.off && (pts == ffmpeg.NoTime || repeated || jumped) {
		s.off = true
		if err := s.decodeHeld(item, true); err != nil {
			return err
		}
	}
	if s.off {
		return s.decode(item, packet, true)
	}

	restarts := packet.Restarts()
	if s.key >= 0 && (restarts || pts > s.held[s.key].packet.PTS()) {
		if err := s.skipToKey(item); err != nil {
			return err
		}
	}
	if !packet.Hidden() {
		s.note(packet)
	}
	if s.timeline.frames == 0 { // slots count from the first frame
		return s.decode(item, packet, true)
	}
	s.held = append(s.held, heldPacket{s.unit.Packets.Keep(item), packet})
	s.heldBytes += len(s.unit.Packets.Get(item).Data)
	switch {
	case restarts:
		s.key = len(s.held) - 1
	case s.wanted(packet) || len(s.held) > mostHeld || s.heldBytes > mostHeldBytes:
		return s.decodeHeld(item, false)
	}
	return nil
}

func (s *skipper) note(packet *ffmpeg.Packet) {
	pts := packet.PTS()
	at, _ := slices.BinarySearch(s.recent, pts)
	if s.recent = slices.Insert(s.recent, at, pts); len(s.recent) > reordering {
		s.recent = slices.Delete(s.recent, 0, 1)
	}
	at, _ = slices.BinarySearchFunc(s.unseen, pts, func(f shown, pts time.Duration) int { return cmp.Compare(f.pts, pts) })
	s.unseen = slices.Insert(s.unseen, at, shown{pts, packet.Duration()})
}

// wanted reports whether a slot begins between the packet and the nearest one known to be shown before it.
func (s *skipper) wanted(packet *ffmpeg.Packet) bool {
	t, pts := &s.timeline, packet.PTS()
	at, known := slices.BinarySearch(s.recent, pts)
	return known && (at == 0 || t.slot(pts+t.offset) > t.slot(s.recent[at-1]+t.offset))
}

// skipToKey drops all that is held but the key frame, now that nothing before it was wanted.
func (s *skipper) skipToKey(item flowunit.Item) error {
	key := s.held[s.key]
	skipped := len(s.held) > 1
	s.held = slices.Delete(s.held, s.key, s.key+1)
	s.drop()
	s.held, s.key = append(s.held, key), -1
	if skipped {
		if err := s.decode(item, nil, true); err != nil {
			return err
		}
		s.decoder.Restart()
		s.countBefore(key.packet.PTS() - 1)
	}
	if s.wanted(key.packet) {
		return s.decodeHeld(item, true)
	}
	return nil
}

func (s *skipper) decodeHeld(item flowunit.Item, all bool) error {
	defer s.drop()
	s.key = -1
	for _, h := range s.held {
		if err := s.decode(item, h.packet, all || s.wanted(h.packet)); err != nil {
			return err
		}
	}
	return nil
}

func (s *skipper) drop() {
	for _, h := range s.held {
		h.kept.Release()
	}
	s.held, s.heldBytes = s.held[:0], 0
}

// countBefore advances the timeline over the undecoded frames shown before one that the decoder gave.
func (s *skipper) countBefore(pts time.Duration) {
	t := &s.timeline
	if t.frames > 0 && pts < t.now-t.offset {
		pts = math.MaxInt64 // time has jumped back, so all that are left came before
	}
	n := 0
	for ; n < len(s.unseen) && s.unseen[n].pts <= pts; n++ {
		// Frames before the first that can be decoded do not exist for any player either.
		if f := s.unseen[n]; f.pts < pts && t.frames > 0 && f.pts+t.offset > t.now {
			t.advance(f.pts, f.duration)
		}
	}
	s.unseen = slices.Delete(s.unseen, 0, n)
}

func (s *skipper) finish(item flowunit.Item) error {
	if s.key >= 0 {
		if err := s.skipToKey(item); err != nil {
			return err
		}
	}
	err := s.decode(item, nil, true)
	s.countBefore(math.MaxInt64)
	return err
}
