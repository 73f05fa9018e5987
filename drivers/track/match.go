package track

import (
	"cmp"
	"math"
	"slices"

	"github.com/frameloom/frameloom/media"
)

// A pair's gain is the logarithm of the odds that the box is the track's, rather than something new.
const (
	strongOdds = 9.0
	weakOdds   = 4.0
	// Errors have the long tails of Student's distribution: people turn, and boxes are cut short by what is in front.
	centreTail    = 6.0
	sidesTail     = 4.0
	centreWeight  = 4.0
	sidesWeight   = 3.0
	spreadWeight  = 1.0
	overlapWeight = 2.0
	scoreWeight   = 1.0
	// unprovenCost lets a track that has been seen often go before one that may be a mistake.
	unprovenCost = 2.0
	missedCost   = 1.0
	// A box of another class must be nearly the same box, as when a van is now a car and now a truck.
	otherClassCost    = 2.0
	otherClassOverlap = 0.5
	// reach is how many standard deviations from its predicted place a track looks.
	reach = 5.0
)

// mostNeighbours bounds the boxes that one track looks at on each side, and so the time that a heap of them takes.
const mostNeighbours = 200

// sighting is a box of this frame.
type sighting struct {
	shape
	object *media.Object
	taken  bool
}

// matcher pairs tracks with boxes. It keeps its memory from frame to frame.
type matcher struct {
	auction auction
	// sightings are in the order of their list, and sweep has them from left to right.
	sightings []sighting
	sweep     []place
}

type place struct {
	x, y     float64
	sighting int
}

// load takes a list's boxes, without those that are nowhere.
func (m *matcher) load(list []media.Object) {
	m.sightings, m.sweep = m.sightings[:0], m.sweep[:0]
	for i := range list {
		s := shapeOf(&list[i])
		if sum := s.centre[0] + s.centre[1] + s.sides[0] + s.sides[1]; !math.IsNaN(sum) && !math.IsInf(sum, 0) {
			m.sweep = append(m.sweep, place{s.centre[0], s.centre[1], len(m.sightings)})
			m.sightings = append(m.sightings, sighting{shape: s, object: &list[i]})
		}
	}
	slices.SortFunc(m.sweep, func(a, b place) int { return cmp.Compare(a.x, b.x) })
}

// near calls visit with the sightings whose centres are within a distance of a point, on each axis.
func (m *matcher) near(centre [2]float64, distance float64, visit func(sighting int)) {
	middle, _ := slices.BinarySearchFunc(m.sweep, centre[0], func(p place, x float64) int { return cmp.Compare(p.x, x) })
	for _, step := range [...]int{1, -1} {
		i := middle + min(step, 0)
		for n := 0; n < mostNeighbours && i >= 0 && i < len(m.sweep) && math.Abs(m.sweep[i].x-centre[0]) <= distance; n, i = n+1, i+step {
			if math.Abs(m.sweep[i].y-centre[1]) <= distance {
				visit(m.sweep[i].sighting)
			}
		}
	}
}

// match returns, for each sighting, the place of its track or nobody. Only the tracks that may are offered any.
func (m *matcher) match(tracks []track, odds float64, may func(*track) bool) []int {
	m.auction.reset()
	for i := range tracks {
		if may(&tracks[i]) {
			m.offer(&tracks[i], odds)
		}
		m.auction.next()
	}
	return m.auction.settle(len(m.sightings))
}

func (m *matcher) offer(t *track, odds float64) {
	box := t.box()
	area := float64(box.Width) * float64(box.Height)
	centreVariance := t.centre.aa + centreError*centreError*(1+doubt/2)
	sidesVariance := t.sides.aa + sidesError*sidesError*(1+doubt/2)
	// The less sure a track is of its place, the less it means to find a box there.
	odds -= spreadWeight*math.Log(centreVariance/(centreError*centreError)) + unprovenCost/float64(t.hits)
	if t.misses > 1 {
		odds -= missedCost
	}
	m.near(t.centre.at, reach*math.Sqrt(centreVariance*area), func(i int) {
		s := &m.sightings[i]
		overlap := float64(box.IoU(s.object.Box))
		gain := odds + overlapWeight*overlap + scoreWeight*trust(s.object)
		if s.object.Class != t.object.Class {
			if overlap < otherClassOverlap {
				return
			}
			gain -= otherClassCost
		}
		gain -= centreWeight * math.Log(1+t.centre.miss(s.centre)/(centreVariance*area*centreTail))
		gain -= sidesWeight * math.Log(1+t.sides.miss(s.sides)/(sidesVariance*sidesTail))
		if gain > -mostLikeness {
			m.auction.offer(i, gain+t.appearance.evidence(s.object.Embedding))
		}
	})
}
