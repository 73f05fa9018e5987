package cuda

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/internal/cuda"
)

const (
	maxBlock = 1<<31 - 1
	// Freeing stalls the whole GPU, so the pools keep plenty.
	maxIdle, maxIdlePinned, maxIdleTables = 1 << 30, 256 << 20, 16 << 20
)

// block is the Handle of memory on the GPU, and of pinned memory.
type block struct {
	owner   *Device
	address cuda.Pointer
	// last is the latest operation on the block. It outlives a release, so the next user comes after it too.
	last atomic.Pointer[operation]
	// lent is set once a library has the address, and so may have work for it on the stream.
	lent atomic.Bool
}

func (d *Device) makePools(settings device.Settings) {
	onGPU := func(size int) (device.Memory, error) {
		address, err := d.context.Alloc(size)
		return device.Memory{Device: d, Size: size, Handle: &block{owner: d, address: address}}, err
	}
	onHost := func(size int) (device.Memory, error) {
		bytes, err := d.context.AllocPinned(size)
		return device.Memory{Device: settings.Host, Size: size, Bytes: bytes, Handle: &block{owner: d, address: cuda.PointerTo(bytes)}}, err
	}
	d.memory = device.Pool{New: onGPU, Free: d.free, MaxBlock: maxBlock, MaxIdle: maxIdle, Budget: settings.Budget}
	d.tables = device.Pool{New: onGPU, Free: d.free, MaxBlock: maxBlock, MaxIdle: maxIdleTables}
	d.pinned = device.Pool{New: onHost, Free: d.free, MaxBlock: maxBlock, MaxIdle: maxIdlePinned}
	d.staging = device.Pool{New: onHost, Free: d.free, MaxBlock: pieceSize, MaxIdle: maxPieces * pieceSize}
	d.stagingSlots = make(chan struct{}, maxPieces)
}

// free can fail only in a context that is broken, as every other call then reports.
func (d *Device) free(m device.Memory) {
	b := m.Handle.(*block)
	if last := b.last.Load(); last != nil {
		<-last.done
	}
	if m.Bytes != nil {
		_ = d.context.FreePinned(m.Bytes)
	} else {
		_ = d.context.Free(b.address)
	}
}

// Alloc implements [device.Device]. If the GPU or the budget has no room, the error holds [device.ErrFull].
func (d *Device) Alloc(size int) (device.Memory, error) { return d.alloc(&d.memory, size) }

// AllocPinned returns host memory that this device copies to and from directly, without staging.
// Leave it alone until such a copy's event is over, and release it before the device is closed.
func (d *Device) AllocPinned(size int) (device.Memory, error) { return d.alloc(&d.pinned, size) }

func (d *Device) alloc(pool *device.Pool, size int) (m device.Memory, err error) {
	err = d.use("allocating", func() error {
		if m, err = pool.Alloc(size); errors.Is(err, cuda.ErrOutOfMemory) {
			pool.Drain()
			m, err = pool.Alloc(size)
		}
		if errors.Is(err, cuda.ErrOutOfMemory) {
			return fmt.Errorf("%w: no room for %d bytes: %w", device.ErrFull, size, err)
		}
		if err == nil {
			m.Handle.(*block).lent.Store(false)
		}
		return err
	})
	return m, err
}

// Wrap makes a block of a library's memory in [Device.Context], for kernels and copies to read. They come after
// what the library has given to [Device.Stream]. The memory stays the library's, and must last until their events
// are over: it is outside the budget, and releasing the block does nothing.
func (d *Device) Wrap(address uintptr, size int) device.Memory {
	b := &block{owner: d, address: cuda.Pointer(address)}
	b.lent.Store(true)
	return device.Memory{Device: d, Size: size, Handle: b, Borrowed: true}
}

// InUse implements [device.Device]. It does not count pinned memory.
func (d *Device) InUse() int64 { return d.memory.InUse() }

// Room implements [device.Budgeted].
func (d *Device) Room() int64 { return d.memory.Room() }

// own returns the block behind memory that came from this device, pinned or not, and else nil.
func (d *Device) own(m device.Memory) *block {
	if b, ok := m.Handle.(*block); ok && b.owner == d {
		return b
	}
	return nil
}

// Address returns the CUdeviceptr of memory on a GPU, with its Offset, or 0 for any other memory.
// What a library then does to it on [Device.Stream] comes after the copies begun so far, and before later ones.
// On any other stream the order is the caller's to keep. Either way, the work must end before the block is released.
func Address(m device.Memory) uintptr {
	b, ok := m.Handle.(*block)
	if !ok || m.Bytes != nil {
		return 0
	}
	b.lent.Store(true)
	if d, last := b.owner, b.last.Load(); last.pending() {
		d.order.Lock()
		err := d.work.follow(last)
		d.order.Unlock()
		if err != nil {
			<-last.done
		}
	}
	return uintptr(b.address) + uintptr(m.Offset)
}
