package video

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/device/cuda"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/media"
)

// hardware is a device's decoder, or why that does not open. It is shared under a hardwareKey, the device's name.
type (
	hardware struct {
		*ffmpeg.Hardware
		err error
	}
	hardwareKey string
)

func (d *decode) CheckDevice(name string) error {
	if device.KindOf(name) != cuda.Kind {
		return nil
	}
	return errors.Join(ffmpeg.CheckNVDEC(), device.CheckKernels(name))
}

func (d *decode) openHardware() {
	d.hardware = map[string]hardware{}
	for _, dev := range d.node.Devices {
		name := cmp.Or(d.node.Accelerator, dev.Name())
		if device.KindOf(name) == device.CPU {
			continue
		}
		opened, err := flowunit.Share(d.node, hardwareKey(name), func() (*ffmpeg.Hardware, error) {
			if gpu, ok := dev.(*cuda.Device); ok {
				return ffmpeg.OpenCUDA(gpu.Context(), gpu.Stream()) // the stream of our kernels, which so come after a surface is written
			}
			return openVAAPI(name)
		})
		d.hardware[name] = hardware{opened, err}
	}
}

// newDecoder uses the stream's hardware if it has some that works.
func (s *decoding) newDecoder(item flowunit.Item, codec *ffmpeg.Codec) (*ffmpeg.Decoder, error) {
	node, source := s.unit.node, item.Source().Name
	name := cmp.Or(node.Accelerator, item.Device().Name())
	fellBack := func(why error) {
		if !s.warned {
			s.warned = true
			node.Log.Warn(fmt.Sprintf("%s is decoded in software, not on %s: %v", source, name, why))
		}
	}
	if h, ok := s.unit.hardware[name]; ok && !codec.Still() {
		if h.err == nil {
			return ffmpeg.NewHardwareDecoder(codec, s.threads, node.Host, h.Hardware, fellBack)
		}
		fellBack(fmt.Errorf("its decoder does not open: %w", h.err))
	}
	return ffmpeg.NewDecoder(codec, s.threads, node.Host)
}

// take returns the frame last received: on the stream's GPU if it was decoded there, and else on the host.
func (s *decoding) take(item flowunit.Item) (*media.Frame, error) {
	if !s.decoder.OnGPU() {
		return s.decoder.Take()
	}
	surface, err := s.decoder.Surface()
	if err != nil {
		return nil, err
	}
	gpu := item.Device().(*cuda.Device)
	var blocks [3]device.Memory
	for i, c := range surface.Components {
		blocks[i] = gpu.Wrap(c.Address, c.Size)
	}
	return unpackSurface(gpu, surface, blocks)
}
