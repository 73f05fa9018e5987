package ffmpeg

// #include "glue.h"
import "C"

import (
	"bytes"
	"os"
	"runtime"
	"slices"
	"time"
	"unsafe"
)

// Copier writes packets to a file as they are. The file plays if the process dies, but for its last second.
type Copier struct {
	file    muxer
	codec   *Codec // of the latest packet
	scratch *C.AVPacket

	// Cameras and many files give no times of decoding, or wrong ones. They are the times of showing in
	// order, so shown holds as many of those as the decoder holds frames back.
	shown     []time.Duration
	taken     time.Duration // the latest to leave it
	start     time.Duration // of the first packet
	origin    time.Duration // the file's time 0
	decodedAt C.int64_t
}

// Ending is that of a [Copier]'s file: .mp4 or, for a codec that MP4 has no place for, .mkv.
func (c *Codec) Ending() string {
	defer runtime.KeepAlive(c)
	if C.avformat_query_codec(C.av_guess_format(cString("mp4"), nil, nil), c.parameters.codec_id, C.FF_COMPLIANCE_NORMAL) == 1 {
		return ".mp4"
	}
	return ".mkv"
}

func (c *Codec) headers() []byte {
	return unsafe.Slice((*byte)(c.parameters.extradata), c.parameters.extradata_size)
}

// inBand reports whether the codec's headers can stand in front of a key frame.
func (c *Codec) inBand() bool {
	headers := c.headers()
	return len(headers) == 0 || bytes.HasPrefix(headers, []byte{0, 0, 1}) || bytes.HasPrefix(headers, []byte{0, 0, 0, 1})
}

// Continues reports whether a [Copier] can go on from packets of an earlier connection to this one's.
func (c *Codec) Continues(earlier *Codec) bool {
	defer runtime.KeepAlive(c)
	defer runtime.KeepAlive(earlier)
	return c.parameters.codec_id == earlier.parameters.codec_id && (c.inBand() && earlier.inBand() || bytes.Equal(c.headers(), earlier.headers()))
}

// NewCopier starts a file whose first packet will be key, shown at a time. The caller keeps the file open.
func NewCopier(file *os.File, key *Packet, at time.Duration) (*Copier, error) {
	own, err := key.Codec.asOf(key)
	if err != nil {
		return nil, err
	}
	defer runtime.KeepAlive(own)
	c := &Copier{codec: key.Codec, scratch: C.av_packet_alloc(), start: at, origin: at, taken: NoTime, decodedAt: -1}
	for range own.parameters.video_delay {
		c.origin -= own.FrameTime()
		c.shown = slices.Insert(c.shown, 0, c.origin)
	}
	container := map[string]string{".mp4": "mp4", ".mkv": "matroska"}[own.Ending()]
	// The index waits for the first fragment, since some codecs' entries are made from a packet.
	err = c.file.open(file, container, fragmented+"+delay_moov", func(video *C.AVStream) C.int {
		if own.pixelAspect > 0 {
			own.parameters.sample_aspect_ratio = C.av_d2q(C.double(own.pixelAspect), 4096)
		}
		if own.parameters.codec_id != C.AV_CODEC_ID_RAWVIDEO && own.parameters.codec_tag != hvc1 {
			own.parameters.codec_tag = 0 // it is the source container's
		}
		video.time_base, video.sample_aspect_ratio = encoderTicks, own.parameters.sample_aspect_ratio
		return C.avcodec_parameters_copy(video.codecpar, own.parameters)
	})
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// hvc1 marks HEVC whose headers do not change. Apple's players take no other.
const hvc1 = 'h' | 'v'<<8 | 'c'<<16 | '1'<<24

// asOf returns a copy of the codec with the headers and size of a key frame: a stream may have changed them, or given none before.
func (c *Codec) asOf(key *Packet) (*Codec, error) {
	defer runtime.KeepAlive(c)
	own, err := newCodec(&C.AVStream{codecpar: c.parameters, time_base: c.timeBase}, c.frameRate)
	if err != nil {
		return nil, err
	}
	if own.pixelAspect = c.pixelAspect; c.inBand() {
		C.fl_take_headers(own.parameters, key.native)
	}
	_, _ = own.Describe(key) // a damaged key frame leaves what is known
	return own, nil
}

// Write adds a packet that is shown at a time. One from before the first is left out: it depends on frames that the file lacks.
func (c *Copier) Write(p *Packet, at time.Duration) error {
	if at < c.start {
		return nil
	}
	var headers []byte
	if p.Codec != c.codec && p.Codec.inBand() {
		headers = p.Codec.headers()
	}
	c.codec = p.Codec
	out := c.scratch
	if err := (status{code: C.av_new_packet(out, C.int(len(headers))+p.native.size)}).err(); err != nil {
		return err
	}
	defer C.av_packet_unref(out)
	data := unsafe.Slice((*byte)(out.data), out.size)
	copy(data[copy(data, headers):], p.data())

	base := c.file.timeBase()
	ticks := func(d time.Duration) C.int64_t { return C.av_rescale_q(C.int64_t(d), nanoseconds, base) }
	c.shown = append(c.shown, at)
	slices.Sort(c.shown)
	if c.shown[0] >= c.taken || len(c.shown) > mostReordered {
		c.taken = c.shown[0]
		c.shown = slices.Delete(c.shown, 0, 1)
	} else { // the stream reorders more than it has said, so from now on one more is held
		c.shown[0] = c.taken
	}
	c.decodedAt = max(ticks(c.taken-c.origin), c.decodedAt+1)
	out.dts, out.pts = c.decodedAt, max(c.decodedAt, ticks(at-c.origin))
	out.duration, out.flags = ticks(p.Codec.FrameTime()), p.native.flags&C.AV_PKT_FLAG_KEY
	return c.file.write(out, base)
}

const mostReordered = 16

// Finish writes what is left.
func (c *Copier) Finish() error { return c.file.finish() }

// Close frees the copier.
func (c *Copier) Close() {
	c.file.close()
	scratch := c.scratch
	C.av_packet_free(&scratch)
	c.scratch = nil
}
