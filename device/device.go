// Package device describes the places where data lives and units run.
//
// A [Device] hands out pooled [Memory]. A value that holds such memory is a
// [Payload], which the engine copies to the device that a unit asks for and
// releases when its last consumer is done. Unit authors allocate; they never
// copy between devices.
package device

import (
	"context"
	"fmt"
	"strings"
)

// Kind is a family of devices: the part of a device's name before the colon.
type Kind string

// CPU is the kind, and the name, of the host.
const CPU Kind = "cpu"

// KindOf returns the kind of a device's name.
func KindOf(name string) Kind {
	kind, _, _ := strings.Cut(name, ":")
	return Kind(kind)
}

// Device is one processor with its memory. Its methods are safe for concurrent use.
type Device interface {
	// Name is what a graph calls the device, such as "cpu" or "cuda:0".
	Name() string
	Kind() Kind
	// Alloc returns size bytes, which may hold old data.
	Alloc(size int) (Memory, error)
	// Copy starts a transfer between blocks of one size, each of them on this
	// device or on the host, where it has Bytes. A nil Event means that it has already finished.
	Copy(dst, src Memory) (Event, error)
	// InUse is the number of bytes allocated and not yet released.
	InUse() int64
}

// Budgeted is a device with a bound on its memory, as a [Pool] gives it.
type Budgeted interface {
	// Room is the bytes that nodes may still bring there before they should wait.
	Room() int64
}

// Event says when work that a device does in the background has finished.
type Event interface {
	Wait(ctx context.Context) error
}

// Releaser is a value that holds something the garbage collector cannot return.
// Implement it on a pointer type: the engine compares releasers by identity.
type Releaser interface {
	Release()
}

// Payload is a value that can be moved between devices.
type Payload interface {
	Releaser
	Device() Device
	// Size is the number of bytes that a copy transfers.
	Size() int
	// ReadOnly reports whether a library may still be reading the memory, as a decoder reads its earlier frames.
	ReadOnly() bool
	// CopyTo returns an independent copy on dst, usable once the event, if any, is over.
	CopyTo(dst Device) (Payload, Event, error)
}

// Viewed is a payload that keeps other forms of itself, made on demand.
// The engine has it forget them once a unit may have written to it.
type Viewed interface {
	DropViews()
}

// Memory is a block on one device. The zero value is empty.
type Memory struct {
	Device Device
	Size   int
	// Bytes is nil if the host cannot touch the block.
	Bytes []byte
	// Handle is the device's own name for the block, and Offset where this part of it begins.
	Handle any
	Offset int
	// Borrowed is set if the block is a library's own, and so not to be written.
	Borrowed bool

	release func()
}

// Borrow wraps host memory that a library owns. release, which may be nil, gives it back.
func Borrow(host Device, bytes []byte, release func()) Memory {
	return Memory{Device: host, Size: len(bytes), Bytes: bytes, Borrowed: true, release: release}
}

// Part views some of the block, for as long as that lives. Releasing the view does nothing.
func (m *Memory) Part(offset, size int) Memory {
	if offset < 0 || size < 0 || offset+size > m.Size {
		panic(fmt.Sprintf("device: bytes %d to %d are not part of a block of %d", offset, offset+size, m.Size))
	}
	part := *m
	if part.Size, part.Offset, part.release = size, m.Offset+offset, nil; m.Bytes != nil {
		part.Bytes = m.Bytes[offset : offset+size]
	}
	return part
}

// Release gives the block back and empties m, so a second call does nothing.
func (m *Memory) Release() {
	release := m.release
	*m = Memory{}
	if release != nil {
		release()
	}
}

// CopyTo allocates a block on dst and starts copying m into it.
func (m *Memory) CopyTo(dst Device) (Memory, Event, error) {
	block, err := dst.Alloc(m.Size)
	if err != nil {
		return Memory{}, nil, err
	}
	var event Event
	switch {
	case dst.Kind() == CPU:
		event, err = m.Device.Copy(block, *m)
	case m.Device == dst || m.Device.Kind() == CPU:
		event, err = dst.Copy(block, *m)
	default: // two devices know nothing of each other, so it goes by way of the host
		staged := Memory{Size: m.Size, Bytes: make([]byte, m.Size)}
		if event, err = m.Device.Copy(staged, *m); err == nil && event != nil {
			err = event.Wait(context.Background())
		}
		if err == nil {
			event, err = dst.Copy(block, staged)
		}
	}
	if err != nil {
		block.Release()
	}
	return block, event, err
}
