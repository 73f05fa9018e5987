package image

import (
	"cmp"
	"errors"
	"image"

	"gocv.io/x/gocv"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
)

func init() {
	flowunit.Register[resize](flowunit.Spec{
		Name: "resize", Kind: flowunit.Map, Concurrent: true,
		Help: "Scales the upright picture, averaging when it shrinks. Sides in new proportions change the pixels' aspect, so that a player shows the same shape.",
	})
}

type resize struct {
	Frames  flowunit.In[*media.Frame]
	Resized flowunit.Out[*media.Frame] `port:"frames"`

	Width  int `option:"width" min:"0" max:"16384" help:"In pixels. 0 follows the height, in proportion."`
	Height int `option:"height" min:"0" max:"16384" help:"In pixels. 0 follows the width, in proportion."`

	node *flowunit.Node
}

func (u *resize) Validate() error {
	if u.Width == 0 && u.Height == 0 {
		return errors.New("give a width, a height or both")
	}
	return nil
}

func (u *resize) Open(node *flowunit.Node) error {
	u.node = node
	return nil
}

func (u *resize) Process(item flowunit.Item) error {
	frame := u.Frames.Get(item)
	size := u.storedSize(frame)
	if size == image.Pt(frame.Width, frame.Height) {
		u.Resized.Put(item, frame)
		return nil
	}
	resized, err := derive(u.node.Device, frame, size, frame.Format)
	if err != nil {
		return err
	}
	u.Resized.Put(item, resized)
	// The rounding of a side that follows the other is no reason to call square pixels oblong.
	if wide, tall := frame.Width*size.Y, frame.Height*size.X; u.Width > 0 && u.Height > 0 && wide != tall {
		resized.PixelAspect = cmp.Or(frame.PixelAspect, 1) * float64(wide) / float64(tall)
	}
	return eachPlane(frame, resized, func(from gocv.Mat, to *gocv.Mat) error {
		return scaleMat(from, to, image.Pt(to.Cols(), to.Rows()))
	})
}

func (u *resize) storedSize(frame *media.Frame) image.Point {
	width, height := u.Width, u.Height
	if frame.Orientation.Transpose {
		width, height = height, width
	}
	follow := func(side, to, from int) int { return max(1, (side*to+from/2)/from) }
	return image.Pt(cmp.Or(width, follow(frame.Width, height, frame.Height)), cmp.Or(height, follow(frame.Height, width, frame.Width)))
}
