package rules

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/frameloom/frameloom/media"
)

const zoneForm = "NAME = X,Y X,Y X,Y ... [classes=a,b] [dwell=60s]"

// settling is how long an object that stays just within a zone's edge takes to enter.
const settling = time.Second

// zone is a rule, with its occupancy in one stream.
type zone struct {
	shape
	dwell time.Duration

	// borders are those edges of the outline that can be crossed: not the ones along the picture's own.
	outline, borders []edge
	// depth is the most that an object must be inside to enter, so that a narrow zone can be entered too.
	depth           float64
	inside, entered int64
}

func readZone(w written) (z zone, err error) {
	if z.shape, err = readShape(w, 3); err != nil {
		return z, err
	}
	outline := z.edges(point{1, 1}, true)
	if !slices.ContainsFunc(outline, func(e edge) bool { return math.Abs(outline[0].turn(e.to)) > 1e-6*outline[0].length() }) {
		return z, errors.New("its points lie on one line, so nothing can be inside")
	}
	for i, e := range outline {
		if slices.ContainsFunc(outline[:i], e.cuts) {
			return z, errors.New("its sides cross each other; give the points in their order round the edge")
		}
	}
	z.dwell, err = w.duration("dwell", 0)
	return z, err
}

func (z *zone) fit(size point) {
	z.outline = z.edges(size, true)
	z.borders = slices.DeleteFunc(slices.Clone(z.outline), func(e edge) bool {
		return e.from.x == e.to.x && (e.to.x == 0 || e.to.x == size.x) || e.from.y == e.to.y && (e.to.y == 0 || e.to.y == size.y)
	})
	var area, round float64
	for _, e := range z.outline {
		area, round = area+e.turn(point{})/2, round+e.length()
	}
	z.depth = math.Abs(area) / round / 2 // a quarter of a strip's width
}

// contains counts the edges to a point's right.
func (z *zone) contains(p point) (inside bool) {
	for _, e := range z.outline {
		if down := e.to.y > p.y; down != (e.from.y > p.y) && down == (e.turn(p) > 0) {
			inside = !inside
		}
	}
	return inside
}

// stay is where one track stands with one zone.
type stay struct {
	// within says that it was last seen in the outline, and entered that it is counted, under class.
	within, entered, dwelt bool
	class                  string
	since                  time.Duration
}

// visit follows a track that is seen now.
func (w *watch) visit(z *zone, s *stay, o *media.Object, at point, margin float64, first bool) {
	within := z.contains(at)
	if !s.entered {
		class, wanted := z.classes.of(o)
		if within && !s.within {
			s.since = w.now
		}
		s.within = within
		if !within || !wanted || !first && w.now-s.since < settling && !clearOf(z.borders, at, min(margin, z.depth)) {
			return
		}
		s.entered, s.class = true, class
		z.inside++
		z.entered++
		w.meter.count(z.name, "", class, 1)
		w.tell(media.Event{Kind: "enter", Rule: z.name}, o)
	}
	if stayed := w.now - s.since; !within && clearOf(z.borders, at, margin) {
		w.leave(z, s, o, w.now)
	} else if z.dwell > 0 && stayed >= z.dwell && !s.dwelt {
		s.dwelt = true
		w.tell(media.Event{Kind: "dwell", Rule: z.name, Duration: stayed}, o)
	}
}

func (w *watch) leave(z *zone, s *stay, o *media.Object, at time.Duration) {
	z.inside--
	w.meter.count(z.name, "", s.class, -1)
	w.tell(media.Event{Kind: "leave", Rule: z.name, Duration: at - s.since}, o)
	*s = stay{}
}
