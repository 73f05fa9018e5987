package graphs

import (
	"math"
	"slices"
)

// The layout is in layers, from the top. Boxes lie in the even rows and the
// labels of arrows in the odd ones. An arrow runs straight down through cells of
// its own, and changes column only between rows, so it never crosses a box.

// Sizes, in pixels.
const (
	charWidth, lineHeight = 7.3, 15.0
	sideGap, rowGap       = 14.0, 22.0
	titleRoom, framePad   = 26.0, 12.0
)

// cell is the room of a box, a label or a stretch of an arrow, in the rows from top to bottom.
type cell struct {
	top, bottom   int
	width, height float64
	in            *frame
	above, below  []*cell
	column        *column
}

// frame is the room of a cluster.
type frame struct {
	*cluster
	top, bottom int
	head, foot  float64 // how far it reaches beyond its rows
	outer       *frame
	columns     []*column
	own         *column // what stands for it in its outer frame
}

type layout struct {
	boxes  []*cell   // by id
	routes [][]*cell // of each arrow, with the boxes at its ends
	cells  []*cell
	frames []*frame // outer ones first
	rows   []row
}

// row holds cells from y down, and the borders of frames in the head and foot around that.
type row struct{ y, height, head, foot, turn float64 }

func textSize(lines []string) (width, height float64) {
	for _, line := range lines {
		chars := 0.0
		for _, r := range line {
			if chars++; r >= 0x2e80 { // East Asian scripts and emoji are twice as wide
				chars++
			}
		}
		width = max(width, chars*charWidth)
	}
	return width, float64(len(lines)) * lineHeight
}

func (d *Drawing) layOut() *layout {
	l, ranks := &layout{}, d.ranks()
	l.rows = make([]row, 2*slices.Max(append(ranks, 0))+1)
	l.boxes = make([]*cell, len(d.boxes))
	l.addFrame(d.root, nil, ranks)
	for _, a := range d.arrows {
		l.routes = append(l.routes, l.route(a))
	}
	l.placeColumns()
	l.placeRows()
	return l
}

// ranks puts each box below its producers. Then, as far as its consumers let it, one with more edges
// out than in sinks to shorten them, and one that a cluster starts with sinks to the others that it starts with.
func (d *Drawing) ranks() []int {
	ranks, ins, consumers := make([]int, len(d.boxes)), make([]int, len(d.boxes)), make([][]int, len(d.boxes))
	fedWithin := make([]bool, len(d.boxes))
	for _, a := range d.arrows {
		from, to := a.from.id, a.to.id
		ranks[to], ins[to], consumers[from] = max(ranks[to], ranks[from]+1), ins[to]+1, append(consumers[from], to)
		for c := a.from.in; c != nil; c = c.parent {
			fedWithin[to] = fedWithin[to] || c == a.to.in
		}
	}
	starts := map[*cluster]int{}
	for _, b := range d.boxes {
		if !fedWithin[b.id] {
			starts[b.in] = max(starts[b.in], ranks[b.id])
		}
	}
	for id, b := range slices.Backward(d.boxes) {
		lowest := math.MaxInt
		for _, consumer := range consumers[id] {
			lowest = min(lowest, ranks[consumer]-1)
		}
		if len(consumers[id]) > ins[id] {
			ranks[id] = lowest
		} else if !fedWithin[id] {
			ranks[id] = min(lowest, starts[b.in])
		}
	}
	return ranks
}

func (l *layout) addFrame(c *cluster, outer *frame, ranks []int) *frame {
	f := &frame{cluster: c, outer: outer, top: math.MaxInt}
	l.frames = append(l.frames, f)
	for _, b := range c.boxes {
		width, height := textSize(b.lines)
		pad := map[shape]float64{conditionShape: 20, scopeShape: 12}[b.shape]
		if width, height = width+20+pad, height+12; b.shape == junctionShape {
			width = height
		}
		r := 2 * ranks[b.id]
		l.boxes[b.id], f.top, f.bottom = l.addCell(f, r, width, height), min(f.top, r), max(f.bottom, r)
	}
	var inners []*frame
	for _, inner := range c.clusters {
		in := l.addFrame(inner, f, ranks)
		inners, f.top, f.bottom = append(inners, in), min(f.top, in.top), max(f.bottom, in.bottom)
	}
	f.head, f.foot = titleRoom, framePad
	for _, in := range inners {
		if in.top == f.top {
			f.head = max(f.head, in.head+titleRoom)
		}
		if in.bottom == f.bottom {
			f.foot = max(f.foot, in.foot+framePad)
		}
	}
	return f
}

func (l *layout) addCell(in *frame, r int, width, height float64) *cell {
	c := &cell{top: r, bottom: r, width: width, height: height, in: in}
	l.cells, l.rows[r].height = append(l.cells, c), max(l.rows[r].height, height)
	return c
}

// route gives an arrow a cell for its label, and one in each frame that it passes through.
func (l *layout) route(a *arrow) []*cell {
	from, to := l.boxes[a.from.id], l.boxes[a.to.id]
	route := []*cell{from}
	for r := from.top + 1; r < to.top; r++ {
		switch last, in := route[len(route)-1], frameAt(r, from.in, to.in); {
		case last == from:
			width, height := textSize(a.lines)
			route = append(route, l.addCell(in, r, width, height))
		case last.in == in && last.height == 0:
			last.bottom = r
		default:
			route = append(route, l.addCell(in, r, 0, 0))
		}
	}
	route = append(route, to)
	for i, c := range route[1:] {
		route[i].below, c.above = append(route[i].below, c), append(c.above, route[i])
	}
	return route
}

// frameAt is the innermost frame around an arrow's start, or else its end, that reaches a row.
func frameAt(r int, from, to *frame) *frame {
	for from.bottom < r {
		from = from.outer
	}
	for to.top > r {
		to = to.outer
	}
	for f := to; f != nil; f = f.outer {
		if f == from {
			return to
		}
	}
	return from
}

func (l *layout) placeRows() {
	for _, f := range l.frames[1:] {
		l.rows[f.top].head, l.rows[f.bottom].foot = max(l.rows[f.top].head, f.head), max(l.rows[f.bottom].foot, f.foot)
	}
	// An arrow that goes far sideways gets more room to turn in.
	for _, c := range l.cells {
		for _, above := range c.above {
			l.rows[c.top].turn = max(l.rows[c.top].turn, min(4*rowGap, rowGap+math.Abs(c.column.x-above.column.x)/12))
		}
	}
	y := 0.0
	for i := range l.rows {
		r := &l.rows[i]
		r.y = y + r.turn + r.head
		y = r.y + r.height + r.foot
	}
}

// span is where a cell starts and ends, downwards.
func (l *layout) span(c *cell) (top, bottom float64) {
	r := l.rows[c.top]
	top = r.y + (r.height-c.height)/2
	return top, top + c.height
}
