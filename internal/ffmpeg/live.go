package ffmpeg

// #include "live.h"
import "C"

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"runtime/cgo"
	"time"
	"unsafe"

	"github.com/frameloom/frameloom/media"
)

// Live reads the video of one connection to a camera. Unlike a [Demuxer] it reads nothing ahead:
// what the header leaves out is learnt from one key frame, by [Codec.Describe].
type Live struct {
	ctx     context.Context
	control *C.fl_live
	unhook  func()
	format  *C.AVFormatContext
	video   *C.AVStream
	codec   *Codec

	reader   *reader
	handle   cgo.Handle
	readerIO *C.AVIOContext

	device, byArrival bool
	began             time.Time
}

// ByArrival reports whether the format has no time stamps, so that packets get the time at which they were read.
func (l *Live) ByArrival() bool { return l.byArrival }

func (l *Live) chooseVideo() bool {
	l.video, _ = mainVideo(l.format)
	return l.video != nil
}

// Read returns the next packet of video, or [io.EOF].
func (l *Live) Read() (*media.Packet, error) {
	p := &Packet{native: C.av_packet_alloc()}
	err := l.next(p.native)
	if err == nil && l.device {
		// The driver has few buffers, and they go with the device.
		err = l.explain(status{code: C.fl_packet_detach(p.native)})
	}
	if err == nil && l.codec == nil {
		err = l.begin()
	}
	if err != nil {
		p.Release()
		return nil, err
	}
	if p.Codec = l.codec; l.byArrival {
		p.SetTime(time.Since(l.began))
		p.native.duration = 0
	}
	return &media.Packet{Data: p.data(), Native: p}, nil
}

func (l *Live) next(packet *C.AVPacket) error {
	for l.ctx.Err() == nil {
		read := call(func() C.int { return C.av_read_frame(l.format, packet) })
		switch {
		case read.code == C.FL_AGAIN:
			time.Sleep(2 * time.Millisecond)
		case read.code < 0:
			return l.explain(read)
		case (l.video != nil || l.chooseVideo()) && packet.stream_index == l.video.index && packet.size > 0:
			return nil
		}
		C.av_packet_unref(packet)
	}
	return context.Cause(l.ctx)
}

// begin waits for the first packet, as some formats describe their video only just before it.
func (l *Live) begin() (err error) {
	l.began = time.Now()
	if l.codec, err = newCodec(l.video, cmp.Or(credible(l.video.avg_frame_rate), credible(l.video.r_frame_rate))); err != nil {
		return err
	}
	if l.byArrival {
		l.codec.timeBase, l.codec.frameRate = C.AVRational{num: 1, den: 1e6}, 0
	}
	return nil
}

// Close ends the connection. Its packets stay valid.
func (l *Live) Close() {
	l.unhook()
	// Time for a TEARDOWN, without which a camera goes on sending over UDP.
	const farewell = 200 * time.Millisecond
	C.fl_live_stop_in(l.control, C.int64_t(farewell.Microseconds()))
	format := l.format
	C.avformat_close_input(&format)
	if l.reader != nil {
		freeIO(l.readerIO)
		l.handle.Delete()
	}
	C.av_free(unsafe.Pointer(l.control.redirect))
	C.av_free(unsafe.Pointer(l.control))
	*l = Live{}
}

// Description is what a stream holds. FrameRate is 0 if the stream does not say.
type Description struct {
	Codec         string
	Width, Height int
	FrameRate     float64
}

// Describe completes a [Live] source's codec by decoding a key frame, and must be called before the codec is shared.
// After [ErrDamaged] a later key frame may do; any other error is a [Failure].
func (c *Codec) Describe(key *Packet) (Description, error) {
	defer runtime.KeepAlive(c)
	decoder, err := NewDecoder(c, 1, nil)
	if err != nil {
		return Description{}, Failure("its video cannot be decoded (" + c.name() + ")")
	}
	defer decoder.Close()
	// The headers are all that matters.
	decoder.context.skip_loop_filter, decoder.context.skip_idct = C.AVDISCARD_ALL, C.AVDISCARD_ALL
	sent, drained := decoder.Send(key, true), decoder.Send(nil, true)
	_, _, received := decoder.Receive()
	for _, err := range []error{sent, drained, received} {
		if err != nil && !errors.Is(err, ErrDamaged) {
			return Description{}, Failure(err.Error())
		}
	}
	width, height := decoder.context.width, decoder.context.height
	if width == 0 || height == 0 {
		return Description{}, ErrDamaged
	}
	if err := media.CheckSize(int(width), int(height)); err != nil {
		return Description{}, Failure(err.Error())
	}
	c.parameters.width, c.parameters.height = width, height
	c.parameters.video_delay = max(c.parameters.video_delay, decoder.context.has_b_frames)
	c.parameters.format = C.int(decoder.context.pix_fmt)
	if decoder.next.flags&C.AV_FRAME_FLAG_INTERLACED != 0 {
		c.parameters.field_order = C.AV_FIELD_TT
	}
	c.frameRate = cmp.Or(c.frameRate, credible(decoder.context.framerate))
	return Description{Codec: c.name(), Width: int(width), Height: int(height), FrameRate: c.frameRate}, nil
}

// credible returns a frame rate, or 0 for the rate of a clock, which some streams give in its place.
func credible(rate C.AVRational) float64 {
	const fastest = 240
	if ratio(rate) > fastest {
		return 0
	}
	return ratio(rate)
}
