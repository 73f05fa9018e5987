package image

import (
	"errors"

	"github.com/frameloom/frameloom/drivers/image/tensor"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
)

func init() {
	flowunit.Register[rotate](flowunit.Spec{
		Name: "rotate", Kind: flowunit.Map, Concurrent: true,
		Help: "Turns or mirrors the upright picture, without moving a pixel, on whatever device it lies.",
	})
}

type rotate struct {
	Frames  flowunit.In[*media.Frame]  `device:"any"`
	Rotated flowunit.Out[*media.Frame] `port:"frames" like:"frames"`

	Degrees int  `option:"degrees" help:"Clockwise: 0, 90, 180 or 270."`
	Mirror  bool `option:"mirror" help:"Swap left and right, after the turn."`
}

var turns = map[int]media.Orientation{
	0: {}, 90: {FlipY: true, Transpose: true}, 180: {FlipX: true, FlipY: true}, 270: {FlipX: true, Transpose: true},
}

func (u *rotate) Validate() error {
	if _, ok := turns[u.Degrees]; !ok {
		return errors.New("degrees must be 0, 90, 180 or 270")
	}
	return nil
}

// Process borrows the input's planes. Neither frame can then be written in
// place: the input has one more holder, and what is borrowed is read-only.
func (u *rotate) Process(item flowunit.Item) error {
	frame := u.Frames.Get(item)
	rotated := frame.Like()
	rotated.Orientation = frame.Orientation.Then(turns[u.Degrees]).Then(media.Orientation{FlipX: u.Mirror})
	release := u.Frames.Keep(item).Release
	for i, plane := range frame.Planes {
		rotated.Planes[i], release = media.Plane{Memory: tensor.Lend(plane.Memory, release), Stride: plane.Stride}, nil
	}
	u.Rotated.Put(item, rotated)
	return nil
}
