package video

import (
	"context"
	"encoding/binary"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/media"
)

// Kernels are those that this package launches.
var Kernels = []*device.Kernel{unpack}

var unpack = &device.Kernel{Name: "unpack", Source: `
typedef struct { int offset, step, stride, width, height, to_stride; } Component;

KERNEL void unpack(GLOBAL const uchar *from_luma, GLOBAL const uchar *from_u, GLOBAL const uchar *from_v,
		GLOBAL uchar *luma, GLOBAL uchar *u, GLOBAL uchar *v, GLOBAL const uchar *table, int size, int shift) {
	int x = INDEX_X, y = INDEX_Y;
	for (int i = 0; i < 3; i++) {
		Component c = ((GLOBAL const Component *)table)[i];
		if (x >= c.width || y >= c.height) return;
		GLOBAL const uchar *from = (i == 0 ? from_luma : i == 1 ? from_u : from_v) + c.offset + y * c.stride + x * c.step;
		GLOBAL uchar *row = (i == 0 ? luma : i == 1 ? u : v) + y * c.to_stride;
		if (size == 1) row[x] = *from;
		else ((GLOBAL ushort *)row)[x] = *(GLOBAL const ushort *)from >> shift;
	}
}`}

// unpackSurface makes a planar frame of a surface on dev, and returns once that is no longer read.
// blocks are those of its components.
func unpackSurface(dev device.Device, s ffmpeg.Surface, blocks [3]device.Memory) (*media.Frame, error) {
	frame, err := media.NewFrame(dev, s.Like.Width, s.Like.Height, s.Like.Format)
	if err != nil {
		return nil, err
	}
	frame.Orientation, frame.PixelAspect = s.Like.Orientation, s.Like.PixelAspect
	var table []byte
	for i, c := range s.Components {
		width, height := frame.PlaneSize(i)
		for _, n := range []int{c.Offset, c.Step, c.Stride, width, height, frame.Planes[i].Stride} {
			table = binary.LittleEndian.AppendUint32(table, uint32(n))
		}
	}
	p := &frame.Planes
	done, err := dev.(device.Launcher).Launch(unpack, [3]int{frame.Width, frame.Height, 1},
		blocks[0], blocks[1], blocks[2], p[0].Memory, p[1].Memory, p[2].Memory, table, int32(frame.Format.SampleSize()), int32(s.Shift))
	if err == nil && done != nil {
		err = done.Wait(context.Background()) // the decoder's next call frees the surface
	}
	if err != nil {
		frame.Release()
		return nil, err
	}
	return frame, nil
}
