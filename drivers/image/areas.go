package image

import (
	"image"
	"iter"

	"github.com/frameloom/frameloom/media"
)

// Areas gives the place in the list, and the stored pixels, of each object that touches the frame.
// The margin is added on each side of a box, as a share of its size.
func Areas(frame *media.Frame, objects *media.Objects, margin float64) iter.Seq2[int, image.Rectangle] {
	return func(yield func(int, image.Rectangle) bool) {
		for i, box := range boxesOn(frame, objects, margin) {
			if !yield(i, storedArea(frame, box)) {
				return
			}
		}
	}
}
