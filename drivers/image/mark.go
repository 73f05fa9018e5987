package image

import (
	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/media"
)

// Marked returns an upright copy of a frame with objects on it, as draw shows them. The caller releases it.
func Marked(host device.Device, frame *media.Frame, objects []media.Object) (*media.Frame, error) {
	var scaler ffmpeg.Scaler
	defer scaler.Close()
	marked, err := Plain(host, frame, &scaler)
	if err != nil {
		return nil, err
	}
	err = paint(marked, func(c *canvas) {
		for _, object := range objects {
			c.object(object)
		}
	})
	if err != nil {
		marked.Release()
		return nil, err
	}
	return marked, nil
}
