package track

import "math"

// A pair's gain is the logarithm of the odds that the box is the track's, rather than something new.
const (
	strongOdds = 12.0
	weakOdds   = 4.4
	scoreOdds  = 2.2
	// The less sure a track is of its place, the less it means to find a box there.
	spreadCost = 1.8
	// unprovenCost lets a track that has been seen often go before one that may be a mistake.
	unprovenCost = 1.7
	// Surprises have the long tails of Student's distribution: people turn, and what is in front cuts boxes short.
	centreCost = 7.1
	centreTail = 8.4
	sidesCost  = 4.6
	sidesTail  = 12.0
	// A box of another class must be nearly the same box, as when a van is now a car and now a truck.
	otherClassCost    = 2.0
	otherClassOverlap = 0.5
	// reach is how many standard deviations from its expected place a track looks.
	reach = 6.0
)

// match gives the strong or the weak sightings to the tracks that have none yet.
func (k *tracker) match(weak bool) {
	k.auction.reset()
	for i := range k.tracks {
		if t := &k.tracks[i]; t.misses > 0 {
			k.offer(t, weak)
		}
		k.auction.next()
	}
	for i, owner := range k.auction.settle(len(k.sightings.list)) {
		if owner == nobody {
			continue
		}
		t, s := &k.tracks[owner], &k.sightings.list[i]
		before := t.surprise
		t.correct(&s.shape, s.crowd)
		if t.misses == 1 && t.proven() && s.crowd < 0.1 {
			k.swerves.learn(&before, &t.surprise)
		}
		t.see(s)
	}
}

// offer tells the auction what each sighting near a track is worth to it.
func (k *tracker) offer(t *track, weak bool) {
	box, spread, odds := t.box(), t.spread(), strongOdds
	if weak {
		odds = weakOdds
	}
	sharpest := centreError * t.size
	odds -= spreadCost*math.Log(spread[0]*spread[1]/(sharpest*sharpest)) + unprovenCost/float64(t.hits)
	k.sightings.near(t.axes[0].at, t.axes[1].at, reach*spread[0], reach*spread[1], func(i int) {
		s := &k.sightings.list[i]
		if s.taken || s.weak != weak {
			return
		}
		gain, overlap := odds+scoreOdds*s.trust(), float64(box.IoU(s.object.Box))
		if s.object.Class != t.object.Class {
			if gain -= otherClassCost; overlap < otherClassOverlap {
				return
			}
		}
		if t.proven() {
			s.nearest, s.crowd = max(s.nearest, overlap), max(s.crowd, min(s.nearest, overlap))
		}
		z := t.surpriseAt(&s.shape, &spread)
		gain -= centreCost*math.Log(1+(z[0]*z[0]+z[1]*z[1])/centreTail) + sidesCost*math.Log(1+(z[2]*z[2]+z[3]*z[3])/sidesTail)
		if gain > -mostLikeness {
			k.auction.offer(i, gain+t.appearance.evidence(s.object.Embedding))
		}
	})
}
