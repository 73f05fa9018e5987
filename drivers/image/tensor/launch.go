package tensor

import (
	"context"
	_ "embed"
	"fmt"
	"math"
	"reflect"
	"unsafe"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/internal/resample"
	"github.com/frameloom/frameloom/media"
)

//go:embed kernel.cl
var source string

var kernel = &device.Kernel{Name: "frames_to_tensors", Source: source}

// Kernels are those that [Make] and [Crops] launch.
var Kernels = []*device.Kernel{kernel, spreadKernel}

// job is what the kernel knows of one frame and its tensor.
type job struct {
	block, width, height, elementSize int32
	// The steps are from a value to those of the next pixel and the next but one, and to the next channel.
	stepsX, stepsY   [2]int32
	stepChannel      int32
	transpose, depth int32
	along, across    jobAxis
	planes           [3]jobPlane
	// The channels' weights are on samples as they are stored.
	channels [3]resample.Channel
	pad      [3]float32
}

type jobAxis struct{ start, length, stored, flip int32 }

type jobPlane struct{ block, offset, stride, shiftX, shiftY int32 }

// batch is the arguments of one launch.
type batch struct {
	jobs   []job
	blocks []device.Memory
	size   [3]int
}

// launch fills the tensors. Launches take effect in order, so the last one's event stands for all.
func launch(dev device.Device, frames []*media.Frame, recipes []*Recipe, tensors []media.Tensor) (last device.Event, err error) {
	launcher, err := launcherOf(dev)
	if err != nil {
		return nil, err
	}
	for i, frame := range frames {
		if err := checkReach(frame, recipes[i]); err != nil {
			return nil, err
		}
	}
	var b batch
	for i, frame := range frames {
		b.add(frame, recipes[i], tensors[i])
		if i+1 < len(frames) && len(b.blocks)+b.needs(frames[i+1]) <= launcher.MaxBlocks() {
			continue
		}
		jobs := unsafe.Slice((*byte)(unsafe.Pointer(&b.jobs[0])), len(b.jobs)*int(unsafe.Sizeof(job{})))
		event, err := launcher.Launch(kernel, b.size, jobs, int32(len(b.jobs)), b.blocks)
		if err != nil {
			if last != nil {
				_ = last.Wait(context.Background()) // before its blocks are released; the first error is the one to report
			}
			return nil, err
		}
		last, b = event, batch{}
	}
	return last, nil
}

func launcherOf(dev device.Device) (device.Launcher, error) {
	launcher, ok := dev.(device.Launcher)
	if !ok {
		return nil, fmt.Errorf("%s runs no kernels", dev.Name())
	}
	return launcher, nil
}

// checkReach refuses what would take the kernel outside a block, or past its 32-bit arithmetic.
func checkReach(frame *media.Frame, r *Recipe) error {
	const longest = 1 << 16
	if max(r.Size.X, r.Size.Y) > longest || r.Shape().Count() > math.MaxInt32 {
		return fmt.Errorf("cannot make a tensor of %v on a device: the limits are %d pixels a side and %d values", r.Size, longest, math.MaxInt32)
	}
	return checkPlanes(frame)
}

func checkPlanes(frame *media.Frame) error {
	if err := media.CheckSize(frame.Width, frame.Height); err != nil {
		return err
	}
	for i, plane := range frame.Planes {
		width, height := frame.PlaneSize(i)
		if plane.Stride < 0 || (height-1)*plane.Stride+width*frame.Format.SampleSize() > plane.Size || plane.Offset+plane.Size > math.MaxInt32 {
			return fmt.Errorf("plane %d of a %dx%d frame, with rows %d bytes apart, does not fit its %d bytes", i, frame.Width, frame.Height, plane.Stride, plane.Size)
		}
	}
	return nil
}

// find returns the place of the block that some memory is part of, or -1. Crops of one frame share its blocks.
func (b *batch) find(memory device.Memory) int {
	if memory.Handle == nil || !reflect.TypeOf(memory.Handle).Comparable() {
		return -1
	}
	for i := range b.blocks {
		if b.blocks[i].Handle == memory.Handle {
			return i
		}
	}
	return -1
}

// needs is the most blocks that a frame and its tensor would add.
func (b *batch) needs(frame *media.Frame) int {
	count := 1
	for _, plane := range frame.Planes {
		if b.find(plane.Memory) < 0 {
			count++
		}
	}
	return count
}

func (b *batch) place(memory device.Memory) int32 {
	i := b.find(memory)
	if i < 0 {
		i, b.blocks = len(b.blocks), append(b.blocks, memory)
	}
	return int32(i)
}

func (b *batch) add(frame *media.Frame, r *Recipe, tensor media.Tensor) {
	format := frame.Format
	step := func(x, y, channel int) int32 { return int32(r.offset(x, y, channel)) }
	along, across := r.axes(frame)
	j := job{
		block: b.place(tensor.Memory), width: int32(r.Size.X), height: int32(r.Size.Y), elementSize: int32(r.Element.Size()),
		stepsX: [2]int32{step(1, 0, 0), step(2, 0, 0)}, stepsY: [2]int32{step(0, 1, 0), step(0, 2, 0)}, stepChannel: step(0, 0, 1),
		transpose: flag(frame.Orientation.Transpose), depth: int32(format.Depth),
		along: along.forJob(), across: across.forJob(),
		channels: r.channels(format, math.Ldexp(1, format.Depth-8)),
	}
	for i, plane := range frame.Planes {
		chroma := min(i, 1)
		j.planes[i] = jobPlane{b.place(plane.Memory), int32(plane.Offset), int32(plane.Stride), int32(chroma * format.ShiftX), int32(chroma * format.ShiftY)}
		j.pad[i] = float32(r.value(r.Pad, i))
	}
	b.jobs = append(b.jobs, j)
	b.size = [3]int{max(b.size[0], r.Size.X), max(b.size[1], r.Size.Y), len(b.jobs)}
}

func (a axis) forJob() jobAxis {
	return jobAxis{int32(a.start), int32(a.end - a.start), int32(a.stored), flag(a.flip)}
}

func flag(set bool) int32 {
	if set {
		return 1
	}
	return 0
}
