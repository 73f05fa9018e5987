// Package cv shows frames to OpenCV.
//
// [Mat] gives a frame as the BGR picture that OpenCV's functions expect, and
// [FrameOf] is the way back. [Plane] shows the stored samples, unconverted.
package cv

import (
	"errors"
	"image"

	"gocv.io/x/gocv"

	"github.com/frameloom/frameloom/media"
)

// The scheduler's workers are the whole CPU budget, so OpenCV gets no threads of its own.
func init() { gocv.SetNumThreads(0) }

// Plane views a plane of a frame on the host as a one-channel Mat, without copying.
// Close the Mat before the frame is released, and write to it only if the frame is writable.
func Plane(frame *media.Frame, i int) (gocv.Mat, error) {
	plane, size := frame.Planes[i], frame.Format.SampleSize()
	width, height := frame.PlaneSize(i)
	kind := gocv.MatTypeCV8UC1
	if size == 2 {
		kind = gocv.MatTypeCV16UC1
	}
	// gocv takes no stride, so the padding is first counted as columns and then cut off.
	padded, err := gocv.NewMatFromBytes(height, plane.Stride/size, kind, plane.Bytes)
	if err != nil {
		return padded, err
	}
	defer padded.Close()
	return padded.Region(image.Rect(0, 0, width, height)), nil
}

// Turn copies a stored picture upright. If to has the right size and type, it keeps its memory.
func Turn(from gocv.Mat, to *gocv.Mat, turn media.Orientation) (err error) {
	if turn.Transpose {
		turn.FlipX, turn.FlipY = turn.FlipY, turn.FlipX // the flips now come second
		err = gocv.Transpose(from, to)
		from = *to
	}
	switch {
	case turn.FlipX && turn.FlipY:
		return errors.Join(err, gocv.Flip(from, to, -1))
	case turn.FlipX:
		return errors.Join(err, gocv.Flip(from, to, 1))
	case turn.FlipY:
		return errors.Join(err, gocv.Flip(from, to, 0))
	case turn.Transpose:
		return err
	}
	return from.CopyTo(to)
}
