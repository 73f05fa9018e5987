// Package image has the units that work on pictures: to_tensor, draw, resize, crop, rotate, blur, crops and attach.
package image

import (
	"errors"
	"image"
	"slices"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/drivers/image/tensor"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
)

// withKernels is the CPU and the kinds of device that run our kernels.
var withKernels = []device.Kind{device.CPU, "cuda", "opencl"}

func init() {
	flowunit.Register[toTensor](flowunit.Spec{
		Name: "to_tensor", Launches: true, Kind: flowunit.Map, Concurrent: true, Devices: withKernels,
		Help: "Makes a model's input of a frame in one pass or, on a device, of a batch in one launch. A value is (level x scale - mean) / std, for levels from 0 to 255.",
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
}

func (u *toTensor) Validate() error {
	if len(u.Mean) != 3 || len(u.Std) != 3 || slices.Contains(u.Std, 0) {
		return errors.New("mean and std take three numbers each, and std cannot be 0")
	}
	return nil
}

func (u *toTensor) Open(node *flowunit.Node) error {
	if node.Device.Kind() != device.CPU {
		node.Tuning.Batch = 32
	}
	return nil
}

func (u *toTensor) ProcessBatch(items []flowunit.Item) error {
	dev := items[0].Device()
	if dev.Kind() == device.CPU { // a batch would gain nothing, and cost its lists
		for _, item := range items {
			frame := u.Frames.Get(item)
			recipe := u.recipe(frame)
			made, err := recipe.Tensor(dev, frame)
			if err != nil {
				return err
			}
			u.Tensors.Put(item, noted(made, recipe))
		}
		return nil
	}
	frames, recipes := make([]*media.Frame, len(items)), make([]*tensor.Recipe, len(items))
	for i, item := range items {
		frames[i] = u.Frames.Get(item)
		recipes[i] = u.recipe(frames[i])
	}
	tensors, ready, err := tensor.Make(dev, frames, recipes)
	for i, made := range tensors {
		u.Tensors.PutWhen(items[i], noted(made, recipes[i]), ready)
	}
	return err
}

func (u *toTensor) recipe(frame *media.Frame) *tensor.Recipe {
	size := image.Pt(u.Width, u.Height)
	return &tensor.Recipe{
		Size: size, Picture: u.Resize.Place(image.Pt(frame.Upright()), size), Layout: u.Layout, Element: u.Element,
		Colours: tensor.Colours{BGR: u.Order == "bgr", Scale: u.Scale, Mean: [3]float64(u.Mean), Std: [3]float64(u.Std), Pad: u.Pad},
	}
}

func noted(made media.Tensor, recipe *tensor.Recipe) *media.Tensors {
	return &media.Tensors{List: []media.Tensor{made}, Note: recipe.Picture}
}
