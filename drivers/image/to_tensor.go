// Package image has the units that work on pictures: to_tensor, draw, resize, crop, rotate, blur, crops and attach.
package image

import (
	"errors"
	"image"
	"slices"

	"github.com/frameloom/frameloom/drivers/image/tensor"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
)

func init() {
	flowunit.Register[toTensor](flowunit.Spec{
		Name: "to_tensor", Kind: flowunit.Map, Concurrent: true,
		Help: "Makes a model's input of a frame in one pass. A value is (level x scale - mean) / std, for levels from 0 to 255.",
	})
}

type toTensor struct {
	Frames  flowunit.In[*media.Frame]
	Tensors flowunit.Out[*media.Tensors]

	Width   int           `option:"width" required:"true" min:"1" max:"8192" help:"Of the tensor, in pixels."`
	Height  int           `option:"height" required:"true" min:"1" max:"8192" help:"Of the tensor, in pixels."`
	Resize  tensor.Resize `option:"resize" default:"stretch" oneof:"stretch,centre,corner" help:"How the picture is fitted; centre and corner pad it."`
	Pad     float64       `option:"pad" default:"114" min:"0" max:"255" help:"The level around the picture."`
	Order   string        `option:"channels" default:"rgb" oneof:"rgb,bgr" help:"The order of the colours."`
	Scale   float64       `option:"scale" default:"1" help:"Factor on each level, such as 0.00392157 for 0 to 1."`
	Mean    []float64     `option:"mean" default:"0,0,0" help:"Of each channel."`
	Std     []float64     `option:"std" default:"1,1,1" help:"Of each channel."`
	Layout  tensor.Layout `option:"layout" default:"nchw" oneof:"nchw,nhwc" help:"The order of the axes."`
	Element media.Element `option:"element" default:"float32" oneof:"float32,float16,uint8" help:"The type of the values."`

	node *flowunit.Node
}

func (u *toTensor) Validate() error {
	if len(u.Mean) != 3 || len(u.Std) != 3 || slices.Contains(u.Std, 0) {
		return errors.New("mean and std take three numbers each, and std cannot be 0")
	}
	return nil
}

func (u *toTensor) Open(node *flowunit.Node) error {
	u.node = node
	return nil
}

func (u *toTensor) Process(item flowunit.Item) error {
	frame := u.Frames.Get(item)
	size := image.Pt(u.Width, u.Height)
	recipe := tensor.Recipe{
		Size: size, Picture: u.Resize.Place(image.Pt(frame.Upright()), size), Layout: u.Layout, Element: u.Element,
		Colours: tensor.Colours{BGR: u.Order == "bgr", Scale: u.Scale, Mean: [3]float64(u.Mean), Std: [3]float64(u.Std), Pad: u.Pad},
	}
	made, err := recipe.Tensor(u.node.Device, frame)
	if err == nil {
		u.Tensors.Put(item, &media.Tensors{List: []media.Tensor{made}, Note: recipe.Picture})
	}
	return err
}
