package image

import (
	"image"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/media/cv"
)

// Marked returns an upright copy of a frame with objects on it, as draw shows them. The caller releases it.
func Marked(host device.Device, frame *media.Frame, objects []media.Object) (*media.Frame, error) {
	var scaler ffmpeg.Scaler
	defer scaler.Close()
	marked, err := Plain(host, frame, &scaler)
	if err != nil {
		return nil, err
	}
	c := canvas{format: marked.Format, size: image.Pt(marked.Width, marked.Height)}
	for i := range c.planes {
		if c.planes[i], err = cv.Plane(marked, i); err != nil {
			marked.Release()
			return nil, err
		}
		defer c.planes[i].Close()
	}
	for _, object := range objects {
		c.object(object)
	}
	if c.err != nil {
		marked.Release()
		return nil, c.err
	}
	return marked, nil
}
