package camera

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/media"
)

// loop reads a file over and over as one stream: one codec, and time stamps that carry on.
type loop struct {
	ctx   context.Context
	file  *io.SectionReader
	lap   *ffmpeg.Live
	codec *ffmpeg.Codec

	shift      time.Duration // the length of the laps so far
	frames     int           // shown in this lap
	start, end time.Duration // of those
}

func (c *connection) openLoop(path string) (source, error) {
	// Opening a named pipe would otherwise wait for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	c.onClose(func() { file.Close() })
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, failure("only a regular file can be looped")
	}
	l := &loop{ctx: c.ctx, file: io.NewSectionReader(file, 0, info.Size())}
	c.onClose(l.close)
	c.pacer = filePacer()
	return l, nil
}

func (l *loop) Read() (*media.Packet, error) {
	for {
		packet, err := l.next()
		// A file that was cut short ends in damage.
		switch ended := errors.Is(err, io.EOF) || errors.Is(err, ffmpeg.ErrFormat); {
		case err == nil:
			l.restamp(packet.Native.(*ffmpeg.Packet))
			return packet, nil
		case !ended:
			return nil, err
		case l.frames == 0:
			return nil, ffmpeg.ErrFormat
		}
		l.close()
		l.shift, l.frames = l.shift+l.end-l.start, 0
	}
}

// next opens each lap afresh, as not every format can seek to its very first frame.
func (l *loop) next() (_ *media.Packet, err error) {
	if l.lap == nil {
		if l.lap, err = ffmpeg.OpenReader(l.ctx, io.NewSectionReader(l.file, 0, l.file.Size()), ""); err != nil {
			return nil, err
		}
	}
	return l.lap.Read()
}

func (l *loop) restamp(p *ffmpeg.Packet) {
	l.codec = cmp.Or(l.codec, p.Codec)
	p.Codec = l.codec
	if stamp(p) == ffmpeg.NoTime {
		p.SetTime(time.Duration(l.frames) * l.codec.FrameTime())
	}
	if !p.Hidden() {
		shown := max(p.PTS(), p.DTS())
		if l.frames++; l.frames == 1 {
			l.start, l.end = shown, shown
		}
		l.start, l.end = min(l.start, shown), max(l.end, shown+cmp.Or(p.Duration(), l.codec.FrameTime()))
	}
	p.Shift(l.shift)
}

func (l *loop) close() {
	if l.lap != nil {
		l.lap.Close()
		l.lap = nil
	}
}
