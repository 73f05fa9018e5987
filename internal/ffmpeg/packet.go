package ffmpeg

// #include "glue.h"
import "C"

import (
	"bytes"
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/frameloom/frameloom/media"
)

// Codec describes a video stream to its decoder.
type Codec struct {
	parameters  *C.AVCodecParameters
	timeBase    C.AVRational
	frameRate   float64
	pixelAspect float64 // the container's, which overrides the codec's
	still       bool
	truncated   atomic.Bool
}

func newCodec(video *C.AVStream, frameRate float64) (*Codec, error) {
	parameters := C.avcodec_parameters_alloc()
	c := &Codec{parameters: parameters, timeBase: video.time_base, frameRate: frameRate, pixelAspect: ratio(video.sample_aspect_ratio)}
	// Packets outlive the demuxer, and carry the codec with them.
	runtime.AddCleanup(c, func(p *C.AVCodecParameters) { C.avcodec_parameters_free(&p) }, parameters)
	return c, status{code: C.avcodec_parameters_copy(parameters, video.codecpar)}.err()
}

func (c *Codec) name() string {
	defer runtime.KeepAlive(c)
	return C.GoString(C.avcodec_get_name(c.parameters.codec_id))
}

// Still reports whether the stream is a picture rather than a video.
func (c *Codec) Still() bool { return c.still }

// Truncated reports whether the stream's demuxer has ended with an error that says so.
func (c *Codec) Truncated() bool { return c.truncated.Load() }

// FrameTime is the usual time between frames.
func (c *Codec) FrameTime() time.Duration {
	if c.frameRate == 0 {
		return time.Second / 25
	}
	return time.Duration(float64(time.Second) / c.frameRate)
}

// PacketIsFrame reports whether each packet gives exactly one frame, so that frames can be counted undecoded.
func (c *Codec) PacketIsFrame() bool {
	defer runtime.KeepAlive(c)
	switch c.parameters.codec_id {
	case C.AV_CODEC_ID_H264, C.AV_CODEC_ID_HEVC:
		// Interlaced video may have a packet for each field.
		return c.parameters.field_order == C.AV_FIELD_PROGRESSIVE || c.parameters.field_order == C.AV_FIELD_UNKNOWN
	case C.AV_CODEC_ID_AV1, C.AV_CODEC_ID_VP9:
		return true
	}
	about := C.avcodec_descriptor_get(c.parameters.codec_id)
	return about != nil && about.props&C.AV_CODEC_PROP_INTRA_ONLY != 0
}

// Packet is the Native of the packets that a [Demuxer] or a [Live] source gives.
type Packet struct {
	Codec  *Codec
	native *C.AVPacket
}

// Release frees the packet.
func (p *Packet) Release() {
	native := p.native
	C.av_packet_free(&native)
	p.native = nil
}

// Clone returns another reference to the packet's data, to be released by itself.
func (p *Packet) Clone() *media.Packet {
	clone := &Packet{Codec: p.Codec, native: C.av_packet_clone(p.native)}
	return &media.Packet{Data: clone.data(), Native: clone}
}

func (p *Packet) data() []byte { return unsafe.Slice((*byte)(p.native.data), p.native.size) }

// PTS is when the packet's frame is shown, or [NoTime].
func (p *Packet) PTS() time.Duration { return duration(p.native.pts, p.Codec.timeBase) }

// DTS is when the packet is decoded, or [NoTime].
func (p *Packet) DTS() time.Duration { return duration(p.native.dts, p.Codec.timeBase) }

// Duration is how long its frame is shown, or 0.
func (p *Packet) Duration() time.Duration { return duration(p.native.duration, p.Codec.timeBase) }

// SetTime has the packet decoded and shown at the given time.
func (p *Packet) SetTime(at time.Duration) {
	p.native.pts = C.av_rescale_q(C.int64_t(at), nanoseconds, p.Codec.timeBase)
	p.native.dts = p.native.pts
}

// Shift makes the time stamps that the packet has later.
func (p *Packet) Shift(by time.Duration) {
	ticks := C.av_rescale_q(C.int64_t(by), nanoseconds, p.Codec.timeBase)
	if p.PTS() != NoTime {
		p.native.pts += ticks
	}
	if p.DTS() != NoTime {
		p.native.dts += ticks
	}
}

// Key reports whether the packet is a key frame or a recovery point.
func (p *Packet) Key() bool { return p.native.flags&C.AV_PKT_FLAG_KEY != 0 }

// Hidden reports whether an edit list cuts the packet's frame out.
func (p *Packet) Hidden() bool { return p.native.flags&C.AV_PKT_FLAG_DISCARD != 0 }

// Restarts reports whether decoding can start afresh at this packet.
func (p *Packet) Restarts() bool {
	defer runtime.KeepAlive(p.Codec)
	parameters := p.Codec.parameters
	if key := p.Key(); !key || parameters.codec_id != C.AV_CODEC_ID_H264 {
		return key
	}
	// H.264 also flags recovery points, after which the picture only slowly becomes whole.
	const idr = 5
	data := p.data()
	if extra := unsafe.Slice(parameters.extradata, parameters.extradata_size); len(extra) > 4 && extra[0] == 1 {
		for width := int(extra[4]&3) + 1; len(data) > width; {
			if data[width]&0x1f == idr {
				return true
			}
			size := 0
			for _, b := range data[:width] {
				size = size<<8 | int(b)
			}
			data = data[min(len(data), width+size):]
		}
		return false
	}
	for unit := range bytes.SplitSeq(data, []byte{0, 0, 1}) {
		if len(unit) > 0 && unit[0]&0x1f == idr {
			return true
		}
	}
	return false
}
