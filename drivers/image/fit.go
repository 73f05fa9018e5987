package image

import (
	"image"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/drivers/image/tensor"
	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/media"
)

// Fitter makes a run of frames fit for one encoder: plain, and of the first one's format and size, with even sides.
// The zero value is ready.
type Fitter struct {
	like              *media.Frame
	uprighter, scaler ffmpeg.Scaler
}

// Fit returns the frame itself if it fits. One of another size is shown whole, between black bars.
func (f *Fitter) Fit(host device.Device, frame *media.Frame) (_ *media.Frame, release func(), err error) {
	release = func() {}
	if !IsPlain(frame) {
		if frame, err = Plain(host, frame, &f.uprighter); err != nil {
			return nil, nil, err
		}
		release = frame.Release
	}
	if f.like == nil {
		f.like = frame.Like()
		f.like.Width, f.like.Height = even(frame.Width), even(frame.Height)
	}
	if frame.Width == f.like.Width && frame.Height == f.like.Height && frame.Format == f.like.Format {
		return frame, release, nil
	}
	defer release()
	fitted, err := media.NewFrame(host, f.like.Width, f.like.Height, f.like.Format)
	if err != nil {
		return nil, nil, err
	}
	fitted.PixelAspect = f.like.PixelAspect
	size := image.Pt(fitted.Width, fitted.Height)
	half := tensor.Centre.Place(image.Pt(even(frame.Width), even(frame.Height)), size.Div(2))
	part := image.Rectangle{half.Min.Mul(2), half.Max.Mul(2)}
	if part.Size() != size {
		blacken(fitted)
	}
	if err := f.scaler.Scale(fitted, part, frame); err != nil {
		fitted.Release()
		return nil, nil, err
	}
	return fitted, fitted.Release, nil
}

func even(side int) int { return (side + 1) &^ 1 }

func blacken(frame *media.Frame) {
	black := [3]byte{16, 128, 128}
	if frame.Format.FullRange {
		black[0] = 0
	}
	for i, plane := range frame.Planes {
		for at := range plane.Bytes {
			plane.Bytes[at] = black[i]
		}
	}
}

// Close frees what the fitter has set up. Its next frame is a first one again.
func (f *Fitter) Close() {
	f.like = nil
	f.uprighter.Close()
	f.scaler.Close()
}
