package image

import (
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"

	"github.com/frameloom/frameloom/media"
)

// ruleInk is white for a line, and for a zone cyan while it is empty and yellow while it is not.
func (c *canvas) ruleInk(rule media.Rule) ink {
	switch {
	case rule.Kind == "line":
		return c.levels(color.RGBA{R: 255, G: 255, B: 255})
	case rule.Counts["inside"] > 0:
		return c.levels(color.RGBA{R: 255, G: 225, B: 10})
	}
	return c.levels(color.RGBA{R: 10, G: 225, B: 255})
}

func (c *canvas) corners(rule media.Rule) []image.Point {
	corners := make([]image.Point, len(rule.Corners))
	for i, share := range rule.Corners {
		corners[i] = c.within(image.Pt(int(share[0]*float32(c.size.X)), int(share[1]*float32(c.size.Y))), image.Point{})
	}
	return corners
}

// rule draws a zone's outline, or a line with an arrow on each of its pieces that points to the side that is in.
func (c *canvas) rule(rule media.Rule) {
	corners, colour := c.corners(rule), c.ruleInk(rule)
	for i, from := range corners {
		to := corners[(i+1)%len(corners)]
		if rule.Kind != "line" {
			c.stroke(from, to, colour)
		} else if i+1 < len(corners) {
			c.stroke(from, to, colour)
			c.arrow(from, to, colour)
		}
	}
}

func (c *canvas) arrow(from, to image.Point, colour ink) {
	span, middle, unit := to.Sub(from), from.Add(to).Div(2), 3*float64(c.line())
	length := math.Hypot(float64(span.X), float64(span.Y))
	if length < 2*unit {
		return
	}
	x, y := unit*float64(span.X)/length, unit*float64(span.Y)/length
	at := func(along, right float64) image.Point {
		return middle.Add(image.Pt(int(along*x-right*y), int(along*y+right*x)))
	}
	for _, tail := range [...]image.Point{middle, at(-1, 2.5), at(1, 2.5)} {
		c.stroke(tail, at(0, 4), colour)
	}
}

// counts writes each rule's name and counts at its highest corner, and below any that are there already.
func (c *canvas) counts(rules []media.Rule) {
	var taken []image.Rectangle
	numbers := map[string]int{}
	for _, rule := range rules {
		if len(rule.Corners) == 0 {
			continue
		}
		name, count := rule.Name, fmt.Sprint(rule.Counts["inside"])
		if numbers[rule.Kind]++; !writable(name) {
			name = fmt.Sprint(rule.Kind, " ", numbers[rule.Kind])
		}
		if rule.Kind == "line" {
			count = fmt.Sprintf("%d in, %d out", rule.Counts["in"], rule.Counts["out"])
		}
		label := c.label(name+": "+count, 1.3)
		highest := slices.MinFunc(c.corners(rule), func(a, b image.Point) int { return a.Y - b.Y })
		area := image.Rectangle{Max: label.size}.Add(c.within(highest.Sub(image.Pt(0, label.size.Y)), label.size))
		for slices.ContainsFunc(taken, area.Overlaps) {
			area = area.Add(image.Pt(0, label.size.Y))
		}
		taken = append(taken, area)
		c.write(label, area.Min, c.ruleInk(rule))
	}
}
