package gate

import (
	"image"
	"slices"
	"testing"

	"github.com/frameloom/frameloom/internal/devicetest"
	"github.com/frameloom/frameloom/media"
)

var oddSizes = []image.Point{{1, 1}, {5, 300}, {8, 8}, {67, 3}, {131, 77}}

func TestAChangeInAPictureOfAnySizeIsSeen(t *testing.T) {
	for _, size := range oddSizes {
		for _, format := range []media.Format{yuv, deep, rgb, {Depth: 16}} {
			before := sampleOf(t, scene{}.frame(t, size, format, 0))
			after := sampleOf(t, scene{thing: image.Rect(size.X-6, size.Y-6, size.X, size.Y), contrast: 190}.frame(t, size, format, 0))
			if differs(before, before, 8) || !differs(before, after, 8) {
				t.Errorf("%v in %+v: %v, then %v", size, format, before, after)
			}
		}
	}
}

func TestADeviceTakesTheSameSample(t *testing.T) {
	dev := devicetest.OpenCL(t)
	for _, size := range oddSizes {
		for _, format := range []media.Format{yuv, deep, rgb} {
			frame := scene{noise: 30}.frame(t, size, format, 0)
			clear(frame.Planes[2].Bytes)
			there, copied, err := frame.CopyTo(dev)
			must(t, await(copied, err))
			if got, want := sampleOf(t, there.(*media.Frame)), sampleOf(t, frame); !slices.Equal(got.cells, want.cells) {
				t.Errorf("%v in %+v: got %v, want %v", size, format, got, want)
			}
			there.Release()
		}
	}
}
