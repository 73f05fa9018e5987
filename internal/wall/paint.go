package wall

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"image"
	"math"
	"runtime"
	"time"

	"gocv.io/x/gocv"
	"golang.org/x/sys/unix"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/internal/jsonline"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/media/cv"
)

const (
	// The longer side of a picture, in pixels.
	tileSide, largeSide = 560, 1280
	quality             = 75
	mostBoxes           = 300
)

// paint fills an order, and releases the frame.
func (w *Wall) paint(o order, host device.Device, frame flowunit.Kept[*media.Frame], boxes jsonline.Line) {
	w.feeds.painting.Lock()
	defer w.feeds.painting.Unlock()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	side, began := tileSide, threadTime()
	if o.large {
		side = largeSide
	}
	jpeg, err := encode(host, frame.Get(), side)
	frame.Release()
	p := &picture{jpeg: jpeg, boxes: boxes}
	if err != nil {
		p = nil
		w.Publish(Event{Kind: "error", Source: boxes.Source, Message: fmt.Sprint("cannot show its picture: ", err)})
	}
	w.feeds.deliver(o, p, threadTime()-began)
}

// threadTime is the CPU time of this thread, which, unlike the clock's, does not grow on a busy machine.
func threadTime() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &t) // this clock always exists
	return time.Duration(t.Nano())
}

// encode makes an upright JPEG with square pixels, and no side longer than the given one.
func encode(host device.Device, frame *media.Frame, side int) (_ []byte, err error) {
	// A unit may have made a frame wrongly. Looking at it must not end the service.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the frame is malformed: %v", cause)
		}
	}()
	if frame.Device() != host {
		copied, done, err := frame.CopyTo(host)
		if err != nil {
			return nil, err
		}
		defer copied.Release()
		if done != nil {
			if err := done.Wait(context.Background()); err != nil {
				return nil, err
			}
		}
		frame = copied.(*media.Frame)
	}
	width, height := float64(frame.Width)*cmp.Or(frame.PixelAspect, 1), float64(frame.Height)
	scale := min(1, float64(side)/max(width, height))
	even := func(length float64) int { return max(2, 2*int(math.Round(length*scale/2))) }
	small, err := media.NewFrame(host, even(width), even(height), frame.Format)
	if err != nil {
		return nil, err
	}
	defer small.Release()
	small.Orientation = frame.Orientation
	var scaler ffmpeg.Scaler
	defer scaler.Close()
	if err := scaler.Scale(small, image.Rect(0, 0, small.Width, small.Height), frame); err != nil {
		return nil, err
	}
	mat, err := cv.Mat(small)
	if err != nil {
		return nil, err
	}
	encoded, err := gocv.IMEncodeWithParams(gocv.JPEGFileExt, mat, []int{gocv.IMWriteJpegQuality, quality})
	if err != nil {
		encoded.Close() // gocv gives a buffer even so
		return nil, err
	}
	defer encoded.Close()
	return bytes.Clone(encoded.GetBytes()), nil
}
