package cv

import (
	"errors"
	"fmt"
	"image"

	"gocv.io/x/gocv"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/internal/opencv"
	"github.com/frameloom/frameloom/media"
)

// Mat returns the upright picture as continuous 8-bit BGR. It is converted once, however many ask.
//
// The Mat is the frame's: read-only, and valid as long as the frame is. It needs no
// Close, and one does no harm. To change the picture or to keep it, Clone it.
func Mat(frame *media.Frame) (gocv.Mat, error) {
	view, err := media.View(frame, newBGR)
	if err != nil {
		return gocv.Mat{}, err
	}
	return view.Mat, nil
}

// bgr is a Mat on pooled memory.
type bgr struct {
	opencv.Loan
	block device.Memory
}

func (b *bgr) Release() {
	b.End()
	b.block.Release()
}

// lend takes over the block.
func lend(block device.Memory, width, height int) (*bgr, error) {
	loan, err := opencv.LendBGR(block.Bytes, width, height)
	if err != nil {
		block.Release()
		return nil, err
	}
	return &bgr{loan, block}, nil
}

func newBGR(frame *media.Frame) (*bgr, error) {
	// For 4:4:4, FFmpeg has no vector code, and its sums overflow on colours far outside the gamut.
	if f := frame.Format; f.Matrix != media.RGB && f.ShiftX == 0 && f.ShiftY == 0 {
		return fromImage(frame)
	}
	block, err := ffmpeg.ToBGR(frame)
	if errors.Is(err, ffmpeg.ErrNoFormat) {
		return fromImage(frame)
	} else if err != nil {
		return nil, err
	}
	stored, err := lend(block, frame.Width, frame.Height)
	if err != nil || frame.Orientation == (media.Orientation{}) {
		return stored, err
	}
	defer stored.Release()
	return fillUpright(frame, func(to *gocv.Mat) error { return Turn(stored.Mat, to, frame.Orientation) })
}

// fromImage knows every format, but takes longer than FFmpeg's vector code.
func fromImage(frame *media.Frame) (*bgr, error) {
	picture, err := frame.Image()
	if err != nil {
		return nil, err
	}
	size := picture.Bounds().Size()
	rgba, err := gocv.NewMatFromBytes(size.Y, size.X, gocv.MatTypeCV8UC4, picture.(*image.RGBA).Pix)
	if err != nil {
		return nil, err
	}
	defer rgba.Close()
	return fillUpright(frame, func(to *gocv.Mat) error { return gocv.CvtColor(rgba, to, gocv.ColorRGBAToBGR) })
}

func fillUpright(frame *media.Frame, fill func(*gocv.Mat) error) (*bgr, error) {
	width, height := frame.Upright()
	block, err := frame.Device().Alloc(3 * width * height)
	if err != nil {
		return nil, err
	}
	upright, err := lend(block, width, height)
	if err != nil {
		return nil, err
	}
	if err := fill(&upright.Mat); err != nil {
		upright.Release()
		return nil, err
	}
	return upright, nil
}

// FrameOf copies an 8-bit grey, BGR or BGRA Mat into a new frame of RGB planes, ignoring alpha. The Mat stays the caller's.
func FrameOf(dev device.Device, mat gocv.Mat) (*media.Frame, error) {
	if mat.Closed() || mat.Empty() {
		return nil, errors.New("cannot make a frame of a Mat that is empty or closed")
	}
	if kind := mat.Type(); kind != gocv.MatTypeCV8UC1 && kind != gocv.MatTypeCV8UC3 && kind != gocv.MatTypeCV8UC4 {
		return nil, fmt.Errorf("cannot make a frame of a %v Mat: convert it to 8-bit grey, BGR or BGRA", kind)
	}
	frame, err := media.NewRGBFrame(dev, mat.Cols(), mat.Rows())
	if err != nil {
		return nil, err
	}
	for i := range frame.Planes {
		plane, err := Plane(frame, i)
		if err == nil {
			err = errors.Join(gocv.ExtractChannel(mat, &plane, min(2-i, mat.Channels()-1)), plane.Close())
		}
		if err != nil {
			frame.Release()
			return nil, err
		}
	}
	return frame, nil
}
