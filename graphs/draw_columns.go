package graphs

import (
	"cmp"
	"math"
	"slices"
)

// column is what moves sideways as one: an unbranched run of cells, or a frame.
type column struct {
	cells []*cell
	frame *frame
	// x is its middle. wish is where its neighbours would have it, and least and most are wish pushed each way.
	x, wish, least, most float64
}

const rounds = 40

// placeColumns starts from the graph's spanning tree, which has no crossings, and lets each column drift towards its neighbours.
func (l *layout) placeColumns() {
	for _, f := range l.frames[1:] {
		f.own = &column{frame: f, cells: []*cell{{top: f.top, bottom: f.bottom}}}
		f.outer.columns = append(f.outer.columns, f.own)
	}
	next := 0.0
	for _, c := range l.boxes {
		if c.column == nil {
			grow(c, &next)
		}
	}
	skyline := make([]float64, len(l.rows))
	for round := range rounds {
		l.frames[0].arrange(skyline, round >= rounds*3/4)
	}
}

// grow makes the columns from a cell down, each above the middle of those that it leads to first.
func grow(c *cell, next *float64) {
	col, first := &column{}, *next
	c.in.columns = append(c.in.columns, col)
	for {
		c.column, col.cells = col, append(col.cells, c)
		if len(c.below) != 1 || len(c.below[0].above) != 1 || c.below[0].in != c.in {
			break
		}
		c = c.below[0]
	}
	for _, below := range c.below {
		if below.column == nil {
			grow(below, next)
		}
	}
	const pitch = 160
	*next = max(*next, first+pitch)
	col.x = (first + *next - pitch) / 2
}

// arrange moves a frame's columns as near to their wishes as they fit, and draws the frame around them.
func (f *frame) arrange(skyline []float64, straighten bool) {
	for _, col := range f.columns {
		if col.frame != nil {
			col.frame.arrange(skyline, straighten)
		}
	}
	for _, col := range f.columns {
		col.wish = col.x + col.pull(straighten)
	}
	slices.SortStableFunc(f.columns, func(a, b *column) int { return cmp.Compare(a.wish, b.wish) })
	// Pushing right and pushing left each leave no overlap, and so neither does their mean.
	for _, sign := range []float64{1, -1} {
		for r := f.top; r <= f.bottom; r++ {
			skyline[r] = math.Inf(-1)
		}
		for _, col := range f.columns {
			col.least, col.most = col.most, sign*col.push(skyline, sign*col.wish)
		}
		slices.Reverse(f.columns)
	}
	for _, col := range f.columns {
		col.shift((col.least+col.most)/2 - col.x)
	}
	f.closeGaps()
	if f.own != nil {
		left, right := f.extent()
		title, _ := textSize([]string{f.title})
		f.own.x, f.own.cells[0].width = (left+right)/2, max(right-left, title)+2*framePad
	}
}

// pull is how far a column would move: towards the mean of its neighbours or, to straighten an arrow, to one that is near that.
func (c *column) pull(straighten bool) float64 {
	if c.frame != nil {
		sum, n := 0.0, 0.0
		for _, inner := range c.frame.columns {
			for _, other := range inner.neighbours() {
				if other.in != c.frame {
					sum, n = sum+other.column.x-inner.x, n+1
				}
			}
		}
		return sum / (n + 1)
	}
	neighbours := c.neighbours()
	sum := 0.0
	for _, other := range neighbours {
		sum += other.column.x - c.x
	}
	if !straighten {
		return sum / float64(len(neighbours)+1)
	}
	const near = 40
	if above := c.cells[0].above; len(above) == 1 && math.Abs(above[0].column.x-c.x) < near {
		return above[0].column.x - c.x
	}
	return 0
}

func (c *column) neighbours() []*cell {
	return slices.Concat(c.cells[0].above, c.cells[len(c.cells)-1].below)
}

// push returns the first place from x on that is clear of a skyline, and adds the column to that.
func (c *column) push(skyline []float64, x float64) float64 {
	for _, cell := range c.cells {
		reach := math.Inf(-1)
		for _, edge := range skyline[cell.top : cell.bottom+1] {
			if edge > reach {
				reach = edge
			}
		}
		x = max(x, reach+cell.width/2)
	}
	for _, cell := range c.cells {
		edge := x + cell.width/2 + sideGap
		for r := cell.top; r <= cell.bottom; r++ {
			skyline[r] = edge
		}
	}
	return x
}

func (c *column) shift(by float64) {
	if c.x += by; c.frame != nil {
		for _, inner := range c.frame.columns {
			inner.shift(by)
		}
	}
}

// closeGaps takes out the empty strips that run from a frame's top to its bottom.
func (f *frame) closeGaps() {
	columns := slices.SortedStableFunc(slices.Values(f.columns), func(a, b *column) int { return cmp.Compare(a.x-a.reach(), b.x-b.reach()) })
	right, closed := columns[0].x, 0.0
	for _, col := range columns {
		closed += max(0, col.x-col.reach()-right-2*sideGap)
		right = max(right, col.x+col.reach())
		col.shift(-closed)
	}
	for _, col := range columns {
		col.shift(closed / 2)
	}
}

// reach is half of the widest cell.
func (c *column) reach() (reach float64) {
	for _, cell := range c.cells {
		reach = max(reach, cell.width/2)
	}
	return reach
}

func (f *frame) extent() (left, right float64) {
	left, right = math.Inf(1), math.Inf(-1)
	for _, col := range f.columns {
		left, right = min(left, col.x-col.reach()), max(right, col.x+col.reach())
	}
	return left, right
}
