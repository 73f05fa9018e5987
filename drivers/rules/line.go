package rules

import (
	"math"

	"github.com/frameloom/frameloom/media"
)

const lineForm = "NAME = X,Y X,Y ... [classes=a,b]"

// line is a rule, with its counts in one stream.
type line struct {
	shape
	path    []edge
	in, out int64
}

func readLine(w written) (line, error) {
	s, err := readShape(w, 2)
	return line{shape: s}, err
}

// passage is where one track stands with one line.
type passage struct {
	// net is the crossings inwards less those outwards, since the track was last clear of the line.
	net int
	// approached says that it has been clear of the line.
	approached bool
}

// follow takes a track's step. Once the track is clear of the line again, it returns the direction in which it has crossed, if any.
func (l *line) follow(p *passage, step edge, margin float64) string {
	for _, e := range l.path {
		before, after := e.turn(step.from) > 0, e.turn(step.to) > 0
		if before == after || (step.turn(e.from) > 0) == (step.turn(e.to) > 0) {
			continue
		}
		if after {
			p.net++
		} else {
			p.net--
		}
	}
	if p.net == 0 && p.approached || !clearOf(l.path, step.to, margin) {
		return ""
	}
	p.approached = true
	return l.settle(p, step.to)
}

// settle gives the direction of what is pending. The side must agree: jitter at a line's end crosses it one way, and goes back round it.
func (l *line) settle(p *passage, at point) string {
	net := p.net
	p.net = 0
	switch {
	case net > 0 && l.side(at) > 0:
		return "in"
	case net < 0 && l.side(at) <= 0:
		return "out"
	}
	return ""
}

// side is above 0 to the right of the nearest edge. Off a corner, two are as near, and the one that the point faces decides.
func (l *line) side(p point) (side float64) {
	nearest := math.Inf(1)
	for _, e := range l.path {
		if away, off := e.away(p), e.turn(p)/e.length(); away < nearest || away == nearest && math.Abs(off) > math.Abs(side) {
			nearest, side = away, off
		}
	}
	return side
}

// cross counts a track's crossing, if it made one and is of the line's classes.
func (w *watch) cross(l *line, o *media.Object, direction string) {
	if direction == "" {
		return
	}
	class, wanted := l.classes.of(o)
	if !wanted {
		return
	}
	if direction == "in" {
		l.in++
	} else {
		l.out++
	}
	w.meter.count(l.name, direction, class, 1)
	w.tell(media.Event{Kind: "cross", Rule: l.name, Direction: direction}, o)
}
