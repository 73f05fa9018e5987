package ffmpeg

// #cgo LDFLAGS: -ldl
// #include "live.h"
import "C"

import (
	"context"
	"io"
	"runtime/cgo"
	"slices"
	"strings"
	"sync"
	"syscall"
	"unsafe"
)

// Failure is an error of a [Live] source. Its text is the program's own: it quotes no URL, and nothing that a server said.
type Failure string

func (f Failure) Error() string { return string(f) }

// The failures that a caller may also meet by itself, or treat apart.
const (
	ErrCredentials Failure = "wrong user name or password"
	ErrForbidden   Failure = "the server forbids access to this stream"
	ErrNoStream    Failure = "no such stream: check the URL's path, and that the camera is sending"
	ErrNoHost      Failure = "the host name cannot be found"
	ErrNoVideo     Failure = "it has no video"
	ErrElsewhere   Failure = "the server refers to another protocol, or from an encrypted one to a plain one, which is not followed"
	ErrFormat      Failure = "not video in a supported format"
)

// Redirect is the error for an RTSP server that names another URL. It has not been followed.
type Redirect struct{ URL string }

func (*Redirect) Error() string { return "the server redirects elsewhere" }

// OpenRTSP connects to an rtsp:// URL, and sets up its video alone. It gives up when ctx ends, except during a name lookup.
func OpenRTSP(ctx context.Context, url string, udp bool) (*Live, error) {
	transport, protocols := "tcp", "tcp"
	if udp {
		transport, protocols = "udp", "tcp,udp,rtp"
	}
	// The socket's buffer has to hold a whole key frame. Playing waits until it is known that there is video.
	l, err := newLive(ctx).open(url, inputFormat("rtsp"), "protocol_whitelist", "rtsp,rtsps,"+protocols,
		"rtsp_transport", transport, "allowed_media_types", "video", "buffer_size", "4194304", "initial_pause", "1")
	if err != nil {
		return nil, err
	}
	if err := l.explain(call(func() C.int { return C.av_read_play(l.format) })); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// OpenRTMP connects to an rtmp:// URL as [OpenRTSP] does, but takes its credentials without decoding them.
// The server is told that it was reached as application, unless that is empty.
func OpenRTMP(ctx context.Context, url, application string) (*Live, error) {
	options := []string{"protocol_whitelist", "rtmp,tcp", "rtmp_buffer", "100", "rtmp_enhanced_codecs", "hvc1,av01,vp09"}
	if application != "" {
		options = append(options, "rtmp_tcurl", application)
	}
	return newLive(ctx).open(url, inputFormat("flv"), options...)
}

// The formats that a reader may hold. None of them names other files.
var (
	timedFormats   = []string{"mov", "matroska", "mpegts", "mpeg", "flv", "live_flv", "avi", "asf", "ogg", "ivf", "nut", "mxf", "dhav", "gif", "yuv4mpegpipe"}
	untimedFormats = []string{"mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc", "m4v", "mpegvideo"}
)

// OpenReader reads video from r alone, which must return when ctx ends, and may be an [io.Seeker].
// The format is FFmpeg's name for it, or empty to have it recognised.
func OpenReader(ctx context.Context, r io.Reader, format string) (*Live, error) {
	l := newLive(ctx)
	l.reader = &reader{Reader: r}
	l.handle = cgo.NewHandle(l.reader)
	var seekable C.int
	if _, ok := r.(io.Seeker); ok {
		seekable = 1
	}
	l.readerIO = C.fl_reader_open(C.uintptr_t(l.handle), seekable)
	l.format.pb = l.readerIO
	_, err := l.open("", inputFormat(format), "protocol_whitelist", "none", "format_whitelist", strings.Join(slices.Concat(timedFormats, untimedFormats), ","))
	if err != nil {
		return nil, err
	}
	l.byArrival = seekable == 0 && slices.Contains(untimedFormats, C.GoString(l.format.iformat.name))
	return l, nil
}

// libavdevice brings two dozen more libraries, which only a command that opens a device should wait for.
var v4l2 = sync.OnceValue(func() *C.AVInputFormat { return C.fl_v4l2() })

// OpenDevice opens a V4L2 device, with pairs of that input's option names and values.
func OpenDevice(ctx context.Context, path string, options ...string) (*Live, error) {
	if v4l2() == nil {
		return nil, Failure("V4L2 devices need FFmpeg's libavdevice, which cannot be loaded")
	}
	l := newLive(ctx)
	l.device = true
	l.format.flags |= C.AVFMT_FLAG_NONBLOCK // a blocking read could not be interrupted
	return l.open(path, v4l2(), options...)
}

func inputFormat(name string) *C.AVInputFormat {
	if name == "" {
		return nil
	}
	return C.av_find_input_format(cString(name))
}

func newLive(ctx context.Context) *Live {
	l := &Live{ctx: ctx, control: (*C.fl_live)(C.av_mallocz(C.sizeof_fl_live)), format: C.avformat_alloc_context()}
	l.unhook = onEnd(ctx, func() { C.fl_live_stop_in(l.control, 0) })
	return l
}

// onEnd calls f when ctx ends. The function it returns waits until f can no longer run.
func onEnd(ctx context.Context, f func()) (unhook func()) {
	done := make(chan struct{})
	stop := context.AfterFunc(ctx, func() { f(); close(done) })
	return func() {
		if !stop() {
			<-done
		}
	}
}

func (l *Live) open(url string, kind *C.AVInputFormat, pairs ...string) (*Live, error) {
	options, text, format := dictionary(pairs...), C.av_strdup(cString(url)), l.format
	defer C.av_dict_free(&options)
	defer C.av_free(unsafe.Pointer(text))
	opened := call(func() C.int { return C.fl_live_open(l.control, &format, text, kind, &options) })
	l.format = format
	err := l.explain(opened)
	if err == nil && !l.chooseVideo() && l.format.ctx_flags&C.AVFMTCTX_NOHEADER == 0 {
		err = ErrNoVideo
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// explain turns a status into a [Failure], a [Redirect], a [syscall.Errno], [io.EOF], or the reader's or context's error.
// FFmpeg's complaint may quote any part of the URL, so it is only searched.
func (l *Live) explain(s status) error {
	complaint := strings.ToLower(s.complaint)
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(complaint, phrase) })
	}
	rtmp := says("server error")
	switch {
	case s.code >= 0:
		return nil
	case l.ctx.Err() != nil:
		return context.Cause(l.ctx)
	case l.control.redirect != nil:
		return &Redirect{C.GoString(l.control.redirect)}
	case l.reader != nil && l.reader.err != nil:
		return l.reader.err
	case s.code == C.AVERROR_HTTP_UNAUTHORIZED, rtmp && says("auth", "denied", "rejected"), says("incorrect username", "no credentials set"):
		return ErrCredentials
	case s.code == C.AVERROR_HTTP_FORBIDDEN:
		return ErrForbidden
	case s.code == C.AVERROR_HTTP_NOT_FOUND, rtmp && says("not found", "notfound", "no such", "no stream"):
		return ErrNoStream
	case rtmp, says("unknown connect error"):
		return Failure("the server refuses to play this stream: check the URL's path")
	case says("failed to resolve hostname"):
		return ErrNoHost
	case says("461 unsupported transport"), s.code == -C.int(syscall.EPROTONOSUPPORT):
		return Failure("the server does not offer this transport: try the other of tcp and udp")
	case s.code == C.AVERROR_HTTP_BAD_REQUEST, s.code == C.AVERROR_HTTP_OTHER_4XX:
		return Failure("the server refuses the request: check the URL's path")
	case s.code == C.AVERROR_HTTP_SERVER_ERROR:
		return Failure("the server reports an error of its own")
	case s.code == C.AVERROR_STREAM_NOT_FOUND:
		return ErrNoVideo
	case s.code == C.AVERROR_INVALIDDATA, says("format not on whitelist"):
		return ErrFormat
	case says("not on whitelist"), s.code == C.AVERROR_PROTOCOL_NOT_FOUND:
		return ErrElsewhere
	case s.code == C.AVERROR_EOF:
		return io.EOF
	case s.code > -4096:
		return syscall.Errno(-s.code)
	}
	return Failure(status{code: s.code}.Error())
}
