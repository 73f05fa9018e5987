package main

import (
	"fmt"
	"image"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/drivers/image/tensor"
	"github.com/frameloom/frameloom/media"
)

// The work, which gpu_torch.py repeats.
const (
	batch, width, height = 32, 1920, 1080
	side                 = 640
	sampleStep           = 997
)

type batchResult struct {
	Seconds float64 `json:"seconds"`
	// Samples are every sampleStep-th value of the last tensor, so that the peer can show that it does the same work.
	Samples []float32 `json:"samples"`
}

// tensors times a batch of frames that are already on the device.
func (b bench) tensors(host, dev device.Device) (result batchResult, err error) {
	size := image.Pt(side, side)
	recipe := &tensor.Recipe{
		Size: size, Picture: tensor.Centre.Place(image.Pt(width, height), size), Layout: tensor.NCHW, Element: media.Float32,
		Colours: tensor.Colours{Pad: 114, Scale: 1.0 / 255, Mean: [3]float64{0.485, 0.456, 0.406}, Std: [3]float64{0.229, 0.224, 0.225}},
	}
	frames, recipes := make([]*media.Frame, batch), make([]*tensor.Recipe, batch)
	for i := range frames {
		if frames[i], err = pattern(host, dev, i); err != nil {
			return result, err
		}
		defer frames[i].Release()
		recipes[i] = recipe
	}
	var made media.Tensors
	defer made.Release()
	took, err := b.median(func() error {
		made.Release()
		list, event, err := tensor.Make(dev, frames, recipes)
		made.List = list
		return await(event, err)
	})
	if err != nil {
		return result, err
	}
	last, event, err := made.List[batch-1].CopyTo(host)
	defer last.Release()
	if err := await(event, err); err != nil {
		return result, err
	}
	values := media.Values[float32](media.Tensor{Memory: last})
	for i := 0; i < len(values); i += sampleStep {
		result.Samples = append(result.Samples, values[i])
	}
	result.Seconds = took.Seconds()
	fmt.Fprintf(b.out, "  %d frames of %dx%d to %dx%[4]d float32 tensors: %.3f ms\n", batch, width, height, side, 1e3*result.Seconds)
	return result, nil
}

// pattern returns the nth frame, on dev. Its planes are zigzags, with no jump that two ways of scaling would treat differently.
func pattern(host, dev device.Device, n int) (*media.Frame, error) {
	frame, err := media.NewFrame(host, width, height, media.Format{Depth: 8, ShiftX: 1, ShiftY: 1, Matrix: media.BT709})
	if err != nil {
		return nil, err
	}
	defer frame.Release()
	for i := range frame.Planes {
		_, rows := frame.PlaneSize(i)
		for y := range rows {
			row := frame.Row(i, y)
			for x := range row {
				phase := (x+y)/4 + 50*i + n
				row[x] = byte(28 + max(phase%400-200, 200-phase%400))
			}
		}
	}
	moved, event, err := frame.CopyTo(dev)
	if err != nil {
		return nil, err
	}
	if err := await(event, nil); err != nil {
		moved.Release()
		return nil, err
	}
	return moved.(*media.Frame), nil
}
