package record

import (
	"cmp"
	"io"
	"os"
	"sync"
	"time"

	"github.com/frameloom/frameloom/internal/ffmpeg"
)

// clip copies a stretch of a tape to a file. Its job is over once its first packets are written.
type clip struct {
	*job
	tape         *tape
	shelf        *shelf
	report       func(error)
	now          func() time.Duration
	stem, ending string
	frame        int64

	// These are under the tape's lock.
	from, to time.Duration
	next     int64 // the place of the next packet
	era      int
	// full says that the next packet is past the end, and closing that the end can move no more.
	full, closing bool

	// mu is for a file's clip, which both entry points advance.
	mu       sync.Mutex
	file     *os.File
	copier   *ffmpeg.Copier
	finished bool
}

// follow writes a camera's clip.
func (c *clip) follow() {
	for !c.advance() {
		time.Sleep(50 * time.Millisecond)
	}
}

// advance writes what the tape has for the clip, and reports whether that has finished it.
func (c *clip) advance() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.finished {
		return true
	}
	packets, last, err := c.tape.read(c)
	for _, p := range packets {
		if err == nil {
			err = c.write(p)
		}
		p.Release()
	}
	if c.finished = last || err != nil; c.finished {
		if err = c.finish(err); err != nil {
			c.report(err)
		}
		c.tape.forget(c)
	} else if len(packets) > 0 {
		c.shelf.grown(c.file, c.size())
	}
	if !c.over() {
		if err == nil && c.file != nil {
			c.path = c.file.Name()
		}
		close(c.done)
	}
	return c.finished
}

func (c *clip) write(p taped) (err error) {
	if c.file == nil {
		if c.file, err = c.shelf.create(c.stem, c.frame, c.ending); err != nil {
			return err
		}
		// The muxer writes nothing for a second, and the event must know now whether there is room.
		if _, err = c.file.WriteAt([]byte{0}, 0); err != nil {
			return err
		}
		if c.copier, err = ffmpeg.NewCopier(c.file, p.Packet, p.at); err != nil {
			return err
		}
	}
	return c.copier.Write(p.Packet, p.at)
}

// size is the offset of the file, which the muxer shares.
func (c *clip) size() int64 {
	size, _ := c.file.Seek(0, io.SeekCurrent)
	return size
}

// finish keeps what has been written before a failure, unless no event has been told of it.
func (c *clip) finish(failure error) error {
	if c.file == nil {
		return cmp.Or(failure, errNoVideo)
	}
	if c.copier != nil {
		failure = cmp.Or(failure, c.copier.Finish())
		c.copier.Close()
	}
	size := c.size()
	if failure = cmp.Or(failure, c.file.Close()); failure != nil && !c.over() {
		size = 0
	}
	c.shelf.done(c.file, size)
	return failure
}
