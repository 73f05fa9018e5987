package tensor

import (
	"fmt"
	"image"
	"sync/atomic"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/media"
)

var spreadKernel = &device.Kernel{Name: "spread_chroma", Source: `
KERNEL void spread_chroma(BLOCKS(planes), int u_offset, int u_stride, int v_offset, int v_stride, int sample_size, int shift_x, int shift_y,
                          int left, int top, int width, int height, GLOBAL uchar *spread) {
    if (INDEX_X >= width || INDEX_Y >= height || INDEX_Z > 1) return;
    int y = (top + INDEX_Y) >> shift_y, x = (left + INDEX_X) >> shift_x;
    GLOBAL uchar *from = BLOCK(planes, INDEX_Z) + (INDEX_Z ? v_offset + y * v_stride : u_offset + y * u_stride) + x * sample_size;
    GLOBAL uchar *to = spread + ((INDEX_Z * height + INDEX_Y) * width + INDEX_X) * sample_size;
    for (int i = 0; i < sample_size; i++) to[i] = from[i];
}`}

// CropFormat is the format of a crop that starts at a stored pixel. Inside a block of
// subsampled chroma that is 4:4:4, so that every pixel keeps its exact colour.
func CropFormat(format media.Format, corner image.Point) media.Format {
	if corner.X%(1<<format.ShiftX) != 0 || corner.Y%(1<<format.ShiftY) != 0 {
		format.ShiftX, format.ShiftY = 0, 0
	}
	return format
}

// Crops returns read-only views of some stored areas of a frame on a device, which are ready once the event, if any, is over.
// They share the frame's blocks, so [Make] takes many in one launch. Those that [CropFormat] makes 4:4:4 share one
// more, which a single launch fills with their chroma. release is called when no view needs the frame, also after an error.
func Crops(frame *media.Frame, areas []image.Rectangle, release func()) (views []*media.Frame, event device.Event, err error) {
	var (
		holders atomic.Int32
		spread  device.Memory
		covered image.Rectangle
	)
	drop := func() {
		if holders.Add(-1) == 0 {
			spread.Release()
			release()
		}
	}
	holders.Add(1)
	defer drop()
	if err := checkPlanes(frame); err != nil {
		return nil, nil, err
	}
	for _, area := range areas {
		if area.Empty() || !area.In(image.Rect(0, 0, frame.Width, frame.Height)) {
			return nil, nil, fmt.Errorf("cannot crop %v of a %dx%d frame", area, frame.Width, frame.Height)
		}
		if CropFormat(frame.Format, area.Min) != frame.Format {
			covered = covered.Union(area)
		}
	}
	if !covered.Empty() {
		if spread, event, err = spreadChroma(frame, covered); err != nil {
			return nil, nil, err
		}
	}
	for _, area := range areas {
		view := frame.Like()
		view.Width, view.Height, view.Format = area.Dx(), area.Dy(), CropFormat(frame.Format, area.Min)
		for i, plane := range frame.Planes {
			corner := area.Min
			if i > 0 && view.Format != frame.Format {
				plane = media.Plane{Memory: spread.Part((i-1)*spread.Size/2, spread.Size/2), Stride: covered.Dx() * frame.Format.SampleSize()}
				corner = corner.Sub(covered.Min)
			} else if i > 0 {
				corner = image.Pt(corner.X>>frame.Format.ShiftX, corner.Y>>frame.Format.ShiftY)
			}
			_, rows := view.PlaneSize(i)
			start := corner.Y*plane.Stride + corner.X*frame.Format.SampleSize()
			holders.Add(1)
			view.Planes[i] = media.Plane{Memory: Lend(plane.Part(start, min(rows*plane.Stride, plane.Size-start)), drop), Stride: plane.Stride}
		}
		views = append(views, view)
	}
	return views, event, nil
}

// Lend returns a read-only view of a block on any device. Releasing it calls release, which may be nil.
func Lend(block device.Memory, release func()) device.Memory {
	lent := device.Borrow(block.Device, block.Bytes, release)
	lent.Size, lent.Handle, lent.Offset = block.Size, block.Handle, block.Offset
	return lent
}

// spreadChroma returns a block with a U for each pixel of an area, and then a V.
func spreadChroma(frame *media.Frame, area image.Rectangle) (device.Memory, device.Event, error) {
	launcher, err := launcherOf(frame.Device())
	if err != nil {
		return device.Memory{}, nil, err
	}
	format, u, v := frame.Format, frame.Planes[1], frame.Planes[2]
	spread, err := frame.Device().Alloc(2 * area.Dx() * area.Dy() * format.SampleSize())
	if err != nil {
		return spread, nil, err
	}
	args := []any{[]device.Memory{u.Memory, v.Memory}}
	for _, n := range []int{u.Offset, u.Stride, v.Offset, v.Stride, format.SampleSize(), format.ShiftX, format.ShiftY, area.Min.X, area.Min.Y, area.Dx(), area.Dy()} {
		args = append(args, int32(n))
	}
	event, err := launcher.Launch(spreadKernel, [3]int{area.Dx(), area.Dy(), 2}, append(args, spread)...)
	if err != nil {
		spread.Release()
	}
	return spread, event, err
}
