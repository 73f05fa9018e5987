package opencl

// #include "api.h"
import "C"

import (
	"errors"
	"fmt"
	"sync"
	"unsafe"
)

var errClosed = errors.New("the device has been closed")

// Queue is a context on one device, whose commands take effect in order. It is safe for concurrent use.
type Queue struct {
	// life is held for reading by every call into the library, and for writing by Close.
	life    sync.RWMutex
	device  C.fl_device
	context C.fl_context
	queue   C.fl_queue
	// owned has the function that releases each buffer and kernel.
	owned   sync.Map
	pending sync.WaitGroup
}

// Open returns a new queue, which the caller closes.
func (d Device) Open() (*Queue, error) {
	var code C.int32_t
	properties := [3]C.intptr_t{C.FL_CONTEXT_PLATFORM, C.intptr_t(uintptr(unsafe.Pointer(d.platform)))}
	id := d.id
	context := C.flCreateContext(&properties[0], 1, &id, nil, nil, &code)
	if err := check("create a context", code); err != nil {
		return nil, err
	}
	queue := C.flCreateCommandQueue(context, id, 0, &code)
	if err := check("create a queue", code); err != nil {
		C.flReleaseContext(context)
		return nil, err
	}
	return &Queue{device: id, context: context, queue: queue}, nil
}

// Close waits for what has begun, and frees every buffer and kernel. Later calls fail.
func (q *Queue) Close() error {
	q.life.Lock()
	defer q.life.Unlock()
	if q.queue == nil {
		return nil
	}
	err := check("finish the device's work", C.flFinish(q.queue))
	if err == nil {
		q.pending.Wait()
	}
	for _, release := range q.owned.Range {
		release.(func())()
	}
	q.owned.Clear()
	err = errors.Join(err, check("release a queue", C.flReleaseCommandQueue(q.queue)), check("release a context", C.flReleaseContext(q.context)))
	q.queue, q.context = nil, nil
	return err
}

// use calls the library, unless the queue is closed.
func (q *Queue) use(call func() error) error {
	q.life.RLock()
	defer q.life.RUnlock()
	if q.queue == nil {
		return errClosed
	}
	return call()
}

// Buffer is memory on a device.
type Buffer struct{ id C.fl_buffer }

// NewBuffer allocates a buffer. Some drivers report a lack of memory only when it is first used.
func (q *Queue) NewBuffer(size int) (*Buffer, error) {
	buffer := new(Buffer)
	return buffer, q.use(func() error {
		var code C.int32_t
		if buffer.id = C.flCreateBuffer(q.context, C.FL_MEM_READ_WRITE, C.size_t(size), nil, &code); code != 0 {
			return check(fmt.Sprintf("allocate %d bytes", size), code)
		}
		q.owned.Store(buffer, func() { C.flReleaseMemObject(buffer.id) })
		return nil
	})
}

// Free destroys a buffer once the commands that use it are over.
func (q *Queue) Free(buffer *Buffer) {
	q.life.RLock()
	defer q.life.RUnlock()
	if release, ok := q.owned.LoadAndDelete(buffer); ok {
		release.(func())()
	}
}

// Write starts copying from the host. Neither here nor in Read may bytes be empty.
func (q *Queue) Write(to *Buffer, offset int, bytes []byte) (*Event, error) {
	return q.start("copy to the device", bytes, func(event *C.fl_event) error {
		return check("copy to the device", C.flEnqueueWriteBuffer(q.queue, to.id, 0, C.size_t(offset), C.size_t(len(bytes)), unsafe.Pointer(&bytes[0]), 0, nil, event))
	})
}

// Read starts copying to the host.
func (q *Queue) Read(bytes []byte, from *Buffer, offset int) (*Event, error) {
	return q.start("copy from the device", bytes, func(event *C.fl_event) error {
		return check("copy from the device", C.flEnqueueReadBuffer(q.queue, from.id, 0, C.size_t(offset), C.size_t(len(bytes)), unsafe.Pointer(&bytes[0]), 0, nil, event))
	})
}

// Copy starts copying within the device.
func (q *Queue) Copy(to *Buffer, toOffset int, from *Buffer, fromOffset, size int) (*Event, error) {
	return q.start("copy on the device", nil, func(event *C.fl_event) error {
		return check("copy on the device", C.flEnqueueCopyBuffer(q.queue, from.id, to.id, C.size_t(fromOffset), C.size_t(toOffset), C.size_t(size), 0, nil, event))
	})
}
