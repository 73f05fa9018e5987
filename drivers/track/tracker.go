package track

import (
	"cmp"
	"slices"
	"time"

	"github.com/frameloom/frameloom/media"
)

// tracker is the state of one stream.
type tracker struct {
	lifetime float64
	tracks   []track
	numbers  int64
	swerves  swerves

	// Of the last frame.
	width, height int
	at            time.Duration
	// interval is the time between the last two frames whose times rose.
	interval float64

	sightings sightings
	auction   auction
	order     []rank
}

// rank is a track's place in the list, with what a result is sorted by.
type rank struct {
	score float32
	track int32
}

func newTracker(lifetime time.Duration) *tracker {
	return &tracker{lifetime: lifetime.Seconds(), swerves: swerves{centreSwerve, centreSwerve}, interval: 1.0 / 25}
}

// step takes a frame's objects, which it does not change, and returns them tracked.
func (k *tracker) step(at time.Duration, in *media.Objects) *media.Objects {
	if len(k.tracks) > 0 {
		k.resize(in.Width, in.Height)
		k.advance(at, in.Basis)
	}
	k.at, k.width, k.height = at, in.Width, in.Height
	// With no tracks, a repeated list is news: the look that it repeats was dropped on its way here.
	if in.Basis == media.Detected || len(k.tracks) == 0 {
		k.look(in)
	}
	return k.result(in)
}

func (k *tracker) resize(width, height int) {
	if (width != k.width || height != k.height) && min(width, height, k.width, k.height) > 0 {
		for i := range k.tracks {
			k.tracks[i].resize([2]float64{float64(width) / float64(k.width), float64(height) / float64(k.height)})
		}
	}
}

// advance moves the tracks on to a time, and forgets those whose time is up. A clock that stands or jumps back counts as one more frame.
func (k *tracker) advance(at time.Duration, basis media.Basis) {
	if dt := (at - k.at).Seconds(); dt > k.lifetime {
		k.forget(func(*track) bool { return true })
	} else if dt > 0 {
		k.interval = dt
	}
	for i := range k.tracks {
		if t := &k.tracks[i]; basis == media.Still && t.misses == 0 {
			t.halt(0)
		} else {
			t.move(k.interval, &k.swerves)
		}
	}
	k.forget(func(t *track) bool { return t.expired(k.lifetime) })
}

// forget is [slices.DeleteFunc] without its copy of each track.
func (k *tracker) forget(over func(*track) bool) {
	kept := 0
	for i := range k.tracks {
		if over(&k.tracks[i]) {
			continue
		}
		if kept < i {
			k.tracks[kept] = k.tracks[i]
		}
		kept++
	}
	k.tracks = slices.Delete(k.tracks, kept, len(k.tracks))
}

// look matches the tracks with what the detector found, and starts one for each strong box that is left.
func (k *tracker) look(in *media.Objects) {
	for i := range k.tracks {
		k.tracks[i].misses++
		k.tracks[i].steadiness *= 1 - steadyRate
	}
	k.sightings.load(in)
	k.match(false)
	if len(in.Weak) > 0 {
		k.match(true)
	}
	k.forget(func(t *track) bool { return t.hasLeft(k.width, k.height) })
	for i := range k.sightings.list {
		if s := &k.sightings.list[i]; !s.taken && !s.weak {
			k.numbers++
			k.tracks = append(k.tracks, track{motion: motionOf(s.shape), object: media.Object{Track: k.numbers}})
			k.tracks[len(k.tracks)-1].see(s)
		}
	}
}

func (k *tracker) result(in *media.Objects) *media.Objects {
	k.order = k.order[:0]
	for i := range k.tracks {
		if t := &k.tracks[i]; t.shown() {
			k.order = append(k.order, rank{t.object.Score, int32(i)})
		}
	}
	slices.SortFunc(k.order, func(a, b rank) int { return cmp.Or(cmp.Compare(b.score, a.score), int(a.track-b.track)) })
	out := &media.Objects{Width: k.width, Height: k.height, Basis: in.Basis, Labels: in.Labels, List: make([]media.Object, 0, len(k.order))}
	for _, r := range k.order {
		t := &k.tracks[r.track]
		box := t.box()
		if k.width > 0 && k.height > 0 {
			box = box.Clip(k.width, k.height)
		}
		if !box.Empty() {
			out.List = append(out.List, t.object.Clone())
			o := &out.List[len(out.List)-1]
			if o.Box = t.box(); o.Mask != nil && o.Box != box {
				o.Mask = media.MaskOver(box, *o)
			}
			o.Box = box
		}
	}
	return out
}
