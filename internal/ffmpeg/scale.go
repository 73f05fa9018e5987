package ffmpeg

// #include "glue.h"
import "C"

import (
	"errors"
	"fmt"
	"image"
	"runtime"
	"strings"
	"unsafe"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/media"
)

var matrices = map[C.enum_AVColorSpace]media.Matrix{
	C.AVCOL_SPC_BT709: media.BT709, C.AVCOL_SPC_BT2020_NCL: media.BT2020, C.AVCOL_SPC_BT2020_CL: media.BT2020,
	C.AVCOL_SPC_SMPTE240M: media.SMPTE240M, C.AVCOL_SPC_FCC: media.FCC,
}

var colorSpaces = map[media.Matrix]C.enum_AVColorSpace{
	media.BT601: C.AVCOL_SPC_SMPTE170M, media.BT709: C.AVCOL_SPC_BT709, media.BT2020: C.AVCOL_SPC_BT2020_NCL,
	media.SMPTE240M: C.AVCOL_SPC_SMPTE240M, media.FCC: C.AVCOL_SPC_FCC, media.RGB: C.AVCOL_SPC_RGB,
}

// layoutOf says how a pixel format is stored, and which plane holds each
// component. It returns false for one that a [media.Frame] cannot show as it is.
func layoutOf(about *C.AVPixFmtDescriptor) (format media.Format, planes [3]int, ok bool) {
	const odd = C.AV_PIX_FMT_FLAG_BE | C.AV_PIX_FMT_FLAG_PAL | C.AV_PIX_FMT_FLAG_BITSTREAM | C.AV_PIX_FMT_FLAG_HWACCEL |
		C.AV_PIX_FMT_FLAG_BAYER | C.AV_PIX_FMT_FLAG_FLOAT | C.AV_PIX_FMT_FLAG_XYZ
	format = media.Format{Depth: int(about.comp[0].depth), ShiftX: int(about.log2_chroma_w), ShiftY: int(about.log2_chroma_h)}
	if about.flags&C.AV_PIX_FMT_FLAG_RGB != 0 {
		format.Matrix = media.RGB
	}
	ok = about.flags&odd == 0 && about.nb_components >= 3 && format.Depth >= 8 && format.Depth <= 16
	for i, component := range about.comp[:3] {
		planes[i] = int(component.plane)
		ok = ok && int(component.step) == format.SampleSize() && component.shift == 0 && component.offset == 0
	}
	return format, planes, ok
}

func formatOf(frame *C.AVFrame) (format media.Format, planes [3]int, ok bool) {
	about := samplesOf(frame)
	format, planes, ok = layoutOf(about)
	name := C.GoString(about.name)
	grey := about.nb_components < 3 && frame.color_range != C.AVCOL_RANGE_MPEG
	format.FullRange = format.Matrix == media.RGB || grey || frame.color_range == C.AVCOL_RANGE_JPEG || strings.HasPrefix(name, "yuvj")
	if format.Matrix != media.RGB {
		format.Matrix = matrices[frame.colorspace]
	}
	return format, planes, ok && frame.linesize[0] > 0
}

// ErrNoFormat is in the error for a frame whose samples FFmpeg cannot describe.
var ErrNoFormat = errors.New("FFmpeg has no pixel format")

// pictureOf describes part of a frame to C, pinning its memory.
func pictureOf(frame *media.Frame, part image.Rectangle, pins *runtime.Pinner) (*C.fl_picture, error) {
	f := frame.Format
	want := media.Format{Depth: f.Depth, ShiftX: f.ShiftX, ShiftY: f.ShiftY}
	if f.Matrix == media.RGB {
		want.Matrix = media.RGB
	}
	for about := C.av_pix_fmt_desc_next(nil); about != nil; about = C.av_pix_fmt_desc_next(about) {
		layout, planes, ok := layoutOf(about)
		if !ok || layout != want || about.nb_components != 3 {
			continue
		}
		picture := &C.fl_picture{
			width: C.int(part.Dx()), height: C.int(part.Dy()), format: C.int(C.av_pix_fmt_desc_get_id(about)),
			matrix: C.int(colorSpaces[f.Matrix]), full_range: flag(f.FullRange),
		}
		for i, plane := range planes {
			x, y := part.Min.X, part.Min.Y
			if i > 0 {
				x, y = x>>f.ShiftX, y>>f.ShiftY
			}
			first := &frame.Row(i, y)[x*f.SampleSize()]
			pins.Pin(first)
			picture.data[plane], picture.stride[plane] = (*C.uint8_t)(unsafe.Pointer(first)), C.int(frame.Planes[i].Stride)
		}
		return picture, nil
	}
	return nil, fmt.Errorf("%w for %+v", ErrNoFormat, f)
}

func flag(set bool) C.int {
	if set {
		return 1
	}
	return 0
}

func bounds(frame *media.Frame) image.Rectangle { return image.Rect(0, 0, frame.Width, frame.Height) }

// Scaler converts frames between sizes and formats. The zero value is ready; close it after use.
type Scaler struct{ context *C.SwsContext }

// Scale draws src, as it is stored, into a part of dst.
func (s *Scaler) Scale(dst *media.Frame, part image.Rectangle, src *media.Frame) error {
	var pins runtime.Pinner
	defer pins.Unpin()
	from, err := pictureOf(src, bounds(src), &pins)
	if err != nil {
		return err
	}
	return s.scale(dst, part, from)
}

func (s *Scaler) scale(dst *media.Frame, part image.Rectangle, from *C.fl_picture) error {
	var pins runtime.Pinner
	defer pins.Unpin()
	to, err := pictureOf(dst, part, &pins)
	if err != nil {
		return err
	}
	return s.convert(to, from, C.SWS_BILINEAR|C.SWS_FULL_CHR_H_INT)
}

func (s *Scaler) convert(to, from *C.fl_picture, flags C.int) error {
	context := s.context
	err := call(func() C.int { return C.fl_scale(&context, to, from, flags) }).err()
	if s.context = context; err != nil {
		return fmt.Errorf("cannot convert the picture: %w", err)
	}
	return nil
}

// toPlanar makes planes of a depth. Packed YUV, as webcams give it, is only unpacked; the rest becomes RGB.
func (s *Scaler) toPlanar(host device.Device, native *C.AVFrame, depth int) (*media.Frame, error) {
	format, _, _ := formatOf(native)
	planar := format
	if about := samplesOf(native); about.nb_components < 3 || about.flags&C.AV_PIX_FMT_FLAG_XYZ != 0 {
		planar = media.Format{Matrix: media.RGB, FullRange: true}
	}
	planar.Depth = depth
	frame, err := media.NewFrame(host, int(native.width), int(native.height), planar)
	if err != nil {
		return nil, err
	}
	from := &C.fl_picture{
		data: [4]*C.uint8_t(native.data[:4]), stride: [4]C.int(native.linesize[:4]), width: native.width, height: native.height,
		format: native.format, matrix: C.int(colorSpaces[format.Matrix]), full_range: flag(format.FullRange),
	}
	if err := s.scale(frame, bounds(frame), from); err != nil {
		frame.Release()
		return nil, err
	}
	return frame, nil
}

// Close frees what the scaler has set up.
func (s *Scaler) Close() {
	C.sws_freeContext(s.context)
	s.context = nil
}
