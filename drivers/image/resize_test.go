package image_test

import (
	"fmt"
	goimage "image"
	"math"
	"slices"
	"testing"

	"github.com/frameloom/frameloom/internal/videotest"
)

func TestResizeIsLikeFFmpegs(t *testing.T) {
	everyKind(t, func(t *testing.T, path string) {
		c := through(t, path, "resize", options{"width": 80})
		height := int(math.Round(80 * float64(c.before.Size.Y) / float64(c.before.Size.X)))
		// Chroma stays subsampled, and these pictures are all sharp edges of colour.
		c.after.Like(t, filtered(t, path, fmt.Sprintf("scale=80:%d:flags=area", height)), 16)
	})
}

func TestResizeAveragesFineDetail(t *testing.T) {
	stripes := videotest.Clip(t, "a.png", "-f lavfi -i nullsrc=s=300x60,format=gray,geq=255*gt(sin(X*PI+1)\\,0) -frames:v 1")
	for _, size := range []goimage.Point{{19, 4}, {19, 200}} {
		got := through(t, stripes, "resize", options{"width": size.X, "height": size.Y}).after
		if got.Size != size || slices.Min(got.RGB) < 118 || slices.Max(got.RGB) > 138 {
			t.Errorf("at %v, stripes run from %d to %d, want grey at %v", got.Size, slices.Min(got.RGB), slices.Max(got.RGB), size)
		}
	}
}

func TestResizeKeepsTheShapeThatIsShown(t *testing.T) {
	wide := videotest.Clip(t, "a.mp4", grey+"-vf setsar=2")
	for _, test := range []struct {
		path   string
		with   options
		size   goimage.Point
		aspect float64
	}{
		{wide, options{"height": 240}, goimage.Pt(320, 240), 2},
		{wide, options{"height": 120}, goimage.Pt(160, 120), 2},
		{wide, options{"width": 320, "height": 120}, goimage.Pt(320, 120), 1},
		{wide, options{"width": 50}, goimage.Pt(50, 38), 2},
		{wide, options{"width": 1}, goimage.Pt(1, 1), 2},
		{videotest.Turned(t)["exif6.jpg"], options{"width": 48, "height": 128}, goimage.Pt(48, 128), 0.5},
	} {
		if c := through(t, test.path, "resize", test.with); c.after.Size != test.size || c.like.PixelAspect != test.aspect {
			t.Errorf("%v gives %v of aspect %v, want %v of %v", test.with, c.after.Size, c.like.PixelAspect, test.size, test.aspect)
		}
	}
	g := videotest.Decoding(0, wide)
	g.Add("resize", "resize")
	g.Connect("decode -> resize")
	if _, err := g.Check(nil); err == nil {
		t.Error("no size at all was accepted")
	}
}
