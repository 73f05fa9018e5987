package ffmpeg

// #include "hardware.h"
import "C"

import (
	"fmt"
	"unsafe"

	"github.com/frameloom/frameloom/media"
)

// Surface is a YUV frame where its decoder keeps it, and is valid until that decoder's next call.
type Surface struct {
	// Like describes the picture, and has no planes.
	Like *media.Frame
	// Components are Y, U and V. The last two may lie in one block.
	Components [3]Component
	// Shift is the number of unused low bits in a sample.
	Shift int
}

// Component says where the samples of one component lie.
type Component struct {
	// Address and Size are those of its block.
	Address uintptr
	Size    int
	// Offset is the bytes before the first sample that is shown; Step and Stride those to the next in its row and its column.
	Offset, Step, Stride int
}

// OnGPU reports whether the frame last received lies in CUDA memory. It is written in the order of the [Hardware]'s stream.
func (d *Decoder) OnGPU() bool { return d.next.format == C.AV_PIX_FMT_CUDA }

// Surface describes the frame last received, if that is [Decoder.OnGPU] or on the host.
func (d *Decoder) Surface() (Surface, error) {
	native := d.next
	left, top := int(native.crop_left), int(native.crop_top) // FFmpeg has cropped only the other two sides
	like := &media.Frame{Width: int(native.width) - left, Height: int(native.height) - top}
	if err := media.CheckSize(like.Width, like.Height); err != nil {
		return Surface{}, err
	}
	like.Format, _, _ = formatOf(native)
	d.describe(like, native)
	about := samplesOf(native)
	s := Surface{Like: like, Shift: int(about.comp[0].shift)}
	// FFmpeg calls some surfaces 16 bits deep, whose upper 10 or 12 hold the sample.
	if coded := C.av_pix_fmt_desc_get(d.context.sw_pix_fmt); d.OnGPU() && like.Format.Depth == 16 && coded != nil && coded.comp[0].depth > 8 {
		like.Format.Depth = int(coded.comp[0].depth)
		s.Shift = 16 - like.Format.Depth
	}
	if about.flags != C.AV_PIX_FMT_FLAG_PLANAR || about.nb_components != 3 {
		return Surface{}, fmt.Errorf("the decoder gives %s, which is not planar or semi-planar YUV", C.GoString(about.name))
	}
	for i, c := range about.comp[:3] {
		x, y, rows := left, top, int(native.height)
		if f := like.Format; i > 0 {
			x, y, rows = x>>f.ShiftX, y>>f.ShiftY, -(-rows >> f.ShiftY)
		}
		step, stride := int(c.step), int(native.linesize[c.plane])
		s.Components[i] = Component{
			Address: uintptr(unsafe.Pointer(native.data[c.plane])), Size: rows * stride,
			Offset: y*stride + x*step + int(c.offset), Step: step, Stride: stride,
		}
	}
	return s, nil
}

// samplesOf describes a frame's samples, also where they lie in hardware.
func samplesOf(frame *C.AVFrame) *C.AVPixFmtDescriptor {
	if frame.hw_frames_ctx != nil {
		return C.av_pix_fmt_desc_get((*C.AVHWFramesContext)(unsafe.Pointer(frame.hw_frames_ctx.data)).sw_format)
	}
	return C.av_pix_fmt_desc_get(C.enum_AVPixelFormat(frame.format))
}
