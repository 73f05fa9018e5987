package main

import (
	"errors"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
)

var kernel = &device.Kernel{Name: "brighten", Source: `
KERNEL void brighten(BLOCKS(planes), int offset, int stride, int width, int height, float gain) {
    if (INDEX_X >= width || INDEX_Y >= height) return;
    GLOBAL uchar *luma = BLOCK(planes, 0) + offset + INDEX_Y * stride + INDEX_X;
    float level = *luma * gain;
    *luma = level < 255.0f ? (uchar)level : 255;
}`}

type brighten struct {
	In   flowunit.In[*media.Frame]  `port:"frames"`
	Out  flowunit.Out[*media.Frame] `port:"frames"`
	Gain float64                    `option:"gain" default:"2" min:"0" help:"The factor on luma."`
}

func (u *brighten) Process(item flowunit.Item) error {
	frame, err := u.In.Writable(item) // the engine has brought it to the device
	if err != nil {
		return err
	}
	if frame.Format.Depth != 8 || frame.Format.Matrix == media.RGB {
		return errors.New("brighten takes only 8-bit YUV")
	}
	luma := frame.Planes[0]
	done, err := item.Device().(device.Launcher).Launch(kernel, [3]int{frame.Width, frame.Height, 1},
		[]device.Memory{luma.Memory}, int32(luma.Offset), int32(luma.Stride), int32(frame.Width), int32(frame.Height), float32(u.Gain))
	if err == nil {
		u.Out.PutWhen(item, frame, done)
	}
	return err
}

func init() {
	flowunit.Register[brighten](flowunit.Spec{Name: "brighten", Devices: []device.Kind{"cuda", "opencl"}, Launches: true, Concurrent: true})
}
