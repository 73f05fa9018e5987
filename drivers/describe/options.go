package describe

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/frameloom/frameloom/drivers/image/tensor"
	"github.com/frameloom/frameloom/drivers/inference"
	"github.com/frameloom/frameloom/flowunit"
)

// ModelOptions say which model runs, and override what its files say of its input.
type ModelOptions struct {
	Model     inference.Ref       `option:"model" required:"true" help:"An ONNX file or hf:OWNER/REPO[/FILE]."`
	Output    string              `option:"output" help:"The name of the model's output to read, if it has several."`
	Engine    inference.Engine    `option:"engine" default:"auto" oneof:"auto,onnxruntime,openvino,tensorrt" help:"The runtime. On the CPU, auto takes OpenVINO if that agrees with ONNX Runtime and is faster."`
	Precision inference.Precision `option:"precision" default:"f32" oneof:"f32,f16,bf16" help:"bf16 needs engine openvino, and f16 that or tensorrt. Both change results slightly."`

	Size     []int     `option:"size" help:"The input's width and height, for a model with free sides."`
	Channels string    `option:"channels" default:"rgb" oneof:"rgb,bgr" help:"The order of the colours."`
	Scale    float64   `option:"scale" min:"0" help:"A value is (level x scale - mean) / std. Giving any of the three replaces all that the model would get; scale is then 1/255, or 1 if a mean or std is above 1."`
	Mean     []float64 `option:"mean" help:"One number, or one for each channel."`
	Std      []float64 `option:"std" help:"One number, or one for each channel."`
}

// LabelOptions name a model's classes.
type LabelOptions struct {
	Labels flowunit.Path `option:"labels" help:"A file of class names, one a line, to use instead of the model's."`
}

// Validate implements [flowunit.Validator].
func (o *ModelOptions) Validate() error {
	counts := []int{0, 1, 3}
	switch {
	case o.Model == "":
		return errors.New("model is empty: give an ONNX file or hf:OWNER/REPO")
	case !slices.Contains(counts, len(o.Mean)) || !slices.Contains(counts, len(o.Std)) || slices.Contains(o.Std, 0):
		return errors.New("mean and std take one or three numbers each, and std cannot be 0")
	case len(o.Size) > 0 && (len(o.Size) != 2 || slices.Min(o.Size) < 1 || slices.Max(o.Size) > maxSide):
		return fmt.Errorf("size takes a width and a height from 1 to %d, as in [224, 224]", maxSide)
	}
	return nil
}

func (o *ModelOptions) recolour(c *tensor.Colours) {
	c.BGR = o.Channels == "bgr"
	given := slices.Concat(o.Mean, o.Std)
	if o.Scale == 0 && len(given) == 0 {
		return
	}
	if c.Scale = cmp.Or(o.Scale, 1.0/255); len(given) > 0 && slices.Max(given) > 1 {
		c.Scale = cmp.Or(o.Scale, 1)
	}
	c.Mean, c.Std = perChannel(o.Mean, 0), perChannel(o.Std, 1)
}

func perChannel(given []float64, otherwise float64) [3]float64 {
	switch len(given) {
	case 3:
		return [3]float64(given)
	case 1:
		otherwise = given[0]
	}
	return [3]float64{otherwise, otherwise, otherwise}
}
