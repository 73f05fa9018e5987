package cuda

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"unsafe"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/internal/cuda"
)

// Ordinary memory is staged in pieces, so that the host fills one while the
// GPU takes another, and so that there is a bound on what is pinned for it.
const pieceSize, maxPieces = 2 << 20, 128

// Copy implements [device.Device].
func (d *Device) Copy(dst, src device.Memory) (device.Event, error) {
	return d.start("copying", func() (*operation, error) {
		to, from := d.own(dst), d.own(src)
		switch {
		case dst.Size != src.Size:
			return nil, fmt.Errorf("%d bytes do not fit a block of %d", src.Size, dst.Size)
		case src.Size == 0:
			return nil, nil
		case to == nil && len(dst.Bytes) < dst.Size, from == nil && len(src.Bytes) < src.Size:
			return nil, errors.New("a block is neither on this device nor on the host")
		case to == nil && from == nil:
			d.landings.await(src.Bytes, dst.Bytes)
			copy(dst.Bytes, src.Bytes[:src.Size])
			return nil, nil
		case from == nil:
			d.landings.await(src.Bytes)
			return d.upload(&d.up, to, dst.Offset, src.Bytes[:src.Size])
		case to == nil:
			return d.download(dst.Bytes[:dst.Size], from, src.Offset)
		}
		l := &d.work
		if src.Bytes != nil {
			l = &d.up
		} else if dst.Bytes != nil {
			l = &d.down
		}
		return d.submit(l, []*block{to, from}, func() error {
			return l.stream.Copy(to.address+cuda.Pointer(dst.Offset), from.address+cuda.Pointer(src.Offset), src.Size)
		}, nil)
	})
}

// stage moves bytes piece by piece, and returns the operation of the last. move must have release called.
func (d *Device) stage(bytes []byte, move func(piece, pinned []byte, at int, release func()) (*operation, error)) (last *operation, err error) {
	for at := 0; at < len(bytes) && err == nil; at += pieceSize {
		piece, before := bytes[at:min(at+pieceSize, len(bytes))], last
		d.stagingSlots <- struct{}{}
		var pinned device.Memory
		release := func() { pinned.Release(); <-d.stagingSlots }
		if pinned, err = d.staging.Alloc(len(piece)); err != nil {
			release()
		} else {
			last, err = move(piece, pinned.Bytes, at, release)
		}
		if err != nil && before != nil {
			<-before.done // the caller gets no event to wait for
		}
	}
	return last, err
}

// upload has read src by the time that it returns.
func (d *Device) upload(l *lane, dst *block, offset int, src []byte) (*operation, error) {
	return d.stage(src, func(piece, pinned []byte, at int, release func()) (*operation, error) {
		copy(pinned, piece)
		return d.submit(l, []*block{dst}, func() error {
			return l.stream.Copy(dst.address+cuda.Pointer(offset+at), cuda.PointerTo(pinned), len(piece))
		}, func(error) { release() })
	})
}

func (d *Device) download(dst []byte, src *block, offset int) (*operation, error) {
	op, err := d.stage(dst, func(piece, pinned []byte, at int, release func()) (*operation, error) {
		return d.submit(&d.down, []*block{src}, func() error {
			return d.down.stream.Copy(cuda.PointerTo(pinned), src.address+cuda.Pointer(offset+at), len(piece))
		}, func(err error) {
			if err == nil {
				copy(piece, pinned)
			}
			release()
		})
	})
	if err == nil {
		d.landings.add(dst, op)
	}
	return op, err
}

// landings are the downloads that have yet to reach ordinary memory, which has no block to keep their order.
type landings struct {
	mu   sync.Mutex
	list []landing
}

type landing struct {
	start, end uintptr
	op         *operation
}

func span(bytes []byte) (start, end uintptr) {
	start = uintptr(unsafe.Pointer(unsafe.SliceData(bytes)))
	return start, start + uintptr(len(bytes))
}

func (l *landings) add(dst []byte, op *operation) {
	start, end := span(dst)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.list = append(slices.DeleteFunc(l.list, func(old landing) bool { return !old.op.pending() }), landing{start, end, op})
}

// await returns when no download is on its way to any of some memory.
func (l *landings) await(memory ...[]byte) {
	var ops []*operation
	l.mu.Lock()
	for _, bytes := range memory {
		start, end := span(bytes)
		for _, landing := range l.list {
			if landing.start < end && start < landing.end {
				ops = append(ops, landing.op)
			}
		}
	}
	l.mu.Unlock()
	for _, op := range ops {
		<-op.done
	}
}
