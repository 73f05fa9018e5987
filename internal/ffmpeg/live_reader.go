package ffmpeg

// #include "live.h"
import "C"

import (
	"errors"
	"io"
	"runtime/cgo"
	"unsafe"
)

// reader lets FFmpeg read from Go, and keeps the error that a code could not describe.
type reader struct {
	io.Reader
	err error
}

//export flReaderRead
func flReaderRead(handle C.uintptr_t, buffer *C.uint8_t, size C.int) C.int {
	r := cgo.Handle(handle).Value().(*reader)
	if r.err != nil {
		return C.AVERROR_EXIT
	}
	n, err := io.ReadAtLeast(r, unsafe.Slice((*byte)(buffer), size), 1)
	switch {
	case err == nil:
		return C.int(n)
	case errors.Is(err, io.EOF):
		return C.AVERROR_EOF
	}
	r.err = err
	return C.AVERROR_EXIT
}

//export flReaderSeek
func flReaderSeek(handle C.uintptr_t, offset C.int64_t, whence C.int) C.int64_t {
	at, err := cgo.Handle(handle).Value().(*reader).Reader.(io.Seeker).Seek(int64(offset), int(whence))
	if err != nil {
		return C.AVERROR_EXTERNAL
	}
	return C.int64_t(at)
}
