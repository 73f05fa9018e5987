package image

import (
	"cmp"
	"image"

	"gocv.io/x/gocv"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/media/cv"
)

// IsPlain reports whether a frame is upright 8-bit 4:2:0, which is what drawing and encoding take.
func IsPlain(frame *media.Frame) bool {
	return frame.Format == plainFormat(frame.Format) && frame.Orientation == media.Orientation{}
}

func plainFormat(format media.Format) media.Format {
	if format.Matrix == media.RGB {
		format.Matrix, format.FullRange = media.BT601, false
	}
	format.Depth, format.ShiftX, format.ShiftY = 8, 1, 1
	return format
}

// Plain returns a new frame for which [IsPlain] holds. The caller releases it.
func Plain(host device.Device, frame *media.Frame, scaler *ffmpeg.Scaler) (*media.Frame, error) {
	format := plainFormat(frame.Format)
	if frame.Format != format {
		converted, err := derive(host, frame, image.Pt(frame.Width, frame.Height), format)
		if err != nil {
			return nil, err
		}
		if err := scaler.Scale(converted, image.Rect(0, 0, frame.Width, frame.Height), frame); err != nil {
			converted.Release()
			return nil, err
		}
		if frame = converted; IsPlain(frame) {
			return frame, nil
		}
		defer converted.Release()
	}
	width, height := frame.Upright()
	upright, err := media.NewFrame(host, width, height, format)
	if err != nil {
		return nil, err
	}
	if upright.PixelAspect = frame.PixelAspect; frame.Orientation.Transpose {
		upright.PixelAspect = 1 / cmp.Or(frame.PixelAspect, 1)
	}
	if err := eachPlane(frame, upright, func(from gocv.Mat, to *gocv.Mat) error { return cv.Turn(from, to, frame.Orientation) }); err != nil {
		upright.Release()
		return nil, err
	}
	return upright, nil
}
