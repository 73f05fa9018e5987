package camera

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/media"
)

// Listener hears what becomes of a camera. [Run] calls it on its own goroutine, and reads nothing meanwhile.
type Listener interface {
	// Connected comes just before a connection's first packet, which is a key frame.
	Connected(Info)
	// Packet passes ownership. Its Native is an [*ffmpeg.Packet], whose Codec is new with each connection.
	Packet(*media.Packet)
	// Lost follows every connection that ends and every attempt that fails, unless Run is returning.
	// The error holds no secret.
	Lost(error)
}

// Info describes a connection's video at its start. FrameRate is what the stream claims, or 0.
type Info struct {
	Codec         string
	Width, Height int
	FrameRate     float64
}

const (
	// patience is how long a camera may take to connect, and to send each packet of video.
	patience = 5 * time.Second
	// keyPatience is how long it may send video that cannot be decoded for want of a key frame.
	keyPatience = time.Minute
	// A connection that lasts for steady starts the back-off afresh.
	steady = 3 * time.Second
)

// backOff is a wait that doubles.
type backOff struct{ first, most, last time.Duration }

// next is shortened by up to a quarter, so that cameras that were cut together do not return together.
func (b *backOff) next() time.Duration {
	b.last = min(max(2*b.last, b.first), b.most)
	return b.last - rand.N(b.last/4)
}

// Run keeps a camera connected until ctx ends, and then returns within a second.
// A spec that fails [Spec.Check] is reported as lost, once.
func Run(ctx context.Context, spec Spec, listener Listener) {
	if err := spec.Check(); err != nil {
		listener.Lost(err)
		<-ctx.Done()
		return
	}
	usual := backOff{first: 250 * time.Millisecond, most: 2 * time.Second}
	// Cameras lock an account after a few wrong passwords in a row.
	refused := backOff{first: 15 * time.Second, most: 5 * time.Minute}
	var played segment
	for {
		connected, err := attempt(ctx, spec, listener, &played)
		if ctx.Err() != nil {
			return
		}
		listener.Lost(err)
		if !connected.IsZero() && time.Since(connected) > steady {
			usual.last, refused.last = 0, 0
		}
		wait := &usual
		if errors.Is(err, ffmpeg.ErrCredentials) || errors.Is(err, ffmpeg.ErrForbidden) {
			wait = &refused
		}
		if sleep(ctx, wait.next()) != nil {
			return
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// source gives packets of video until it fails.
type source interface {
	Read() (*media.Packet, error)
}

// connection is one attempt to read a camera. Its context ends when the camera keeps it waiting.
type connection struct {
	ctx      context.Context
	spec     Spec
	watchdog *time.Timer
	patience time.Duration
	pacer    *pacer   // nil for a source that keeps time by itself
	played   *segment // the last of HLS that this connection or an earlier one read
	closers  []func()
}

// attempt reads a camera until that fails. It returns when the video began, if it did, and why it ended.
func attempt(ctx context.Context, spec Spec, listener Listener, played *segment) (connected time.Time, _ error) {
	ctx, cancel := context.WithCancelCause(ctx)
	c := &connection{ctx: ctx, spec: spec, patience: patience, played: played}
	c.watchdog = time.AfterFunc(patience, func() { cancel(errTimedOut) })
	defer func() {
		c.watchdog.Stop()
		for _, closer := range slices.Backward(c.closers) {
			closer()
		}
		cancel(nil)
	}()
	from, err := c.open()
	if err == nil {
		connected, err = c.relay(from, listener)
	}
	return connected, c.explain(err, from != nil)
}

func (c *connection) open() (source, error) {
	if path, ok := c.spec.File(); ok {
		return c.openLoop(path)
	}
	if isDevice(c.spec.URL) {
		return c.openDevice()
	}
	u, err := c.spec.target()
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(u.Scheme, "http") {
		return c.openWeb(u)
	}
	return c.openStream(u)
}

func (c *connection) onClose(f func()) { c.closers = append(c.closers, f) }

// own has a source that opened closed with the connection.
func (c *connection) own(live *ffmpeg.Live, err error) (source, error) {
	if err != nil {
		return nil, err
	}
	c.onClose(live.Close)
	return live, nil
}

func (c *connection) relay(from source, listener Listener) (connected time.Time, _ error) {
	began := time.Now()
	for {
		c.watchdog.Reset(c.patience)
		packet, err := from.Read()
		if err != nil {
			return connected, err
		}
		c.watchdog.Stop()
		native := packet.Native.(*ffmpeg.Packet)
		if connected.IsZero() {
			var info Info
			if info, err = describe(native); err == nil {
				connected = time.Now()
				listener.Connected(info)
			}
		}
		if err == nil && c.pacer != nil {
			err = sleep(c.ctx, c.pacer.wait(time.Now(), stamp(native), native.Codec.FrameTime()))
		}
		if err == nil {
			listener.Packet(packet)
			continue
		}
		packet.Release()
		if !errors.Is(err, errNoKeyFrame) || time.Since(began) > keyPatience {
			return connected, err
		}
	}
}

func describe(packet *ffmpeg.Packet) (Info, error) {
	if !packet.Key() {
		return Info{}, errNoKeyFrame
	}
	description, err := packet.Codec.Describe(packet)
	if errors.Is(err, ffmpeg.ErrDamaged) {
		err = errNoKeyFrame
	}
	return Info(description), err
}
