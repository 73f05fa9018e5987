package cuda

// #include "api.h"
import "C"

import "unsafe"

// Stream does what it is given in order, and beside other streams.
type Stream struct {
	context C.CUcontext
	handle  C.CUstream
}

// NewStream returns a stream that does not wait for the default one.
func (c Context) NewStream() (Stream, error) {
	var handle C.CUstream
	err := check("cuStreamCreate", C.fl_cuStreamCreate(c.handle, &handle, C.CU_STREAM_NON_BLOCKING))
	return Stream{c.handle, handle}, err
}

// Handle is the CUstream.
func (s Stream) Handle() uintptr { return uintptr(unsafe.Pointer(s.handle)) }

// Copy starts a copy.
func (s Stream) Copy(dst, src Pointer, size int) error {
	return check("cuMemcpyAsync", C.fl_cuMemcpyAsync(s.context, C.CUdeviceptr(dst), C.CUdeviceptr(src), C.size_t(size), s.handle))
}

// Record makes an event stand for what the stream has been given so far.
func (s Stream) Record(event Event) error {
	return check("cuEventRecord", C.fl_cuEventRecord(s.context, event.handle, s.handle))
}

// After holds back what the stream is given from now on, until what the event now stands for is over.
func (s Stream) After(event Event) error {
	return check("cuStreamWaitEvent", C.fl_cuStreamWaitEvent(s.context, s.handle, event.handle, 0))
}

// Wait returns when the stream is idle.
func (s Stream) Wait() error {
	return check("cuStreamSynchronize", C.fl_cuStreamSynchronize(s.context, s.handle))
}

// Destroy frees the stream.
func (s Stream) Destroy() error {
	return check("cuStreamDestroy", C.fl_cuStreamDestroy(s.context, s.handle))
}

// Event is a place in a stream. It can be recorded again.
type Event struct {
	context C.CUcontext
	handle  C.CUevent
}

// NewEvent returns an event whose Wait sleeps.
func (c Context) NewEvent() (Event, error) {
	var handle C.CUevent
	err := check("cuEventCreate", C.fl_cuEventCreate(c.handle, &handle, C.CU_EVENT_BLOCKING_SYNC|C.CU_EVENT_DISABLE_TIMING))
	return Event{c.handle, handle}, err
}

// Wait returns when the stream has come to the event.
func (e Event) Wait() error {
	return check("cuEventSynchronize", C.fl_cuEventSynchronize(e.context, e.handle))
}

// Destroy frees the event.
func (e Event) Destroy() error {
	return check("cuEventDestroy", C.fl_cuEventDestroy(e.context, e.handle))
}
