// Package ffmpeg binds the parts of FFmpeg that demux, decode, convert and encode video.
// None of its types is safe for concurrent use.
package ffmpeg

// #cgo pkg-config: libavformat libavcodec libavutil libswscale
// #include "glue.h"
import "C"

import (
	"math"
	"runtime"
	"strings"
	"time"
	"unsafe"
)

func init() { C.fl_capture_log() }

// NoTime stands for a time stamp that is missing.
const NoTime = time.Duration(math.MinInt64)

// status is how a call into FFmpeg went.
type status struct {
	code      C.int
	complaint string
}

// call runs f on one thread, so that what FFmpeg logs can be told with its result.
func call(f func() C.int) status {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	complaint := C.fl_complaint()
	*complaint = 0
	code := f()
	if *complaint == 0 {
		return status{code: code}
	}
	return status{code, strings.TrimRight(strings.Join(strings.Fields(C.GoString(complaint)), " "), ".")}
}

func (s status) err() error {
	if s.code >= 0 {
		return nil
	}
	return s
}

func (s status) Error() string {
	var buffer [128]C.char
	C.av_strerror(s.code, &buffer[0], C.size_t(len(buffer)))
	text := C.GoString(&buffer[0])
	text = strings.ToLower(text[:1]) + text[1:]
	if s.complaint != "" {
		text += " (" + s.complaint + ")"
	}
	return text
}

// dictionary returns options from pairs of keys and values. Free it with av_dict_free.
func dictionary(pairs ...string) *C.AVDictionary {
	var options *C.AVDictionary
	for i := 0; i < len(pairs); i += 2 {
		C.av_dict_set(&options, cString(pairs[i]), cString(pairs[i+1]), 0)
	}
	return options
}

// cString returns text for a C function that does not keep it.
func cString(text string) *C.char { return (*C.char)(unsafe.Pointer(unsafe.StringData(text + "\x00"))) }

var nanoseconds = C.AVRational{num: 1, den: 1e9}

func duration(ticks C.int64_t, base C.AVRational) time.Duration {
	if ticks == math.MinInt64 {
		return NoTime
	}
	return time.Duration(C.av_rescale_q(ticks, base, nanoseconds))
}

func ratio(r C.AVRational) float64 {
	if r.num <= 0 || r.den <= 0 {
		return 0
	}
	return float64(r.num) / float64(r.den)
}
