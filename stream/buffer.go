package stream

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/frameloom/frameloom/device"
)

// ErrReleased is the value of the panic when a handle is used after its release.
// Inside a unit, that panic becomes an error of the stream.
var ErrReleased = errors.New("a buffer was used after its release")

// Buffer is one holder's checked handle on a shared payload. The zero value holds nothing.
type Buffer struct {
	hold       *hold
	generation uint64
}

// A hold is recycled, and its generation tells old handles from the current one.
type hold struct {
	generation atomic.Uint64
	cell       *cell
	view       any // the original, or the copy that MoveTo chose
}

// A cell owns a payload and its copies.
type cell struct {
	holders  atomic.Int32
	original replica

	mu     sync.Mutex
	copies []replica // at most one a device
}

type replica struct {
	payload any
	device  device.Device
	ready   device.Event // of a copy
}

var (
	holds = sync.Pool{New: func() any { return new(hold) }}
	cells = sync.Pool{New: func() any { return new(cell) }}
)

// NewBuffer takes ownership of payload. If that is a [device.Releaser], it is released with the last
// handle, also of earlier buffers that hold it.
func NewBuffer(payload any) Buffer {
	key := ownable(payload)
	if key != nil {
		if shared := shareOwned(key); !shared.IsZero() {
			return shared
		}
	}
	c := cells.Get().(*cell)
	c.original = replica{payload: payload}
	if movable, ok := payload.(device.Payload); ok {
		c.original.device = movable.Device()
	}
	b := c.handle(payload)
	setOwner(key, c)
	return b
}

// Sole reports whether no other handle holds the payload.
func (b Buffer) Sole() bool { return b.checked().cell.holders.Load() == 1 }

func (c *cell) handle(view any) Buffer {
	c.holders.Add(1)
	return c.counted(view)
}

// counted returns a handle that holders already counts.
func (c *cell) counted(view any) Buffer {
	h := holds.Get().(*hold)
	h.cell, h.view = c, view
	return Buffer{h, h.generation.Load()}
}

func (b Buffer) checked() *hold {
	if b.hold == nil || b.hold.generation.Load() != b.generation {
		panic(ErrReleased)
	}
	return b.hold
}

// IsZero reports whether b is the zero value.
func (b Buffer) IsZero() bool { return b.hold == nil }

// Payload returns the value, which is read-only and valid until Release.
func (b Buffer) Payload() any { return b.checked().view }

// Share returns another handle on the same payload, to be released by itself.
func (b Buffer) Share() Buffer {
	h := b.checked()
	return h.cell.handle(h.view)
}

// Release ends this handle. Releasing the zero value does nothing.
func (b Buffer) Release() {
	h := b.hold
	if h == nil {
		return
	}
	if !h.generation.CompareAndSwap(b.generation, b.generation+1) {
		panic(ErrReleased)
	}
	c := h.cell
	h.cell, h.view = nil, nil
	holds.Put(h)
	if c.holders.Add(-1) > 0 {
		return
	}
	// Copies go first: until they are ready, they are reading the original.
	for i := range c.copies {
		c.copies[i].release()
	}
	c.copies = c.copies[:0]
	c.original.release()
	cells.Put(c)
}

func (r *replica) release() {
	if r.ready != nil {
		_ = r.ready.Wait(context.Background()) // nobody is left to care how it went
	}
	if releaser, ok := r.payload.(device.Releaser); ok {
		release(releaser)
	}
	*r = replica{}
}

// InPlace is the quick form of MoveTo: it reports whether there was nothing to copy.
func (b Buffer) InPlace(dst device.Device) bool {
	h := b.checked()
	original := &h.cell.original
	if original.device != nil && original.device != dst {
		return false
	}
	if original.device != nil {
		h.view = original.payload
	}
	return true
}

// MoveTo makes this handle show the payload on dst, and waits until it is ready
// there. A payload goes to a device once, however many handles ask; the call
// that copies it tells copied. A payload without device memory stays as it is.
func (b Buffer) MoveTo(ctx context.Context, dst device.Device, copied func(from, to device.Device, bytes int)) error {
	h := b.checked()
	r := h.cell.original
	if r.device != nil && r.device != dst {
		var err error
		if r, err = h.cell.copyOn(dst, copied); err == nil && r.ready != nil {
			err = r.ready.Wait(ctx)
		}
		if err != nil {
			return fmt.Errorf("copying to %s: %w", dst.Name(), err)
		}
	}
	h.view = r.payload
	return nil
}

func (c *cell) copyOn(dst device.Device, copied func(from, to device.Device, bytes int)) (replica, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.copies {
		if r.device == dst {
			return r, nil
		}
	}
	original := c.original.payload.(device.Payload)
	payload, ready, err := original.CopyTo(dst)
	if err != nil {
		return replica{}, err
	}
	copied(c.original.device, dst, original.Size())
	setOwner(ownable(payload), c)
	r := replica{payload, dst, ready}
	c.copies = append(c.copies, r)
	return r, nil
}

// Writable returns a handle whose payload nobody else sees, and ends b if that
// took a copy. On an error, b is returned as it was.
func (b Buffer) Writable() (Buffer, error) {
	h := b.checked()
	payload, ok := h.view.(device.Payload)
	if !ok {
		return b, fmt.Errorf("a %T cannot be made writable: copy it instead", h.view)
	}
	if b.Sole() && !payload.ReadOnly() {
		h.cell.keepOnly(payload.Device())
		return b, nil
	}
	clone, ready, err := payload.CopyTo(payload.Device())
	if err != nil {
		return b, err
	}
	own := NewBuffer(clone)
	if ready != nil {
		if err := ready.Wait(context.Background()); err != nil {
			own.Release()
			return b, err
		}
	}
	b.Release()
	return own, nil
}

// keepOnly makes the replica on a device the original, and releases the others,
// which a write would leave stale. Only a sole holder may call it.
func (c *cell) keepOnly(on device.Device) {
	for i := range c.copies {
		r := &c.copies[i]
		if r.device != on {
			r.release()
		}
	}
	for _, r := range c.copies {
		if r.device == on {
			c.original.release()
			c.original = r
		}
	}
	clear(c.copies)
	c.copies = c.copies[:0]
}
