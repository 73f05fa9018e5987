package media

import "slices"

// Objects is what was found in one frame.
type Objects struct {
	// Width and Height are those of the upright picture.
	Width, Height int
	// List is ordered by falling score.
	List []Object
	// Weak holds boxes that scored too little for List. Only a tracker uses them, to keep its tracks alive.
	Weak []Object
	// Basis says whether the detector looked at this frame.
	Basis Basis
	// Labels are all that the detector may give, if it has said. Every frame and clone shares them, so they must not be changed.
	Labels []string
}

// Basis is where a frame's objects come from.
type Basis uint8

const (
	// Detected objects were found in this frame.
	Detected Basis = iota
	// Skipped objects are those of the last frame that was looked at, and may have moved since.
	Skipped
	// Still objects are those of the last frame that was looked at, and nothing has moved since.
	Still
)

// String returns detected, skipped or still.
func (b Basis) String() string { return [...]string{"detected", "skipped", "still"}[b] }

// Clone returns a copy that shares nothing with o but its Labels.
func (o *Objects) Clone() *Objects {
	clone := *o
	clone.List, clone.Weak = slices.Clone(o.List), slices.Clone(o.Weak)
	for _, list := range [...][]Object{clone.List, clone.Weak} {
		for i := range list {
			list[i] = list[i].Clone()
		}
	}
	return &clone
}

// Object is one thing in a picture.
type Object struct {
	Label string
	Class int
	Score float32
	Box   Box
	// Track is the object's number within its stream, from 1, or 0 without a tracker.
	Track int64
	// Points are a face's landmarks or a body's joints, in the model's order.
	Points []Point
	// Mask is its shape within Box, if the model gives one.
	Mask *Mask
	// Embedding and Attributes are what later models made of the object, if any did.
	Embedding  []float32
	Attributes []Attribute
}

// Clone returns a copy that shares nothing with o.
func (o Object) Clone() Object {
	o.Points, o.Embedding, o.Attributes = slices.Clone(o.Points), slices.Clone(o.Embedding), slices.Clone(o.Attributes)
	if m := o.Mask; m != nil {
		o.Mask = &Mask{m.Width, m.Height, slices.Clone(m.Cells)}
	}
	return o
}

// Point is a place in pixels of the upright picture.
type Point struct{ X, Y, Score float32 }

// Attribute is a classifier's answer about an object, such as the Label "red" for the Name "colour".
type Attribute struct {
	Name, Label string
	Score       float32
}

// Box is a rectangle in pixels of the upright picture.
type Box struct {
	Left, Top, Width, Height float32
}

// Clip returns the part of b inside a picture, which is empty if there is none.
func (b Box) Clip(width, height int) Box {
	return b.intersect(Box{Width: float32(width), Height: float32(height)})
}

// Empty reports whether b has no area. A box with a NaN in it has none.
func (b Box) Empty() bool { return !(b.Width > 0 && b.Height > 0) }

// IoU is the area that two boxes share over the area that they cover.
func (b Box) IoU(other Box) float32 {
	shared := b.intersect(other)
	if shared.Empty() {
		return 0
	}
	area := shared.Width * shared.Height
	return area / (b.Width*b.Height + other.Width*other.Height - area)
}

func (b Box) intersect(other Box) Box {
	left, top := max(b.Left, other.Left), max(b.Top, other.Top)
	right := min(b.Left+b.Width, other.Left+other.Width)
	bottom := min(b.Top+b.Height, other.Top+other.Height)
	return Box{left, top, max(0, right-left), max(0, bottom-top)}
}
