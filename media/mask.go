package media

import (
	"math"
	"slices"
)

// MaxMaskSide keeps a mask small, whatever the size of the picture.
const MaxMaskSide = 160

// Mask is an object's shape: a small bitmap that is stretched over its box, and so moves with it.
type Mask struct {
	Width, Height int
	// Cells, row by row, are true where the object is.
	Cells []bool
}

// NewMask returns the mask of a box, which has a cell for each unit of its sides, up to 160 a side.
// It asks inside about the middle of each cell.
func NewMask(box Box, inside func(x, y float32) bool) *Mask {
	cells := func(side float32) int { return max(1, int(math.Round(float64(min(side, MaxMaskSide))))) }
	m := &Mask{Width: cells(box.Width), Height: cells(box.Height)}
	m.Cells = make([]bool, 0, m.Width*m.Height)
	stepX, stepY := box.Width/float32(m.Width), box.Height/float32(m.Height)
	for row := range m.Height {
		for column := range m.Width {
			m.Cells = append(m.Cells, inside(box.Left+(float32(column)+0.5)*stepX, box.Top+(float32(row)+0.5)*stepY))
		}
	}
	return m
}

// MaskOver returns the mask of a box that shows what the masks of some objects cover, or nil if none has a mask.
func MaskOver(box Box, objects ...Object) *Mask {
	if !slices.ContainsFunc(objects, func(o Object) bool { return o.Mask != nil }) {
		return nil
	}
	return NewMask(box, func(x, y float32) bool {
		for i := range objects {
			if objects[i].Covers(x, y) {
				return true
			}
		}
		return false
	})
}

// Covers reports whether the object has a mask, and that covers a place in the upright picture.
func (o *Object) Covers(x, y float32) bool {
	x, y = (x-o.Box.Left)/o.Box.Width, (y-o.Box.Top)/o.Box.Height
	m := o.Mask
	if m == nil || !(x >= 0 && x < 1 && y >= 0 && y < 1) {
		return false
	}
	cell := int(float64(y)*float64(m.Height))*m.Width + int(float64(x)*float64(m.Width))
	return uint(cell) < uint(len(m.Cells)) && m.Cells[cell]
}
