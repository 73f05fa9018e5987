package video

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/frameloom/frameloom/internal/camera"
	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

// CameraSpec says where a camera is, and how to be let in.
type CameraSpec = camera.Spec

// CameraStatus is how a camera is doing.
type CameraStatus struct {
	// State is "connecting", "up" or "down", and has been since Since. Error says why it is down.
	State, Error string
	Since        time.Time
	camera.Info
	// Frames is the number received. Dropped of those were given up to keep the stream current.
	Frames, Reconnects, Dropped int64
}

// Camera is a connection that keeps itself open, and the packets that wait to be read from it.
// It belongs to no graph, so it can outlive one.
type Camera struct {
	spec   CameraSpec
	log    *slog.Logger
	opened time.Time
	stop   context.CancelFunc
	done   chan struct{}
	newest atomic.Int64 // when the latest packet came

	mu      sync.Mutex
	status  CameraStatus
	queue   packetQueue
	codec   *ffmpeg.Codec // of the latest packet
	readers []*cameraReader
	meters  *cameraMeters // nil until it has been read
	counted int64         // of the queue's drops
}

// OpenCamera begins to connect to a camera whose spec has passed its Check, and goes on trying until Close.
func OpenCamera(spec CameraSpec, log *slog.Logger) *Camera {
	c := &Camera{spec: spec, log: log, opened: time.Now(), done: make(chan struct{})}
	c.status = CameraStatus{State: "connecting", Since: c.opened}
	var ctx context.Context
	ctx, c.stop = context.WithCancel(context.Background())
	go func() {
		defer close(c.done)
		camera.Run(ctx, spec, listener{c})
	}()
	return c
}

// CameraOf returns the camera of a stream, or nil.
func CameraOf(s *stream.Stream) *Camera {
	if meta, ok := s.Meta.(*media.Source); ok {
		c, _ := meta.Camera.(*Camera)
		return c
	}
	return nil
}

// Stream returns a new live stream of the camera, to add to a video_source. Streams read one
// after another: a second waits until the first has ended, and carries on where that stopped.
func (c *Camera) Stream() *stream.Stream {
	return &stream.Stream{Name: c.spec.Name, Live: true, Meta: &media.Source{Camera: c}}
}

// Spec returns what the camera was opened with, secrets included.
func (c *Camera) Spec() CameraSpec { return c.spec }

// Status returns how the camera is doing now.
func (c *Camera) Status() CameraStatus {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.status
}

// Close hangs up. It never fails.
func (c *Camera) Close() error {
	c.stop()
	<-c.done
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queue.skipTo(len(c.queue.packets))
	return nil
}

func (c *Camera) now() time.Duration { return time.Since(c.opened) }

// listener is the camera as its connection sees it.
type listener struct{ *Camera }

func (c listener) Connected(info camera.Info) {
	c.mu.Lock()
	again := c.status.Frames > 0
	c.status.State, c.status.Error, c.status.Since, c.status.Info = "up", "", time.Now(), info
	if again {
		c.status.Reconnects++
	}
	if m := c.meters; m != nil {
		if m.up.Set(1); again {
			m.reconnects.Inc()
		}
	}
	c.mu.Unlock()
	c.log.Info("camera is up", "source", c.spec.Name, "codec", info.Codec, "width", info.Width, "height", info.Height)
}

func (c listener) Lost(err error) {
	c.mu.Lock()
	news := c.status.Error != err.Error()
	if c.status.State != "down" {
		c.status.Since = time.Now()
	}
	if c.status.State, c.status.Error = "down", err.Error(); c.meters != nil {
		c.meters.up.Set(0)
	}
	c.mu.Unlock()
	if news {
		c.log.Warn("camera is down; trying again", "source", c.spec.Name, "cause", err.Error())
	}
}

func (c listener) Packet(packet *media.Packet) {
	native, now := packet.Native.(*ffmpeg.Packet), c.now()
	c.newest.Store(int64(now))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queue.push(queued{Packet: packet, start: native.Key() || native.Codec != c.codec, number: c.status.Frames, at: now})
	c.codec = native.Codec
	if c.status.Frames++; c.meters != nil {
		c.meters.frames.Inc()
	}
	c.countDrops()
	c.wakeReader()
}

// countDrops leaves out those from before the camera was first read, while its graph was still opening.
func (c *Camera) countDrops() {
	if n := c.queue.dropped - c.counted; n > 0 && c.meters != nil {
		c.status.Dropped += n
		c.meters.undecoded.Add(float64(n))
	}
	c.counted = c.queue.dropped
}

func (c *Camera) wakeReader() {
	if len(c.readers) > 0 {
		select {
		case c.readers[0].wake <- struct{}{}:
		default:
		}
	}
}

// passedOver counts a frame that was decoded, and then given up for a newer one.
func (c *Camera) passedOver() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.status.Dropped++
	c.meters.behind.Inc()
}
