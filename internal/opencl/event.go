package opencl

// #include "api.h"
import "C"

import (
	"context"
	"errors"
	"runtime"
	"runtime/cgo"
)

// Event is the end of a command. Nobody need wait for it.
type Event struct {
	queue *Queue
	doing string
	// pinner keeps the host's memory while the driver uses it.
	pinner runtime.Pinner
	done   chan struct{}
	err    error
}

// Wait sleeps until the driver calls back, where clWaitForEvents would spin on some and could not be cancelled.
func (e *Event) Wait(ctx context.Context) error {
	select {
	case <-e.done:
		return e.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// start enqueues a command, which may use some bytes of the host until it is over.
func (q *Queue) start(doing string, bytes []byte, enqueue func(*C.fl_event) error) (*Event, error) {
	e := &Event{queue: q, doing: doing, done: make(chan struct{})}
	if len(bytes) > 0 {
		e.pinner.Pin(&bytes[0])
	}
	err := q.use(func() error {
		var event C.fl_event
		if err := enqueue(&event); err != nil {
			return err
		}
		defer C.flReleaseEvent(event)
		handle := cgo.NewHandle(e)
		q.pending.Add(1)
		code := C.flFlush(q.queue)
		if code == 0 {
			if code = C.fl_watch(event, C.uintptr_t(handle)); code == 0 {
				return nil
			}
		}
		// No callback will come, and the caller is about to reuse the memory.
		handle.Delete()
		q.pending.Done()
		return errors.Join(check(doing, code), check("finish the device's work", C.flFinish(q.queue)))
	})
	if err != nil {
		e.pinner.Unpin()
		return nil, err
	}
	return e, nil
}

//export frameloomOpenCLFinished
func frameloomOpenCLFinished(handle C.uintptr_t, status C.int32_t) {
	e := cgo.Handle(handle).Value().(*Event)
	cgo.Handle(handle).Delete()
	e.pinner.Unpin()
	e.err = check(e.doing, status)
	close(e.done)
	e.queue.pending.Done()
}
