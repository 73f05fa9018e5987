package camera

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/media"
)

// chain reads files of the same video, one after another, as one stream with one codec.
type chain struct {
	ctx   context.Context
	next  func() (io.Reader, error)
	file  *ffmpeg.Live
	codec *ffmpeg.Codec
}

func (c *connection) newChain(next func() (io.Reader, error)) *chain {
	files := &chain{ctx: c.ctx, next: next}
	c.onClose(files.close)
	return files
}

func (c *chain) Read() (*media.Packet, error) {
	for {
		if c.file == nil {
			content, err := c.next()
			if err != nil {
				return nil, err
			}
			if c.file, err = ffmpeg.OpenReader(c.ctx, content, ""); err != nil {
				return nil, err
			}
		}
		packet, err := c.file.Read()
		if err == nil {
			native := packet.Native.(*ffmpeg.Packet)
			c.codec = cmp.Or(c.codec, native.Codec)
			native.Codec = c.codec
			return packet, nil
		}
		// A file that was cut short ends in damage.
		if !errors.Is(err, io.EOF) && !errors.Is(err, ffmpeg.ErrFormat) {
			return nil, err
		}
		c.close()
	}
}

func (c *chain) close() {
	if c.file != nil {
		c.file.Close()
		c.file = nil
	}
}
