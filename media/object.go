package media

import "slices"

// Objects is what was found in one frame.
type Objects struct {
	// Width and Height are those of the upright picture.
	Width, Height int
	// List is ordered by falling score.
	List []Object
}

// Clone returns a copy that shares nothing with o.
func (o *Objects) Clone() *Objects {
	list := slices.Clone(o.List)
	for i := range list {
		list[i].Embedding, list[i].Attributes = slices.Clone(list[i].Embedding), slices.Clone(list[i].Attributes)
	}
	return &Objects{o.Width, o.Height, list}
}

// Object is one thing in a picture.
type Object struct {
	Label string
	Class int
	Score float32
	Box   Box
	// Embedding and Attributes are what later models made of the object, if any did.
	Embedding  []float32
	Attributes []Attribute
}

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
