package ffmpeg

// #include "glue.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"time"

	"github.com/frameloom/frameloom/media"
)

// encoderTicks makes whole numbers of both 1/25 s and 1001/24000 s.
var encoderTicks = C.AVRational{num: 1, den: 120000}

// Encoding is how a video is compressed.
type Encoding struct {
	// Preset and CRF are x264's.
	Preset       string
	CRF, Threads int
	// FrameRate is only a hint; every frame has its own time.
	FrameRate float64
	// NVENC has the CUDA device with the ordinal GPU encode, in place of x264.
	NVENC bool
	GPU   int
}

// Encoder writes H.264 into an MP4 file. While it writes, the file is a run of
// one-second fragments, and plays if the process dies; Finish makes it an ordinary MP4.
type Encoder struct {
	context *C.AVCodecContext
	file    muxer
	scratch *C.AVFrame
	// The newest packet is held until the next one says how long it lasts.
	held, next *C.AVPacket
	last       C.int64_t
}

// ErrNVENC is in the error of an encoder that cannot start on a GPU. Nothing has been written then.
var ErrNVENC = errors.New("NVENC does not start")

// nvencPresets pairs x264's presets with NVENC's seven, by speed.
var nvencPresets = map[string]string{"ultrafast": "p1", "superfast": "p2", "veryfast": "p3", "faster": "p4", "fast": "p5", "medium": "p6", "slow": "p7"}

// encoder returns the name of FFmpeg's encoder, and its options.
func (s Encoding) encoder() (name string, options []string) {
	if !s.NVENC {
		return "libx264", []string{"preset", s.Preset, "crf", strconv.Itoa(s.CRF)}
	}
	// Constant quality with no bit rate is the nearest to a CRF. With no delay, a kill loses no frames inside the encoder.
	return "h264_nvenc", []string{
		"gpu", strconv.Itoa(s.GPU), "preset", nvencPresets[s.Preset], "rc", "vbr", "cq", strconv.Itoa(s.CRF), "b", "0",
		"profile", "high", "g", "250", "delay", "0",
	}
}

// Check opens the encoder for a small video, and returns why that fails.
func (s Encoding) Check() error {
	e, err := openEncoder(&media.Frame{Width: 640, Height: 480}, s)
	if err == nil {
		e.Close()
	}
	return err
}

// NewEncoder starts a video of frames like first: on the host, upright, 8-bit 4:2:0, with even sides.
// The caller keeps the file open.
func NewEncoder(file *os.File, first *media.Frame, settings Encoding) (*Encoder, error) {
	e, err := openEncoder(first, settings)
	if err != nil {
		return nil, err
	}
	if err := e.openFile(file); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

// openEncoder takes further options for an encoder that writes no file.
func openEncoder(first *media.Frame, settings Encoding, live ...string) (_ *Encoder, err error) {
	defer func() {
		if err != nil && settings.NVENC {
			err = fmt.Errorf("%w: %w", ErrNVENC, err)
		}
	}()
	name, pairs := settings.encoder()
	kind := C.avcodec_find_encoder_by_name(cString(name))
	if kind == nil {
		return nil, errors.New("this FFmpeg was built without the H.264 encoder " + name)
	}
	e := &Encoder{
		context: C.avcodec_alloc_context3(kind), scratch: C.av_frame_alloc(),
		held: C.av_packet_alloc(), next: C.av_packet_alloc(), last: -1,
	}
	c := e.context
	c.width, c.height, c.pix_fmt = C.int(first.Width), C.int(first.Height), C.AV_PIX_FMT_YUV420P
	c.colorspace, c.color_range = colorSpaces[first.Format.Matrix], C.AVCOL_RANGE_MPEG
	if first.Format.FullRange {
		c.color_range = C.AVCOL_RANGE_JPEG
	}
	c.sample_aspect_ratio = C.av_d2q(C.double(cmp.Or(first.PixelAspect, 1)), 4096)
	c.time_base, c.framerate = encoderTicks, C.av_d2q(C.double(cmp.Or(settings.FrameRate, 25)), 120000)
	c.thread_count, c.max_b_frames = C.int(settings.Threads), 0 // packets then come in the order shown
	if live == nil {
		c.flags |= C.AV_CODEC_FLAG_GLOBAL_HEADER
	}
	options := dictionary(append(pairs, live...)...)
	defer C.av_dict_free(&options)
	if err := call(func() C.int { return C.avcodec_open2(c, kind, &options) }).err(); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

func (e *Encoder) openFile(file *os.File) error {
	layout := "hybrid_fragmented"
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		layout = fragmented // a pipe cannot be rewritten at the end
	}
	return e.file.open(file, "mp4", layout, func(video *C.AVStream) C.int {
		video.time_base, video.sample_aspect_ratio = encoderTicks, e.context.sample_aspect_ratio
		return C.avcodec_parameters_from_context(video.codecpar, e.context)
	})
}

// Write adds a frame that is shown from the given time.
func (e *Encoder) Write(frame *media.Frame, at time.Duration) error {
	if err := e.send(frame, at); err != nil {
		return err
	}
	return e.drain()
}

func (e *Encoder) send(frame *media.Frame, at time.Duration) error {
	var pins runtime.Pinner
	defer pins.Unpin()
	picture, err := pictureOf(frame, bounds(frame), &pins)
	if err != nil {
		return err
	}
	e.last = max(e.last+1, ticks(at))
	return call(func() C.int { return C.fl_send_picture(e.context, e.scratch, picture, e.last) }).err()
}

func ticks(at time.Duration) C.int64_t {
	return C.av_rescale_q(C.int64_t(at), nanoseconds, encoderTicks)
}

func (e *Encoder) drain() error {
	for {
		got := call(func() C.int { return C.avcodec_receive_packet(e.context, e.next) })
		if got.code == C.FL_AGAIN || got.code == C.AVERROR_EOF {
			return nil
		} else if got.code < 0 {
			return got
		}
		if err := e.writeHeld(e.next.pts); err != nil {
			return err
		}
		e.held, e.next = e.next, e.held
	}
}

func (e *Encoder) writeHeld(until C.int64_t) error {
	if e.held.size == 0 {
		return nil
	}
	defer C.av_packet_unref(e.held)
	e.held.duration = until - e.held.pts
	return e.file.write(e.held, encoderTicks)
}

// Finish writes what is left, showing the last frame until end.
func (e *Encoder) Finish(end time.Duration) error {
	until := ticks(end)
	if until <= e.last {
		until = e.last + C.av_rescale_q(1, C.av_inv_q(e.context.framerate), encoderTicks)
	}
	C.avcodec_send_frame(e.context, nil)
	if err := e.drain(); err != nil {
		return err
	}
	if err := e.writeHeld(until); err != nil {
		return err
	}
	return e.file.finish()
}

// Close frees the encoder.
func (e *Encoder) Close() {
	e.file.close()
	context, scratch, held, next := e.context, e.scratch, e.held, e.next
	C.avcodec_free_context(&context)
	C.av_frame_free(&scratch)
	C.av_packet_free(&held)
	C.av_packet_free(&next)
	*e = Encoder{}
}
