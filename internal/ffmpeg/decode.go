package ffmpeg

// #include "hardware.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"runtime"
	"strings"
	"time"
	"unsafe"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/media"
)

// Decoder turns one stream's packets into frames.
type Decoder struct {
	codec   *Codec
	context *C.AVCodecContext
	host    device.Device
	next    *C.AVFrame
	scaler  Scaler
	attempt *attempt // nil in software
}

// Decoded is a frame that the decoder holds until its next call. [Decoder.Take] keeps it.
type Decoded struct {
	// PTS may be [NoTime], and Duration 0.
	PTS, Duration time.Duration
	// Damaged says that errors in the picture were concealed.
	Damaged bool
}

// ErrDamaged is in the error for data that cannot be decoded. Later packets may be fine.
var ErrDamaged = errors.New("damaged data")

// NewDecoder opens a decoder whose frames belong to host.
func NewDecoder(codec *Codec, threads int, host device.Device) (*Decoder, error) {
	defer runtime.KeepAlive(codec)
	kind := C.avcodec_find_decoder(codec.parameters.codec_id)
	if kind == nil {
		return nil, fmt.Errorf("there is no decoder for its codec (%s)", codec.name())
	}
	d := &Decoder{codec: codec, host: host, next: C.av_frame_alloc()}
	if err := d.open(kind, threads, nil); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// open starts the decoder, using hardware unless that is nil.
func (d *Decoder) open(kind *C.AVCodec, threads int, hardware *Hardware) error {
	d.context = C.avcodec_alloc_context3(kind)
	err := call(func() C.int {
		if code := C.avcodec_parameters_to_context(d.context, d.codec.parameters); code < 0 {
			return code
		}
		if hardware != nil {
			if code := C.fl_use_hardware(d.context, hardware.device, d.attempt.choice); code < 0 {
				return code
			}
		}
		d.context.pkt_timebase, d.context.thread_count, d.context.max_pixels = d.codec.timeBase, C.int(threads), media.MaxPixels
		// Crop exactly, also where that leaves rows unaligned.
		d.context.flags |= C.AV_CODEC_FLAG_UNALIGNED
		return C.avcodec_open2(d.context, kind, nil)
	}).err()
	if err != nil {
		return fmt.Errorf("cannot open its decoder: %w", err)
	}
	return nil
}

// Send gives the decoder a packet, or nil to have it give up the frames that it holds back.
// If the packet's frame is not wanted, it is decoded only if others depend on it.
func (d *Decoder) Send(p *Packet, wanted bool) error {
	var native *C.AVPacket
	if p != nil {
		native = p.native
	}
	d.context.skip_frame = C.AVDISCARD_DEFAULT
	// Other decoders apply this to packets that they have queued, not to the one at hand.
	if id := d.context.codec_id; !wanted && (id == C.AV_CODEC_ID_H264 || id == C.AV_CODEC_ID_HEVC) {
		d.context.skip_frame = C.AVDISCARD_NONREF
	}
	sent := call(func() C.int { return C.avcodec_send_packet(d.context, native) })
	if d.attempt != nil && p != nil && d.mustReopen(sent) {
		if err := d.reopenInSoftware(); err != nil {
			return err
		}
		return d.Send(p, wanted)
	}
	return d.errorOf(sent)
}

// Receive returns the next frame, or false if the decoder has none now.
func (d *Decoder) Receive() (Decoded, bool, error) {
	got := call(func() C.int { return C.avcodec_receive_frame(d.context, d.next) })
	if why := d.refusal(); why != nil {
		d.attempt.report(why)
	}
	if err := d.errorOf(got); err != nil || got.code < 0 {
		return Decoded{}, false, err
	}
	return Decoded{
		PTS: duration(d.next.best_effort_timestamp, d.codec.timeBase), Duration: duration(d.next.duration, d.codec.timeBase),
		Damaged: d.next.decode_error_flags != 0 || d.next.flags&C.AV_FRAME_FLAG_CORRUPT != 0,
	}, true, nil
}

func decodeError(s status) error {
	switch {
	case s.code >= 0, s.code == C.FL_AGAIN, s.code == C.AVERROR_EOF:
		return nil
	case strings.HasPrefix(s.complaint, "Picture size"):
		return fmt.Errorf("the picture is outside the limits of %d pixels a side and %d in all (%s)", media.MaxSide, media.MaxPixels, s.complaint)
	case s.code == C.FL_NO_MEMORY:
		return s
	}
	return fmt.Errorf("%w: %w", ErrDamaged, s)
}

// Restart makes a drained decoder ready for a key frame.
func (d *Decoder) Restart() { C.avcodec_flush_buffers(d.context) }

// Take returns the frame last received, on the host. Planar video stays in the decoder's memory; the rest is converted.
func (d *Decoder) Take() (*media.Frame, error) {
	fetched := d.next.hw_frames_ctx != nil
	if fetched {
		if err := d.download(); err != nil {
			return nil, err
		}
	}
	native := d.next
	width, height := int(native.width), int(native.height)
	if err := media.CheckSize(width, height); err != nil {
		return nil, err
	}
	format, planes, planar := formatOf(native)
	frame := &media.Frame{Width: width, Height: height, Format: format}
	if planar {
		d.next = C.av_frame_alloc()
		release := func() { held := native; C.av_frame_free(&held) }
		for i, plane := range planes {
			w, h := frame.PlaneSize(i)
			stride := int(native.linesize[plane])
			bytes := unsafe.Slice((*byte)(native.data[plane]), stride*(h-1)+w*format.SampleSize())
			frame.Planes[i], release = media.Plane{Memory: device.Borrow(d.host, bytes, release), Stride: stride}, nil
		}
	} else {
		var err error
		depth := 8
		if fetched { // as deep as software would give it
			depth = format.Depth
		}
		if frame, err = d.scaler.toPlanar(d.host, native, depth); err != nil {
			return nil, err
		}
	}
	d.describe(frame, native)
	return frame, nil
}

// describe says how a frame is to be shown.
func (d *Decoder) describe(frame *media.Frame, native *C.AVFrame) {
	frame.Orientation = orientationOf(native)
	frame.PixelAspect = cmp.Or(d.codec.pixelAspect, ratio(native.sample_aspect_ratio))
}

// orientationOf reads the display matrix, where FFmpeg also puts a picture's EXIF orientation.
// It sends a stored point (x, y) to (ax + cy, bx + dy); angles between quarter turns are rounded.
func orientationOf(frame *C.AVFrame) media.Orientation {
	side := C.av_frame_get_side_data(frame, C.AV_FRAME_DATA_DISPLAYMATRIX)
	if side == nil || side.size < 9*4 {
		return media.Orientation{}
	}
	m := unsafe.Slice((*int32)(unsafe.Pointer(side.data)), 9)
	a, b, c, d := m[0], m[1], m[3], m[4]
	if math.Abs(float64(b)) > math.Abs(float64(a)) {
		return media.Orientation{FlipX: b < 0, FlipY: c < 0, Transpose: true}
	}
	return media.Orientation{FlipX: a < 0, FlipY: d < 0}
}

// Close frees the decoder. Its frames stay valid.
func (d *Decoder) Close() {
	context, next := d.context, d.next
	C.avcodec_free_context(&context)
	C.av_frame_free(&next)
	d.attempt.close()
	d.context, d.next, d.attempt = nil, nil, nil
	d.scaler.Close()
}
