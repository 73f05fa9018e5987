package image

import (
	"fmt"
	"image"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/drivers/image/tensor"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
)

func init() {
	flowunit.Register[crop](flowunit.Spec{
		Name: "crop", Kind: flowunit.Map, Concurrent: true,
		Help: "Cuts a box out of the upright picture. A box that is partly outside is clipped; one that is wholly outside fails the frame.",
	})
}

type crop struct {
	Frames  flowunit.In[*media.Frame]
	Cropped flowunit.Out[*media.Frame] `port:"frames"`

	Left   int `option:"left" help:"Of the box, in pixels."`
	Top    int `option:"top" help:"Of the box, in pixels."`
	Width  int `option:"width" required:"true" min:"1" help:"Of the box, in pixels."`
	Height int `option:"height" required:"true" min:"1" help:"Of the box, in pixels."`

	node *flowunit.Node
}

func (u *crop) Open(node *flowunit.Node) error {
	u.node = node
	return nil
}

func (u *crop) Process(item flowunit.Item) error {
	box := media.Box{Left: float32(u.Left), Top: float32(u.Top), Width: float32(u.Width), Height: float32(u.Height)}
	frame, err := Crop(u.node.Device, u.Frames.Get(item), box)
	if err == nil {
		u.Cropped.Put(item, frame)
	}
	return err
}

// Crop copies the pixels that a box of the upright picture touches into a new frame on the host, which the
// caller releases. It is an error if there are none. A crop that starts inside a block of
// subsampled chroma comes out as 4:4:4, so that every pixel keeps its exact colour.
func Crop(host device.Device, frame *media.Frame, box media.Box) (*media.Frame, error) {
	area := storedArea(frame, box)
	if area.Empty() {
		width, height := frame.Upright()
		return nil, fmt.Errorf("cannot crop %gx%g at (%g, %g): none of it is in the %dx%d picture", box.Width, box.Height, box.Left, box.Top, width, height)
	}
	format := tensor.CropFormat(frame.Format, area.Min)
	cropped, err := derive(host, frame, area.Size(), format)
	if err != nil {
		return nil, err
	}
	for i := range frame.Planes {
		if i > 0 && format != frame.Format {
			spreadChroma(cropped, frame, i, area.Min)
			continue
		}
		part := planeArea(format, i, area)
		for y := range part.Dy() {
			copy(cropped.Row(i, y), frame.Row(i, part.Min.Y+y)[part.Min.X*format.SampleSize():])
		}
	}
	return cropped, nil
}

// spreadChroma gives each pixel of a 4:4:4 crop the sample of the block that it lay in.
func spreadChroma(cropped, frame *media.Frame, i int, corner image.Point) {
	shiftX, shiftY := uint(frame.Format.ShiftX), frame.Format.ShiftY
	for y := range cropped.Height {
		to, from := cropped.Row(i, y), frame.Row(i, (corner.Y+y)>>shiftY)
		switch {
		case y > 0 && (corner.Y+y)>>shiftY == (corner.Y+y-1)>>shiftY:
			copy(to, cropped.Row(i, y-1))
		case frame.Format.SampleSize() == 1:
			for x := range to {
				to[x] = from[(corner.X+x)>>shiftX]
			}
		default:
			for x := range cropped.Width {
				at := (corner.X + x) >> shiftX
				to[2*x], to[2*x+1] = from[2*at], from[2*at+1]
			}
		}
	}
}
