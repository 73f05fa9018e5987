package cv

import (
	"bytes"
	"fmt"

	"gocv.io/x/gocv"

	"github.com/frameloom/frameloom/media"
)

// Encode returns a frame, upright, as a picture file with the ending .jpg or .png. Quality, from 1 to 100, is a JPEG's.
func Encode(frame *media.Frame, ending string, quality int) ([]byte, error) {
	mat, err := Mat(frame)
	if err != nil {
		return nil, err
	}
	settings := []int{gocv.IMWriteJpegQuality, quality}
	if ending == ".png" {
		settings = []int{gocv.IMWritePngStrategy, gocv.IMWritePngStrategyRle} // OpenCV's default, but gocv needs a setting
	}
	encoded, err := gocv.IMEncodeWithParams(gocv.FileExt(ending), mat, settings)
	if err != nil {
		encoded.Close() // gocv gives a buffer even so
		return nil, fmt.Errorf("cannot encode the picture: %w", err)
	}
	defer encoded.Close()
	return bytes.Clone(encoded.GetBytes()), nil
}
