package ffmpeg

// #include "glue.h"
import "C"

import (
	"os"
	"strconv"
)

// fragmented is the layout of an MP4 file that is never rewritten.
const fragmented = "empty_moov+default_base_moof"

// muxer writes one video stream to a file a second at a time, so that it plays if the process dies.
type muxer struct{ format *C.AVFormatContext }

// open writes the header of a container, whose stream describe fills in. Close the muxer even if it fails.
func (m *muxer) open(file *os.File, container, layout string, describe func(*C.AVStream) C.int) error {
	options := dictionary("fd", strconv.Itoa(int(file.Fd())), "flush_packets", "1",
		"movflags", layout, "frag_duration", "1000000", "cluster_time_limit", "1000")
	defer C.av_dict_free(&options)
	return call(func() C.int {
		var format *C.AVFormatContext
		if code := C.avformat_alloc_output_context2(&format, nil, cString(container), nil); code < 0 {
			return code
		}
		m.format = format
		if code := describe(C.avformat_new_stream(format, nil)); code < 0 {
			return code
		}
		if code := C.avio_open2(&format.pb, cString("fd:"), C.AVIO_FLAG_WRITE, nil, &options); code < 0 {
			return code
		}
		return C.avformat_write_header(format, &options)
	}).err()
}

func (m *muxer) timeBase() C.AVRational { return (*m.format.streams).time_base }

// write adds a packet whose times are in base, and changes them.
func (m *muxer) write(packet *C.AVPacket, base C.AVRational) error {
	C.av_packet_rescale_ts(packet, base, m.timeBase())
	return call(func() C.int { return C.av_write_frame(m.format, packet) }).err()
}

func (m *muxer) finish() error {
	return call(func() C.int { return C.av_write_trailer(m.format) }).err()
}

func (m *muxer) close() {
	if m.format != nil {
		C.avio_closep(&m.format.pb)
		C.avformat_free_context(m.format)
		m.format = nil
	}
}
