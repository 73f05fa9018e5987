package track

import (
	"cmp"
	"slices"
	"time"

	"github.com/frameloom/frameloom/media"
)

const (
	// proof is the number of sightings after which a track is believed, and gets its whole lifetime.
	proof = 3.0
	// trial is the seconds that it may go unseen before that.
	trial = 0.3
	// grace is the seconds for which a believed track is still shown where the detector has lost it.
	grace = 0.15
	// weakGrace is the seconds after which a weak box is too little to bring a track back.
	weakGrace = 1.0
	// mostLead is the sum of scores that another class needs to take over from a settled one.
	mostLead = 5.0
	// twinOverlap makes a box a second opinion on an object, and not another object.
	twinOverlap = 0.8
	showHits    = 1.0
	showScore   = 0.0
)

// track is one object, through time.
type track struct {
	motion
	appearance appearance
	// object is its last sighting, with the track's number and class.
	object media.Object
	// lead is by how much that class is ahead of all others.
	lead float64
	// hits counts its sightings, misses the looks since the last one, and unseen the seconds.
	hits, misses int
	unseen       float64
	// shown says that it was in the result of the last look.
	shown bool
}

func (t *track) see(s *sighting) {
	o := *s.object
	if o.Class == t.object.Class {
		t.lead = min(t.lead+trust(&o), mostLead)
	} else if t.lead -= trust(&o); t.lead > 0 {
		o.Class, o.Label = t.object.Class, t.object.Label
	} else {
		t.lead = -t.lead
	}
	o.Track = t.object.Track
	t.object, t.hits, t.misses, t.unseen, s.taken = o, t.hits+1, 0, 0, true
	t.appearance.learn(o.Embedding)
}

// tracker is the state of one stream.
type tracker struct {
	lifetime float64
	tracks   []track
	matcher  matcher
	numbers  int64

	began         bool
	width, height int
	last          time.Duration
	interval      float64 // between the last two frames whose times rose
}

// step takes a frame's objects, which it does not change, and returns them tracked.
func (k *tracker) step(at time.Duration, in *media.Objects) *media.Objects {
	if k.began {
		k.resize(in.Width, in.Height)
		k.advance(at, in.Basis)
	}
	// With no tracks, a repeated list is news: the look that it repeats was dropped on its way here.
	if in.Basis == media.Detected || len(k.tracks) == 0 {
		k.look(in)
	}
	k.began, k.last, k.width, k.height = true, at, in.Width, in.Height
	return k.result(in)
}

func (k *tracker) resize(width, height int) {
	if (width != k.width || height != k.height) && min(width, height, k.width, k.height) > 0 {
		for i := range k.tracks {
			k.tracks[i].stretch([2]float64{float64(width) / float64(k.width), float64(height) / float64(k.height)})
		}
	}
}

// advance moves the tracks on to a time, and forgets those whose time is up. A clock that stands or jumps back counts as one more frame.
func (k *tracker) advance(at time.Duration, basis media.Basis) {
	dt := cmp.Or(min(k.interval, k.lifetime/2), 1.0/25)
	if at > k.last {
		dt = (at - k.last).Seconds()
		k.interval = dt
	}
	if dt > k.lifetime {
		k.tracks = slices.Delete(k.tracks, 0, len(k.tracks))
	}
	for i := range k.tracks {
		t := &k.tracks[i]
		if basis == media.Still && t.shown {
			t.stop()
			continue
		}
		t.predict(dt)
		t.unseen += dt
	}
	k.tracks = slices.DeleteFunc(k.tracks, func(t track) bool {
		// One that the last look found is not lost, however many frames the detector skips.
		return t.misses > 0 && (t.unseen > k.lifetime || float64(t.hits) < proof && t.unseen > trial)
	})
}

// look matches the tracks with what the detector found, and starts new ones.
func (k *tracker) look(in *media.Objects) {
	for i := range k.tracks {
		k.tracks[i].misses++
	}
	k.round(in.List, strongOdds, func(*track) bool { return true })
	k.start()
	k.round(in.Weak, weakOdds, func(t *track) bool { return t.misses == 1 || t.misses > 1 && t.unseen <= weakGrace })
	for i := range k.tracks {
		t := &k.tracks[i]
		t.shown = t.misses == 0 && (float64(t.hits) >= showHits || !k.began || trust(&t.object) > showScore) || float64(t.hits) >= proof && t.unseen <= grace
	}
}

func (k *tracker) round(list []media.Object, odds float64, may func(*track) bool) {
	k.matcher.load(list)
	for i, owner := range k.matcher.match(k.tracks, odds, may) {
		if s := &k.matcher.sightings[i]; owner != nobody {
			k.tracks[owner].correct(&s.shape)
			k.tracks[owner].see(s)
		}
	}
}

// start gives a track to each box that has none, unless it is the twin of one that has.
func (k *tracker) start() {
	all := k.matcher.sightings
	for i := range all {
		s := &all[i]
		if s.taken {
			continue
		}
		twin := false
		k.matcher.near(s.centre, float64(max(s.object.Box.Width, s.object.Box.Height))*(1-twinOverlap), func(j int) {
			twin = twin || all[j].taken && float64(all[j].object.Box.IoU(s.object.Box)) > twinOverlap
		})
		if !twin {
			k.numbers++
			k.tracks = append(k.tracks, track{motion: motionOf(&s.shape), object: media.Object{Track: k.numbers}})
			k.tracks[len(k.tracks)-1].see(s)
		}
	}
}

func (k *tracker) result(in *media.Objects) *media.Objects {
	shown := 0
	for i := range k.tracks {
		if k.tracks[i].shown {
			shown++
		}
	}
	out := &media.Objects{Width: in.Width, Height: in.Height, Basis: in.Basis, List: make([]media.Object, 0, shown)}
	for i := range k.tracks {
		t := &k.tracks[i]
		if !t.shown {
			continue
		}
		o := t.object.Clone()
		if o.Box = t.box(); in.Width > 0 && in.Height > 0 {
			o.Box = o.Box.Clip(in.Width, in.Height)
		}
		if !o.Box.Empty() {
			out.List = append(out.List, o)
		}
	}
	slices.SortFunc(out.List, func(a, b media.Object) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Track, b.Track))
	})
	return out
}
