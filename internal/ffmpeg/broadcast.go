package ffmpeg

// #include "glue.h"
import "C"

import (
	"time"
	"unsafe"

	"github.com/frameloom/frameloom/media"
)

// LiveEncoder makes H.264 for viewers who may join at any key frame. It holds no frame back.
type LiveEncoder struct{ encoder *Encoder }

// NewLiveEncoder starts a video of frames like first, which are as [NewEncoder] takes them.
func NewLiveEncoder(first *media.Frame, settings Encoding) (*LiveEncoder, error) {
	e, err := openEncoder(first, settings, "tune", "zerolatency", "forced-idr", "1")
	if err != nil {
		return nil, err
	}
	return &LiveEncoder{e}, nil
}

// Encode returns a frame's NAL units in Annex B, which are valid until the next call. A key frame brings its parameter sets.
func (l *LiveEncoder) Encode(frame *media.Frame, at time.Duration, key bool) ([]byte, error) {
	e := l.encoder
	if key {
		e.scratch.pict_type = C.AV_PICTURE_TYPE_I
	}
	if err := e.send(frame, at); err != nil {
		return nil, err
	}
	if err := call(func() C.int { return C.avcodec_receive_packet(e.context, e.next) }).err(); err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(e.next.data), e.next.size), nil
}

// Close frees the encoder.
func (l *LiveEncoder) Close() { l.encoder.Close() }
