package rules

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/frameloom/frameloom/media"
)

// classList is the classes that a line or zone counts. An empty one counts all.
type classList []string

// of returns the class under which an object is counted, if it is.
func (l classList) of(o *media.Object) (string, bool) {
	for _, class := range l {
		if strings.EqualFold(class, o.Label) {
			return class, true
		}
	}
	return o.Label, len(l) == 0
}

// shape is what lines and zones share.
type shape struct {
	name    string
	corners [][2]float32 // shares of the picture
	classes classList
}

var comma = regexp.MustCompile(` *, *`)

func readShape(w written, least int) (s shape, err error) {
	s.name = w.name
	for text := range strings.FieldsSeq(comma.ReplaceAllString(w.body, ",")) {
		corner, err := readCorner(text)
		if err != nil {
			return s, err
		}
		if s.corners = append(s.corners, corner); len(s.corners) > maxCorners {
			return s, fmt.Errorf("it may have at most %d points", maxCorners)
		}
	}
	if s.corners = slices.Compact(s.corners); len(s.corners) < least {
		return s, fmt.Errorf("it needs at least %d different points, each as X,Y", least)
	}
	s.classes, err = w.classes()
	return s, err
}

func readCorner(text string) (corner [2]float32, _ error) {
	x, y, _ := strings.Cut(text, ",")
	for i, part := range [...]string{x, y} {
		value, err := strconv.ParseFloat(part, 32)
		if err != nil || math.IsNaN(value) {
			return corner, fmt.Errorf("%.60q is not a point; write points such as 0.25,0.5 with spaces between them", text)
		}
		if value < 0 || value > 1 {
			return corner, fmt.Errorf("the point %.60s is outside the picture: X and Y are shares of its width and height, from 0 to 1, "+
				"not pixels; divide by its size, so that 960,270 of 1920x1080 is 0.5,0.25", text)
		}
		corner[i] = float32(value)
	}
	return corner, nil
}

// point is in pixels, with y downwards.
type point struct{ x, y float64 }

// edge is a straight piece of a shape.
type edge struct{ from, to point }

// edges returns a shape's pieces on a picture of some size.
func (s *shape) edges(size point, closed bool) (edges []edge) {
	at := func(i int) point {
		corner := s.corners[i%len(s.corners)]
		return point{float64(corner[0]) * size.x, float64(corner[1]) * size.y}
	}
	for i := range s.corners {
		if e := (edge{at(i), at(i + 1)}); e.from != e.to && (closed || i+1 < len(s.corners)) {
			edges = append(edges, e)
		}
	}
	return edges
}

// turn is above 0 for a point on the edge's right-hand side: the edge's length times the distance from its line.
func (e edge) turn(p point) float64 {
	return (e.to.x-e.from.x)*(p.y-e.from.y) - (e.to.y-e.from.y)*(p.x-e.from.x)
}

// cuts reports whether two edges pass through each other. To touch is not enough.
func (e edge) cuts(o edge) bool {
	return e.turn(o.from)*e.turn(o.to) < 0 && o.turn(e.from)*o.turn(e.to) < 0
}

func (e edge) length() float64 { return math.Hypot(e.to.x-e.from.x, e.to.y-e.from.y) }

// away is the square of a point's distance.
func (e edge) away(p point) float64 {
	dx, dy, near := e.to.x-e.from.x, e.to.y-e.from.y, e.from
	if along := ((p.x-e.from.x)*dx + (p.y-e.from.y)*dy) / (dx*dx + dy*dy); along >= 1 {
		near = e.to
	} else if along > 0 {
		near = point{e.from.x + along*dx, e.from.y + along*dy}
	}
	return (p.x-near.x)*(p.x-near.x) + (p.y-near.y)*(p.y-near.y)
}

// clearOf reports whether a point is further than a margin from every edge.
func clearOf(edges []edge, p point, margin float64) bool {
	for _, e := range edges {
		if e.away(p) <= margin*margin {
			return false
		}
	}
	return true
}

// footing returns where an object is, and how far that may wander while it stands still.
func footing(b media.Box, size point) (at point, margin float64) {
	const (
		leastMargin = 4    // pixels
		share       = 0.07 // of the box's mean side
		// inset keeps a box that the picture cuts off inside a zone that is drawn to the picture's edge.
		inset = 0.01
	)
	at = point{float64(b.Left + b.Width/2), float64(b.Top + b.Height)}
	at = point{max(inset, min(at.x, size.x-inset)), max(inset, min(at.y, size.y-inset))}
	return at, max(leastMargin, share*math.Sqrt(float64(b.Width)*float64(b.Height)))
}
