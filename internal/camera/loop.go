package camera

import (
	"cmp"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/media"
)

// loop reads a file over and over as one stream: one codec, and time stamps that carry on.
type loop struct {
	file  *io.SectionReader
	laps  *chain
	begun bool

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
	l := &loop{file: io.NewSectionReader(file, 0, info.Size())}
	l.laps = c.newChain(l.nextLap)
	c.pacer = filePacer()
	return l, nil
}

// nextLap has the file opened afresh, as not every format can seek to its very first frame.
func (l *loop) nextLap() (io.Reader, error) {
	if l.begun && l.frames == 0 {
		return nil, ffmpeg.ErrNoVideo
	}
	l.begun, l.shift, l.frames = true, l.shift+l.end-l.start, 0
	_, err := l.file.Seek(0, io.SeekStart)
	return l.file, err
}

func (l *loop) Read() (*media.Packet, error) {
	packet, err := l.laps.Read()
	if err == nil {
		l.restamp(packet.Native.(*ffmpeg.Packet))
	}
	return packet, err
}

func (l *loop) restamp(p *ffmpeg.Packet) {
	if stamp(p) == ffmpeg.NoTime {
		p.SetTime(time.Duration(l.frames) * p.Codec.FrameTime())
	}
	if !p.Hidden() {
		shown := max(p.PTS(), p.DTS())
		if l.frames++; l.frames == 1 {
			l.start, l.end = shown, shown
		}
		l.start, l.end = min(l.start, shown), max(l.end, shown+cmp.Or(p.Duration(), p.Codec.FrameTime()))
	}
	p.Shift(l.shift)
}
