package detect

import (
	"image"
	"testing"
)

// Each fitted size has its own trials and compiled models, which are kept.
func TestPicturesOfAnySizeShareFiveShapes(t *testing.T) {
	p, shapes := &profile{size: image.Pt(416, 416)}, map[image.Point]bool{}
	for width := 1; width < 4000; width += 13 {
		for height := 1; height < 4000; height += 17 {
			shapes[p.fit(image.Pt(width, height))] = true
		}
	}
	if len(shapes) != 5 {
		t.Errorf("the shapes are %v", shapes)
	}
}
