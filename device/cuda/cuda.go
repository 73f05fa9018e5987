// Package cuda is NVIDIA's GPUs as the devices cuda:0, cuda:1 and so on. Import it for that effect.
//
// It needs NVIDIA's driver when it runs and, for kernels, NVRTC 12 or 13, which it seeks where the
// system keeps libraries, in /usr/local/cuda, or at the path in FRAMELOOM_NVRTC. Building needs neither.
//
// Uploads, kernels and downloads each have a stream, so they overlap, but what is done to any one
// block takes effect in the order in which it was begun. A library joins in through [Device.Ordinal],
// [Device.Context], [Device.Stream], [Address], [Device.Wrap] and [Device.Record].
package cuda

import (
	"errors"
	"fmt"
	"sync"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/internal/cuda"
)

// Kind is the kind of these devices.
const Kind device.Kind = "cuda"

func init() { device.Register(device.Driver{Kind: Kind, Find: Find}) }

// Find lists the GPUs, and starts none of them. Unlike [device.Find], it looks afresh each time.
func Find() ([]device.Found, error) {
	gpus, err := cuda.GPUs()
	var found []device.Found
	for _, gpu := range gpus {
		name := nameOf(gpu)
		found = append(found, device.Found{
			Name: name, Model: gpu.Model, Memory: gpu.Memory, CheckKernels: gpu.CheckCompiler,
			Open: func(settings device.Settings) (device.Device, error) { return open(name, gpu, settings) },
		})
	}
	return found, err
}

func nameOf(gpu cuda.GPU) string { return fmt.Sprintf("%s:%d", Kind, gpu.Ordinal) }

// Device is one GPU, in its primary context. It is a [device.Launcher], and [device.Budgeted].
type Device struct {
	name    string
	gpu     cuda.GPU
	context cuda.Context

	// memory and pinned are the callers'. Ordinary host memory passes through staging, and tables holds kernels' arguments.
	memory, pinned, staging, tables device.Pool
	stagingSlots                    chan struct{}

	// alive is held for reading by each call that uses the context, so that Close waits for them.
	alive  sync.RWMutex
	closed bool

	// order is held while an operation is given to a lane.
	order          sync.Mutex
	up, work, down lane
	spareEvents    chan cuda.Event
	watchers       sync.WaitGroup
	landings       landings

	kernels sync.Map // *device.Kernel to *loaded
}

func open(name string, gpu cuda.GPU, settings device.Settings) (device.Device, error) {
	context, err := gpu.Retain()
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", name, err)
	}
	d := &Device{name: name, gpu: gpu, context: context}
	d.makePools(settings)
	if err := d.startLanes(); err != nil {
		return nil, fmt.Errorf("opening %s: %w", name, errors.Join(err, d.Close()))
	}
	return d, nil
}

// Name implements [device.Device].
func (d *Device) Name() string { return d.name }

// Kind implements [device.Device].
func (*Device) Kind() device.Kind { return Kind }

// Ordinal is the number by which CUDA's libraries know the GPU.
func (d *Device) Ordinal() int { return d.gpu.Ordinal }

// Context is the CUcontext, which is the GPU's primary one. A library may use it until the device is closed.
func (d *Device) Context() uintptr { return d.context.Handle() }

// Stream is the CUstream that kernels run on. A library may add work to it until the device is closed.
func (d *Device) Stream() uintptr { return d.work.stream.Handle() }

// Record returns an event for all that has been given to [Device.Stream] so far.
func (d *Device) Record() (device.Event, error) {
	return d.start("waiting", func() (*operation, error) { return d.submit(&d.work, nil, func() error { return nil }, nil) })
}

// use calls f unless the device is closed, and says in its error what was being done.
func (d *Device) use(doing string, f func() error) error {
	d.alive.RLock()
	defer d.alive.RUnlock()
	err := errors.New("the device is closed")
	if !d.closed {
		err = f()
	}
	if err != nil {
		return fmt.Errorf("%s on %s: %w", doing, d.name, err)
	}
	return nil
}

// start is use for what gives an event.
func (d *Device) start(doing string, f func() (*operation, error)) (device.Event, error) {
	var op *operation
	if err := d.use(doing, func() (err error) { op, err = f(); return err }); err != nil || op == nil {
		return nil, err
	}
	return op, nil
}

// Close waits for the work in hand and frees the device. Blocks that are still in use are an error:
// so that they stay valid, the context then lasts as long as the process.
func (d *Device) Close() error {
	d.alive.Lock()
	defer d.alive.Unlock()
	if d.closed {
		return nil
	}
	d.closed = true
	errs := []error{d.stopLanes(), d.unloadKernels()}
	for _, pool := range []*device.Pool{&d.memory, &d.pinned, &d.staging, &d.tables} {
		pool.Drain()
	}
	if held := d.memory.InUse() + d.pinned.InUse(); held > 0 {
		errs = append(errs, fmt.Errorf("%d bytes are still in use", held))
	} else {
		errs = append(errs, d.context.Release())
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("closing %s: %w", d.name, err)
	}
	return nil
}
