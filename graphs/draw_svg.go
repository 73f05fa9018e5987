package graphs

import (
	"cmp"
	"fmt"
	"html"
	"slices"
	"strings"
)

const margin, arrowHead = 16.0, 7.0

type canvas struct {
	strings.Builder
	*layout
}

// SVG returns the picture as an SVG file, which refers to nothing outside itself.
func (d *Drawing) SVG() string {
	c := &canvas{layout: d.layOut()}
	left, right := c.frames[0].extent()
	last := c.rows[len(c.rows)-1]
	width, height := right-left+2*margin, last.y+last.height+last.foot+2*margin
	c.printf(`<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%.0f" viewBox="%.0f %.0f %.0[1]f %.0[2]f"><!-- %[5]s -->`,
		width, height, left-margin, -margin, DrawnMark)
	c.printf(`<rect class="paper" x="%.0f" y="%.0f" width="100%%" height="100%%" fill="#fff"/>`, left-margin, -margin)
	c.printf(`<g font-family="DejaVu Sans Mono,Menlo,Consolas,monospace" font-size="12" text-anchor="middle">`)
	for _, f := range c.frames[1:] {
		x, y, w, h := c.bounds(f)
		c.printf(`<rect class="cluster" x="%.1f" y="%.1f" width="%.1f" height="%.1f" rx="8" fill="%s" stroke="%s"/>`, x, y, w, h, clusterFill, clusterInk)
	}
	starts, ends := c.sockets(d.arrows)
	for i, a := range d.arrows {
		c.arrow(a, c.routes[i], starts[i], ends[i])
	}
	for i, a := range d.arrows {
		if label := c.routes[i][1]; a.lines != nil {
			top, _ := c.span(label)
			c.label(a.lines, label.column.x, top, label.in, copyInks[a.copying])
		}
	}
	for _, f := range c.frames[1:] {
		x, y, _, _ := c.bounds(f)
		w, _ := textSize([]string{f.title})
		c.label([]string{f.title}, x+framePad+w/2, y+4, f, ink)
	}
	for _, b := range d.boxes {
		c.box(b)
	}
	c.printf("</g></svg>")
	return c.String()
}

func (c *canvas) printf(format string, args ...any) { fmt.Fprintf(c, format+"\n", args...) }

func (c *canvas) bounds(f *frame) (x, y, width, height float64) {
	width, y = f.own.cells[0].width, c.rows[f.top].y-f.head
	return f.own.x - width/2, y, width, c.rows[f.bottom].y + c.rows[f.bottom].height + f.foot - y
}

// sockets spreads the ends of arrows along their boxes, in the order of where they lead.
func (c *canvas) sockets(arrows []*arrow) (starts, ends []float64) {
	spread := func(end func(*arrow) *box, next func(route []*cell) *cell) []float64 {
		xs, byBox := make([]float64, len(arrows)), map[*box][]int{}
		for i, a := range arrows {
			byBox[end(a)] = append(byBox[end(a)], i)
		}
		for b, own := range byBox {
			slices.SortStableFunc(own, func(i, j int) int { return cmp.Compare(next(c.routes[i]).column.x, next(c.routes[j]).column.x) })
			cell := c.boxes[b.id]
			pitch := min(36, max(0, cell.width-24)/float64(len(own)))
			for n, i := range own {
				xs[i] = cell.column.x + pitch*(float64(n)-float64(len(own)-1)/2)
			}
		}
		return xs
	}
	return spread(func(a *arrow) *box { return a.from }, func(route []*cell) *cell { return route[1] }),
		spread(func(a *arrow) *box { return a.to }, func(route []*cell) *cell { return route[len(route)-2] })
}

func (c *canvas) arrow(a *arrow, route []*cell, x, end float64) {
	_, y := c.span(route[0])
	tip, _ := c.span(route[len(route)-1])
	path := fmt.Sprintf("M%.1f %.1f", x, y)
	// A short arrow with nothing to avoid takes one curve, not two.
	if len(route) == 3 && a.lines == nil && c.rows[route[1].top].height == 0 {
		route = []*cell{route[0], route[2]}
	}
	for i, cell := range route[1:] {
		before, after, to := c.rows[route[i].bottom], c.rows[cell.top], cell.column.x
		y0, y1 := before.y+before.height+before.foot, after.y-after.head
		if i == len(route)-2 {
			to, y1 = end, min(y1, tip-arrowHead)
		}
		if to != x {
			path += fmt.Sprintf("V%.1fC%.1f %.1f %.1f %.1[3]f %.1[4]f %.1[5]f", y0, x, (y0+y1)/2, to, y1)
		}
		x = to
	}
	dashes := ""
	if a.drops {
		dashes = ` stroke-dasharray="5 4"`
	}
	c.printf(`<path class="edge" d="%sV%.1f" fill="none" stroke="%s" stroke-width="%g"%s/>`, path, tip-arrowHead, copyInks[a.copying], copyWidths[a.copying], dashes)
	c.printf(`<path class="tip" d="M%.1f %.1fl-4 -%[3]gh8z" fill="%s"/>`, end, tip, arrowHead, copyInks[a.copying])
}

// label writes on a patch of its frame's colour, which hides the arrows beneath.
func (c *canvas) label(lines []string, x, top float64, in *frame, colour string) {
	class, fill := "patch", clusterFill
	if in.outer == nil {
		class, fill = "paper", "#fff"
	}
	width, height := textSize(lines)
	c.printf(`<rect class="%s" x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="%s"/>`, class, x-width/2, top, width, height, fill)
	c.text(lines, x, top, ` fill="`+colour+`"`)
}

func (c *canvas) text(lines []string, x, top float64, attributes string) {
	for i, line := range lines {
		c.printf(`<text x="%.1f" y="%.1f"%s>%s</text>`, x, top+lineHeight*float64(i+1)-4, attributes, html.EscapeString(line))
	}
}

func (c *canvas) box(b *box) {
	cell := c.boxes[b.id]
	top, _ := c.span(cell)
	x, w, h := cell.column.x, cell.width, cell.height
	mark := ""
	if b.step != "" {
		mark = ` data-step="` + html.EscapeString(b.step) + `"`
	}
	paint := fmt.Sprintf(`fill="%s" stroke="%s"%s`, shapeFills[b.shape], ink, mark)
	if b.shape == conditionShape {
		c.printf(`<path class="node" d="M%.1f %.1fh%.1[3]fl12 %.1[4]fl-12 %.1[4]fh-%.1[3]fl-12 -%.1[4]fz" %[5]s/>`, x-w/2+12, top, w-24, h/2, paint)
	} else {
		radius := map[shape]float64{unitShape: 5, portShape: h / 2, junctionShape: h / 2}[b.shape]
		c.printf(`<rect class="node" x="%.1f" y="%.1f" width="%.1f" height="%.1f" rx="%g" %s/>`, x-w/2, top, w, h, radius, paint)
	}
	if b.shape == scopeShape {
		c.printf(`<path d="M%.1f %.1fv%.1fm%.1f 0v-%.1[3]f" stroke="%[5]s"/>`, x-w/2+6, top, h, w-12, ink)
	}
	if b.lines != nil {
		c.text(b.lines[:1], x, top+6, ` font-weight="bold"`+mark)
		c.text(b.lines[1:], x, top+6+lineHeight, ` fill="`+ink+`"`+mark)
	}
}
