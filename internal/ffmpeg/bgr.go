package ffmpeg

// #include "glue.h"
import "C"

import (
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/media"
)

var scalers = sync.Pool{New: func() any {
	s := new(Scaler)
	runtime.SetFinalizer(s, (*Scaler).Close)
	return s
}}

// ToBGR converts a frame, as it is stored and as the ffmpeg command would, to unpadded rows of three bytes a pixel.
// The caller releases them. It is safe for concurrent use.
func ToBGR(frame *media.Frame) (device.Memory, error) {
	if f := frame.Format; f.Matrix == media.RGB && !f.FullRange {
		return device.Memory{}, fmt.Errorf("%w for %+v", ErrNoFormat, f)
	}
	var pins runtime.Pinner
	defer pins.Unpin()
	from, err := pictureOf(frame, bounds(frame), &pins)
	if err != nil {
		return device.Memory{}, err
	}
	// The vector code writes whole runs of pixels: without room, it would overrun a row or leave its end out.
	const run = 32
	row, stride := 3*frame.Width, 3*((frame.Width+run-1)&^(run-1))
	block, err := frame.Device().Alloc(stride*frame.Height + 3*run)
	if err != nil {
		return block, err
	}
	pins.Pin(&block.Bytes[0])
	to := &C.fl_picture{width: from.width, height: from.height, format: C.AV_PIX_FMT_BGR24, matrix: from.matrix, full_range: 1}
	to.data[0], to.stride[0] = (*C.uint8_t)(unsafe.Pointer(&block.Bytes[0])), C.int(stride)
	scaler := scalers.Get().(*Scaler)
	defer scalers.Put(scaler)
	if err := scaler.convert(to, from, C.SWS_BICUBIC); err != nil {
		block.Release()
		return block, err
	}
	for y := 1; y < frame.Height && row != stride; y++ {
		copy(block.Bytes[y*row:], block.Bytes[y*stride:][:row])
	}
	return block, nil
}
