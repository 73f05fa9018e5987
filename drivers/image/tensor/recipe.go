// Package tensor makes a model's input of a frame, in one pass on the host or one launch a batch on a device.
// A [Recipe] says how, and [Make] does it. It needs neither OpenCV nor FFmpeg.
package tensor

import (
	"fmt"
	"image"
	"math"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/internal/resample"
	"github.com/frameloom/frameloom/media"
)

// Layout is the order of a picture tensor's axes.
type Layout string

// The layouts.
const (
	NCHW Layout = "nchw"
	NHWC Layout = "nhwc"
	// Folded is NCHW at half the size, with the four pixels of each 2x2 block as
	// twelve channels: top left, bottom left, top right, bottom right. It is
	// what the first step of YOLOX makes.
	Folded Layout = "folded"
	// Grey is NCHW with brightness as its one channel, which takes the first mean and deviation. Only the host makes it.
	Grey Layout = "grey"
)

// Resize is how a picture is put into a tensor of another shape.
type Resize string

// The ways to resize. Corner and Centre keep the proportions, and pad the rest.
const (
	Corner  Resize = "corner"
	Centre  Resize = "centre"
	Stretch Resize = "stretch"
)

// Place returns where a picture lies in a tensor.
func (r Resize) Place(picture, tensor image.Point) image.Rectangle {
	if r == Stretch {
		return image.Rectangle{Max: tensor}
	}
	// YOLOX rounds the short side down, and the models that centre it round to the nearest.
	scaled := func(side, to, from int) int {
		if r == Centre {
			return max(1, (side*to+from/2)/from)
		}
		return max(1, side*to/from)
	}
	size := image.Pt(tensor.X, scaled(picture.Y, tensor.X, picture.X))
	if size.Y > tensor.Y {
		size = image.Pt(scaled(picture.X, tensor.Y, picture.Y), tensor.Y)
	}
	if r == Centre {
		return image.Rectangle{Max: size}.Add(tensor.Sub(size).Div(2))
	}
	return image.Rectangle{Max: size}
}

// Recipe says how a frame becomes a tensor with a batch axis of 1.
type Recipe struct {
	// Size is the tensor's, in pixels, and Picture the part of it that shows the upright frame.
	Size    image.Point
	Picture image.Rectangle
	Layout  Layout
	// Element is Float32, Float16 or Uint8.
	Element media.Element
	Colours
}

// Colours turns a level from 0 to 255 into a value: (level x Scale - Mean) / Std.
type Colours struct {
	BGR   bool
	Scale float64
	// Mean and Std are in the tensor's order of channels.
	Mean, Std [3]float64
	// Pad is the level around the picture.
	Pad float64
}

// Shape is that of the recipe's tensors.
func (r *Recipe) Shape() media.Shape {
	switch r.Layout {
	case NHWC:
		return media.Shape{1, r.Size.Y, r.Size.X, 3}
	case Grey:
		return media.Shape{1, 1, r.Size.Y, r.Size.X}
	case Folded:
		return media.Shape{1, 12, r.Size.Y / 2, r.Size.X / 2}
	default:
		return media.Shape{1, 3, r.Size.Y, r.Size.X}
	}
}

// allocate returns room for a tensor, unless the recipe makes no sense.
func (r *Recipe) allocate(dev device.Device) (media.Tensor, error) {
	switch {
	case r.Element != media.Float32 && r.Element != media.Float16 && r.Element != media.Uint8:
		return media.Tensor{}, fmt.Errorf("cannot make a %s tensor of a picture", r.Element)
	case r.Layout == Grey && dev.Kind() != device.CPU:
		return media.Tensor{}, fmt.Errorf("cannot make a grey tensor on %s", dev.Name())
	case r.Picture.Empty() || !r.Picture.In(image.Rectangle{Max: r.Size}) || r.Layout == Folded && (r.Size.X|r.Size.Y)%2 != 0:
		return media.Tensor{}, fmt.Errorf("cannot put a picture at %v of a %s tensor of %v", r.Picture, r.Layout, r.Size)
	}
	return media.NewTensor(dev, r.Element, r.Shape())
}

// axis maps positions in the tensor to a stored axis of the frame.
type axis struct {
	start, end int // in the tensor
	stored     int // the pixels that they show, from origin on
	flip       bool
	origin     int
}

// centre returns where a position lies among the pixels that are shown.
func (a axis) centre(place int) float64 {
	centre := (float64(place-a.start) + 0.5) * float64(a.stored) / float64(a.end-a.start)
	if a.flip {
		return float64(a.stored) - centre
	}
	return centre
}

// at returns the two stored pixels around a position, and the share of the second.
func (a axis) at(place int) (first, second int, fraction float64) {
	whole, fraction := math.Modf(min(max(a.centre(place)-0.5, 0), float64(a.stored-1)))
	return a.origin + int(whole), a.origin + min(int(whole)+1, a.stored-1), fraction
}

// axes returns the ways along and across a frame's stored rows.
func (r *Recipe) axes(frame *media.Frame) (along, across axis) {
	return r.axesOf(image.Rect(0, 0, frame.Width, frame.Height), frame.Orientation)
}

func (r *Recipe) axesOf(area image.Rectangle, turn media.Orientation) (along, across axis) {
	in := stored(r.Picture, turn)
	return axis{in.Min.X, in.Max.X, area.Dx(), turn.FlipX, area.Min.X}, axis{in.Min.Y, in.Max.Y, area.Dy(), turn.FlipY, area.Min.Y}
}

// stored swaps the axes of a part of the tensor if the frame lies on its side.
func stored(in image.Rectangle, turn media.Orientation) image.Rectangle {
	if turn.Transpose {
		return image.Rect(in.Min.Y, in.Min.X, in.Max.Y, in.Max.X)
	}
	return in
}

// offset is the index of a value. In every layout it is the sum of the offsets of x, y and channel alone.
func (r *Recipe) offset(x, y, channel int) int {
	switch r.Layout {
	case NHWC:
		return (y*r.Size.X+x)*3 + channel
	case Folded:
		channel += 3 * (y%2 + x%2*2)
		return (channel*(r.Size.Y/2)+y/2)*(r.Size.X/2) + x/2
	default:
		return (channel*r.Size.Y+y)*r.Size.X + x
	}
}

func (c *Colours) value(level float64, channel int) float64 {
	return (level*c.Scale - c.Mean[channel]) / c.Std[channel]
}

// channels folds the range, the matrix and the normalisation into one step from sampled planes to values.
// A sample is unit times a level of an 8-bit picture.
func (r *Recipe) channels(format media.Format, unit float64) (channels [3]resample.Channel) {
	matrix, zero := format.ToRGB()
	if r.Layout == Grey {
		red, blue := media.BT601.Weights()
		for plane := range matrix[0] {
			matrix[0][plane] = red*matrix[0][plane] + (1-red-blue)*matrix[1][plane] + blue*matrix[2][plane]
		}
	} else if r.BGR {
		matrix[0], matrix[2] = matrix[2], matrix[0]
	}
	for i := range channels {
		level := 0.0
		for plane, weight := range matrix[i] {
			channels[i].Weights[plane] = float32(weight / unit * r.Scale / r.Std[i])
			level -= weight * zero[plane]
		}
		black, white := float32(r.value(0, i)), float32(r.value(255, i))
		channels[i].Offset, channels[i].Low, channels[i].High = float32(r.value(level, i)), min(black, white), max(black, white)
	}
	return channels
}

func (r *Recipe) depth() int {
	if r.Layout == Grey {
		return 1
	}
	return 3
}
