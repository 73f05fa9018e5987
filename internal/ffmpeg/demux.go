package ffmpeg

// #include "glue.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/frameloom/frameloom/media"
)

// Demuxer reads the packets of a file's main video stream.
type Demuxer struct {
	// Duration and FrameRate are what the container claims, or 0.
	Duration  time.Duration
	FrameRate float64

	path    string
	format  *C.AVFormatContext
	video   *C.AVStream
	codec   *Codec
	packets int
	end     time.Duration // of the latest packet
	suspect bool          // the last packet was short

	pipe   *C.fl_pipe
	pipeIO *C.AVIOContext
	unhook func() // waits until the context can no longer touch pipe
}

// OpenFile opens a regular file. Whatever its name or content says, only local files are read.
func OpenFile(path string) (*Demuxer, error) {
	return (&Demuxer{path: path}).open("file:"+path, "file")
}

// OpenPipe reads from a file that cannot seek, and gives up when ctx ends. The caller keeps the file open.
func OpenPipe(ctx context.Context, file *os.File) (*Demuxer, error) {
	d := &Demuxer{pipe: (*C.fl_pipe)(C.av_mallocz(C.sizeof_fl_pipe)), format: C.avformat_alloc_context()}
	d.pipe.fd = C.int(file.Fd())
	d.pipeIO = C.fl_pipe_open(d.pipe)
	d.format.pb = d.pipeIO
	d.unhook = onEnd(ctx, func() { C.fl_pipe_stop(d.pipe) })
	return d.open("", "none")
}

// Demuxers that draw any text file as a picture.
var textFormats = []string{"tty", "bin", "xbin", "adf", "idf"}

func (d *Demuxer) open(url, protocols string) (_ *Demuxer, err error) {
	defer func() {
		if err != nil {
			d.Close()
		}
	}()
	options := dictionary("protocol_whitelist", protocols, "pattern_type", "none", "scan_all_pmts", "1")
	defer C.av_dict_free(&options)
	format := d.format
	opened := call(func() C.int { return C.avformat_open_input(&format, cString(url), nil, &options) })
	d.format = format
	switch {
	case strings.Contains(opened.complaint, "moov atom not found"):
		return nil, errors.New("the MP4 file has no index (moov atom): it was cut short, or is no video")
	case opened.code == C.AVERROR_INVALIDDATA, opened.code == C.AVERROR_EOF:
		return nil, fmt.Errorf("not a video or a picture: %w", opened)
	case opened.code < 0:
		return nil, opened
	case slices.Contains(textFormats, d.formatName()):
		return nil, errors.New("not a video or a picture: it is text")
	}
	for _, group := range unsafe.Slice(d.format.stream_groups, d.format.nb_stream_groups) {
		if group._type == C.AV_STREAM_GROUP_PARAMS_TILE_GRID {
			return nil, errors.New("pictures stored as a grid of tiles (most HEIC files) are not supported; convert it to JPEG")
		}
	}
	if err := d.probe(); err != nil {
		return nil, err
	}
	return d, d.chooseVideo()
}

func (d *Demuxer) formatName() string { return C.GoString(d.format.iformat.name) }

func (d *Demuxer) isPicture() bool {
	name := d.formatName()
	return name == "image2" || strings.HasSuffix(name, "_pipe")
}

// probe decodes a little to learn what the header leaves out. A picture would be decoded twice, so
// it is spared, except in a pipe: there only the parser that probing sets up can find its end.
func (d *Demuxer) probe() error {
	if d.isPicture() && d.pipe == nil {
		return nil
	}
	options := make([]*C.AVDictionary, d.format.nb_streams+1)
	for i := range options {
		options[i] = dictionary("max_pixels", strconv.Itoa(media.MaxPixels))
		defer C.av_dict_free(&options[i])
	}
	probed := call(func() C.int { return C.avformat_find_stream_info(d.format, &options[0]) })
	if probed.code == C.AVERROR_INVALIDDATA {
		return fmt.Errorf("not a video or a picture: %w", probed)
	}
	return probed.err()
}

// mainVideo chooses the largest video stream, if there is one, and has the others discarded.
func mainVideo(format *C.AVFormatContext) (video *C.AVStream, audio bool) {
	for _, s := range unsafe.Slice(format.streams, format.nb_streams) {
		s.discard = C.AVDISCARD_ALL
		audio = audio || s.codecpar.codec_type == C.AVMEDIA_TYPE_AUDIO
		cover := s.disposition&C.AV_DISPOSITION_ATTACHED_PIC != 0
		if s.codecpar.codec_type == C.AVMEDIA_TYPE_VIDEO && !cover && (video == nil || area(s) > area(video)) {
			video = s
		}
	}
	if video != nil {
		video.discard = C.AVDISCARD_DEFAULT
	}
	return video, audio
}

func area(s *C.AVStream) int { return int(s.codecpar.width) * int(s.codecpar.height) }

func (d *Demuxer) chooseVideo() (err error) {
	var audio bool
	switch d.video, audio = mainVideo(d.format); {
	case d.video == nil && audio:
		return errors.New("it has audio only, and no video")
	case d.video == nil:
		return ErrNoVideo
	}
	if area(d.video) > 0 {
		if err := media.CheckSize(int(d.video.codecpar.width), int(d.video.codecpar.height)); err != nil {
			return err
		}
	}
	d.FrameRate = ratio(C.av_guess_frame_rate(d.format, d.video, nil))
	if d.Duration = duration(d.video.duration, d.video.time_base); d.Duration <= 0 {
		d.Duration = time.Duration(max(0, d.format.duration)) * time.Microsecond
	}
	d.codec, err = newCodec(d.video, d.FrameRate)
	d.codec.still = d.isPicture() || d.video.nb_frames == 1
	return err
}

// Read returns the next packet. At the end it returns [io.EOF] or, for a file
// that was cut short, an error that matches [media.ErrTruncated].
func (d *Demuxer) Read() (*media.Packet, error) {
	p := &Packet{native: C.av_packet_alloc(), Codec: d.codec}
	for {
		read := call(func() C.int { return C.av_read_frame(d.format, p.native) })
		d.suspect = d.suspect || strings.Contains(read.complaint, "ended prematurely") || strings.Contains(read.complaint, "partial file")
		if read.code < 0 && read.code != C.FL_AGAIN {
			p.Release()
			return nil, d.explainEnd(read)
		}
		if read.code >= 0 && p.native.stream_index == d.video.index && p.native.size > 0 {
			break
		}
		C.av_packet_unref(p.native)
	}
	d.packets++
	d.suspect = p.native.flags&C.AV_PKT_FLAG_CORRUPT != 0 || d.suspect && d.format.pb != nil && d.format.pb.eof_reached != 0
	d.suspect = d.suspect || d.isPicture() && cutPicture(p.data())
	d.end = max(d.end, max(p.PTS(), p.DTS()))
	return &media.Packet{Data: p.data(), Native: p}, nil
}

func (d *Demuxer) explainEnd(read status) error {
	var size int64
	atEnd := true
	if pb := d.format.pb; pb != nil {
		size, atEnd = int64(C.avio_size(pb)), pb.eof_reached != 0
		if pb.error < 0 && pb.error != C.AVERROR_EOF {
			return status{code: pb.error}
		}
	}
	cut := d.suspect || read.code != C.AVERROR_EOF || d.promisesMore(size)
	switch {
	case d.packets == 0 && d.pipe != nil && strings.HasPrefix(d.formatName(), "mov"):
		return errors.New("an MP4 file with its index at the end cannot be read from a pipe; name the file, or redirect it with <")
	case d.packets == 0:
		return errors.New("it holds no frames")
	case read.code != C.AVERROR_EOF && !atEnd && !d.suspect:
		return fmt.Errorf("cannot read past %.1f s: %w", d.position(), read)
	case cut:
		if d.codec.truncated.Store(true); d.isPicture() && d.packets == 1 {
			return fmt.Errorf("%w: the picture has no end", media.ErrTruncated)
		}
		return fmt.Errorf("%w: its video stops at %.1f s", media.ErrTruncated, d.position())
	}
	return io.EOF
}

func (d *Demuxer) position() float64 {
	return (d.end - max(0, duration(d.video.start_time, d.video.time_base))).Seconds()
}

// promisesMore reports whether the container tells of data that the file does not hold.
func (d *Demuxer) promisesMore(size int64) bool {
	if n := C.avformat_index_get_entries_count(d.video); n > 0 && size > 0 {
		if last := C.avformat_index_get_entry(d.video, n-1); int64(last.pos) >= size {
			return true
		}
	}
	return d.pipe == nil && endsMidway(d.path, d.formatName())
}

// Close frees the demuxer. Its packets stay valid.
func (d *Demuxer) Close() {
	format := d.format
	C.avformat_close_input(&format)
	if d.pipe != nil {
		d.unhook()
		freeIO(d.pipeIO)
		C.av_free(unsafe.Pointer(d.pipe))
	}
	d.format, d.pipe = nil, nil
}

func freeIO(custom *C.AVIOContext) {
	C.av_free(unsafe.Pointer(custom.buffer))
	C.avio_context_free(&custom)
}
