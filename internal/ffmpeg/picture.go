package ffmpeg

// #include "glue.h"
import "C"

import (
	"bytes"
	"errors"
	"fmt"
	"math"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/media"
)

// pictureCodec tells a picture's codec by its first bytes. The name is empty if it cannot.
func pictureCodec(data []byte) (id C.enum_AVCodecID, name string) {
	has := func(at int, magic string) bool { return len(data) >= at && bytes.HasPrefix(data[at:], []byte(magic)) }
	switch {
	case has(0, "\xff\xd8\xff"):
		return C.AV_CODEC_ID_MJPEG, "JPEG"
	case has(0, "\x89PNG\r\n\x1a\n"):
		return C.AV_CODEC_ID_PNG, "PNG"
	case has(0, "BM") && has(15, "\x00\x00\x00"): // the upper bytes of its second header's length
		return C.AV_CODEC_ID_BMP, "BMP"
	case has(0, "RIFF") && has(8, "WEBP"):
		return C.AV_CODEC_ID_WEBP, "WebP"
	}
	return C.AV_CODEC_ID_NONE, ""
}

// DecodePicture decodes a JPEG, PNG, BMP or WebP picture to a frame that belongs to host. It is safe for concurrent use.
// The bytes go straight to a decoder: with no demuxer, nothing that they name can be opened.
func DecodePicture(host device.Device, data []byte) (*media.Frame, error) {
	id, name := pictureCodec(data)
	switch {
	case len(data) == 0:
		return nil, errors.New("not a picture: it is empty")
	case name == "":
		return nil, errors.New("not a JPEG, PNG, BMP or WebP picture")
	case len(data) > math.MaxInt32/2:
		return nil, fmt.Errorf("a %s picture of %d bytes is too large", name, len(data))
	case cutPicture(data):
		return nil, fmt.Errorf("the %s picture is cut short", name)
	}
	frame, err := decodeAs(id, host, data)
	if err != nil {
		return nil, fmt.Errorf("cannot decode the %s picture: %w", name, err)
	}
	return frame, nil
}

func decodeAs(id C.enum_AVCodecID, host device.Device, data []byte) (*media.Frame, error) {
	parameters := C.avcodec_parameters_alloc()
	defer C.avcodec_parameters_free(&parameters)
	parameters.codec_type, parameters.codec_id = C.AVMEDIA_TYPE_VIDEO, id
	decoder, err := NewDecoder(&Codec{parameters: parameters, timeBase: nanoseconds}, 1, host)
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	C.fl_limit_side(decoder.context, media.MaxSide)

	// Decoders read a little past the end, so they need a padded copy.
	packet := &Packet{native: C.av_packet_alloc()}
	defer packet.Release()
	if err := (status{code: C.av_new_packet(packet.native, C.int(len(data)))}).err(); err != nil {
		return nil, err
	}
	copy(packet.data(), data)
	if err := decoder.Send(packet, true); err != nil {
		return nil, err
	}
	if _, ok, err := decoder.Receive(); err != nil {
		return nil, err
	} else if !ok {
		return nil, errors.New("it holds no still picture")
	}
	return decoder.Take()
}
