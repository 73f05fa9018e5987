// Package media holds the values that units exchange.
//
// A source gives [Packet]s, a decoder turns them into [Frame]s, a model takes
// and gives [Tensors], a detector gives [Objects], and rules give [Events]. Ports carry
// pointers to them. A value that a unit receives is shared: read it, and only during the call.
//
// [Frame.Image] shows a frame as an ordinary Go image, and [FrameOf] is the way
// back. Package cv does the same for OpenCV.
package media

import (
	"errors"
	"math"
	"time"
)

// Limits on a picture. Larger ones are refused before they are decoded.
const (
	MaxSide   = 16384
	MaxPixels = 128 << 20
)

// ErrTruncated is in the error that a source gives after the last packet of a
// file that was cut short. Everything that the file holds has been read.
var ErrTruncated = errors.New("the file is truncated")

// Source is the metadata of a stream that comes from a file, standard input or a camera.
type Source struct {
	// Path is empty for standard input and cameras.
	Path string
	// Folder is where the search that found the file began, if there was one.
	Folder string
	// Duration and FrameRate are what the container claims, or 0.
	Duration  time.Duration
	FrameRate float64
	// Peers is the number of streams, this one included, that run at once.
	Peers int
	// Camera, on a live stream, is its connection, which only the source unit uses.
	Camera any
	// Lease, in a fleet, is the number of this worker's hold on the camera. Each later holder has a higher one.
	Lease uint64
}

// Threads is the stream's share of some cores, for a codec's own threads: from 1 to 8.
func (s *Source) Threads(cores int) int { return min(max(1, cores/max(1, s.Peers)), 8) }

// Slot says which 1/fps of a second a frame's time lies in. Sampling takes the first frame of each.
func Slot(at time.Duration, fps float64) int64 {
	// Some containers round times to milliseconds, which must not push a frame into the slot before.
	return int64(math.Floor((at + time.Millisecond).Seconds() * fps))
}

// Packet is a piece of compressed video, in the memory of the library that read it.
type Packet struct {
	Data []byte
	// Native is the library's own packet, which its decoder needs.
	Native interface{ Release() }
	// Live is set on a camera's packets.
	Live Live
}

// Live is a packet's place among all that a camera has sent.
type Live struct {
	// Number counts them from 0, and At is when this one came, since the camera was opened.
	Number int64
	At     time.Duration
	// Resumes says that those just before it were dropped; it is a key frame.
	Resumes bool
	// Replayed says that an earlier stream has had it. It comes again because later packets depend on it.
	Replayed bool
}

// Release gives the packet back to its library.
func (p *Packet) Release() {
	if p.Native != nil {
		p.Native.Release()
	}
	*p = Packet{}
}
