// Package opencl is the driver of the devices opencl:N: GPUs, then accelerators, then CPUs that stand in for one.
// Import it for that effect. It needs OpenCL 1.2, whose library is loaded only when a graph could use it.
//
// The host cannot touch a device's memory. Copies and kernels run in the background, in the order in which they were begun.
package opencl

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/internal/opencl"
)

// Kind is that of these devices.
const Kind device.Kind = "opencl"

func init() { device.Register(device.Driver{Kind: Kind, Find: find}) }

func find() ([]device.Found, error) {
	all, err := opencl.Devices()
	slices.SortStableFunc(all, func(a, b opencl.Device) int { return cmp.Compare(rank(a), rank(b)) })
	found := make([]device.Found, len(all))
	for i, info := range all {
		name := fmt.Sprintf("%s:%d", Kind, i)
		found[i] = device.Found{
			Name: name, Model: fmt.Sprintf("%s (%s)", info.Name, info.Platform), Memory: info.Memory, Emulated: info.CPU,
			Open: func(settings device.Settings) (device.Device, error) { return open(name, info, settings) },
		}
	}
	return found, err
}

func rank(info opencl.Device) int {
	switch {
	case info.CPU:
		return 2
	case info.GPU:
		return 0
	}
	return 1
}

type processor struct {
	device.Pool
	name      string
	queue     *opencl.Queue
	maxBlocks int
	kernels   sync.Map // a function that compiles once, by *device.Kernel
}

func open(name string, info opencl.Device, settings device.Settings) (device.Device, error) {
	queue, err := info.Open()
	if err != nil {
		return nil, err
	}
	p := &processor{name: name, queue: queue, maxBlocks: blocksFor(info.MaxParameters)}
	p.Budget, p.MaxBlock = settings.Budget, int(min(info.MaxBuffer, math.MaxInt32))
	p.MaxIdle = int(min(cmp.Or(settings.Budget, info.Memory/2), 1<<30))
	p.New = func(size int) (device.Memory, error) {
		buffer, err := queue.NewBuffer(size)
		return device.Memory{Device: p, Size: size, Handle: buffer}, err
	}
	p.Free = func(block device.Memory) { queue.Free(block.Handle.(*opencl.Buffer)) }
	return p, nil
}

func (p *processor) Name() string    { return p.name }
func (*processor) Kind() device.Kind { return Kind }

// Close waits for the device's work and frees all its memory, in use or not.
func (p *processor) Close() error {
	p.Drain()
	return p.blame(p.queue.Close())
}

func (p *processor) Alloc(size int) (device.Memory, error) {
	block, err := p.Pool.Alloc(size)
	if err != nil && !errors.Is(err, device.ErrFull) { // idle blocks may be what is in the way
		p.Drain()
		block, err = p.Pool.Alloc(size)
	}
	return block, p.blame(err)
}

func (p *processor) Copy(dst, src device.Memory) (device.Event, error) {
	to, from := p.buffer(dst), p.buffer(src)
	switch {
	case dst.Size != src.Size:
		return nil, p.blame(fmt.Errorf("cannot copy %d bytes into %d", src.Size, dst.Size))
	case src.Size == 0:
		return nil, nil
	case to == nil && len(dst.Bytes) < dst.Size || from == nil && len(src.Bytes) < src.Size:
		return nil, p.blame(errors.New("cannot copy a block that is neither here nor on the host"))
	case to != nil && from != nil:
		return p.started(p.queue.Copy(to, dst.Offset, from, src.Offset, src.Size))
	case to != nil:
		return p.started(p.queue.Write(to, dst.Offset, src.Bytes[:src.Size]))
	case from != nil:
		return p.started(p.queue.Read(dst.Bytes[:dst.Size], from, src.Offset))
	}
	copy(dst.Bytes, src.Bytes)
	return nil, nil
}

// buffer is nil unless the block is this device's.
func (p *processor) buffer(block device.Memory) *opencl.Buffer {
	if buffer, ok := block.Handle.(*opencl.Buffer); ok && block.Device == p {
		return buffer
	}
	return nil
}

func (p *processor) started(event *opencl.Event, err error) (device.Event, error) {
	if err != nil {
		return nil, p.blame(err)
	}
	return event, nil
}

func (p *processor) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", p.name, err)
}
