package track

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/frameloom/frameloom/media"
)

const (
	// twinOverlap makes a box of another class a second opinion on an object, and not a second object.
	twinOverlap = 0.8
	// A search passes and visits at most so many boxes on each side, which bounds the time that a heap of them takes.
	mostPassed  = 400
	mostVisited = 32
)

// sighting is a box of this frame.
type sighting struct {
	shape  shape
	object *media.Object
	weak   bool
	// taken says that it has a track, or is to have none.
	taken bool
	// nearest and crowd are its two greatest IoUs with tracks.
	nearest, crowd float64
}

// trust is the score, from 0 to 1 whatever a model gives.
func (s *sighting) trust() float64 {
	if s.object.Score > 0 {
		return min(float64(s.object.Score), 1)
	}
	return 0
}

// sightings are one frame's boxes, and a way to find those near a place. The memory is kept from frame to frame.
type sightings struct {
	// list has the strongest first, and sweep the leftmost.
	list  []sighting
	sweep []place
}

type place struct {
	x, y  float32
	index int32
}

// load takes a frame's boxes, without those that are nowhere.
func (all *sightings) load(in *media.Objects) {
	all.list, all.sweep = all.list[:0], all.sweep[:0]
	mixed := false
	for weak, list := range [...][]media.Object{in.List, in.Weak} {
		for i := range list {
			s := shapeOf(list[i].Box)
			if sum := s[0] + s[1] + s[2] + s[3]; !math.IsNaN(sum) && !math.IsInf(sum, 0) {
				all.sweep = append(all.sweep, place{float32(s[0]), float32(s[1]), int32(len(all.list))})
				all.list = append(all.list, sighting{shape: s, object: &list[i], weak: weak == 1})
				mixed = mixed || list[i].Class != all.list[0].object.Class
			}
		}
	}
	slices.SortFunc(all.sweep, func(a, b place) int { return cmp.Compare(a.x, b.x) })
	if mixed {
		all.dropTwins()
	}
}

func (all *sightings) dropTwins() {
	for i := range all.list {
		s, box := &all.list[i], all.list[i].object.Box
		all.near(s.shape[0], s.shape[1], float64(box.Width)*(1-twinOverlap), float64(box.Height)*(1-twinOverlap), func(j int) {
			other := &all.list[j]
			s.taken = s.taken || j < i && !other.taken && other.object.Class != s.object.Class && float64(box.IoU(other.object.Box)) > twinOverlap
		})
	}
}

// near visits the sightings whose centres are within dx and dy of a point.
func (all *sightings) near(x, y, dx, dy float64, visit func(index int)) {
	middle := sort.Search(len(all.sweep), func(i int) bool { return float64(all.sweep[i].x) >= x })
	for _, step := range [...]int{1, -1} {
		passed, visited := 0, 0
		for i := middle + min(step, 0); i >= 0 && i < len(all.sweep) && passed < mostPassed && visited < mostVisited; i += step {
			p := all.sweep[i]
			if !(math.Abs(float64(p.x)-x) <= dx) {
				break
			}
			if passed++; math.Abs(float64(p.y)-y) <= dy {
				visited++
				visit(int(p.index))
			}
		}
	}
}
