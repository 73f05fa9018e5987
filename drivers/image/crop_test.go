package image_test

import (
	goimage "image"
	"math"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/device/cpu"
	"github.com/frameloom/frameloom/drivers/image"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
)

func TestCropKeepsEveryPixelAtAnyOffset(t *testing.T) {
	host := cpu.New()
	for _, format := range []media.Format{{Depth: 8, ShiftX: 1, ShiftY: 1}, {Depth: 10, ShiftX: 1}, {Depth: 8, ShiftX: 2, ShiftY: 2}, {Depth: 16, Matrix: media.RGB}} {
		for turn := range 8 {
			frame := videotest.Noise(t, host, 21, 18, format)
			frame.Orientation, frame.PixelAspect = media.Orientation{FlipX: turn&1 != 0, FlipY: turn&2 != 0, Transpose: turn&4 != 0}, 1.5
			whole := videotest.Seen(t, frame)
			for i := range 64 {
				area := goimage.Rect(0, 0, 1+i/16*7, 6).Add(goimage.Pt(i%4-1, i/4%4+i/32*12)).Add(goimage.Pt(1-min(1, i/16), 0))
				cropped, err := image.Crop(host, frame, box(float32(area.Min.X), float32(area.Min.Y), float32(area.Dx()), float32(area.Dy())).Box)
				if err != nil || cropped.PixelAspect != 1.5 {
					t.Fatalf("%v of %+v: %v", area, frame.Like(), err)
				}
				videotest.Seen(t, cropped).Like(t, whole.Part(area.Intersect(goimage.Rectangle{Max: whole.Size})), 0)
				cropped.Release()
			}
			frame.Release()
		}
	}
}

func TestCropNeedsSomeOfThePicture(t *testing.T) {
	frame := videotest.Noise(t, cpu.New(), 20, 20, media.Format{Depth: 8})
	for _, object := range []media.Object{box(5, 5, 0, 3), box(9, 9, -4, 4), box(20, 0, 5, 5), box(-5, 0, 5, 5), box(float32(math.NaN()), 0, 5, 5)} {
		if _, err := image.Crop(frame.Device(), frame, object.Box); err == nil {
			t.Errorf("%v was cropped", object.Box)
		}
	}
	if sliver, err := image.Crop(frame.Device(), frame, box(3.2, 3.9, 0.1, 0.2).Box); err != nil || sliver.Width != 1 || sliver.Height != 2 {
		t.Errorf("a sliver gives %+v, %v", sliver, err)
	}
}

func TestCropAsAUnit(t *testing.T) {
	path := videotest.Turned(t)["exif6.jpg"]
	through(t, path, "crop", options{"left": -4, "top": 31, "width": 50, "height": 999}).after.Like(t, filtered(t, path, "crop=46:97:0:31"), 2)
	g := videotest.Decoding(0, videotest.Clip(t, "a.mp4", grey))
	g.Add("crop", "crop").With("left", 160).With("width", 9).With("height", 9)
	g.Connect("decode -> crop")
	got := videotest.Each(t, g, "crop", func(*media.Frame) { t.Error("a box outside gave a frame") })
	if len(got.Errors) != 3 || !strings.Contains(got.Errors[0].Error(), "160x120") {
		t.Errorf("the errors are %v, want one a frame", got.Errors)
	}
}

func BenchmarkCrop(b *testing.B) {
	frame := videotest.Noise(b, cpu.New(), 1920, 1080, media.Format{Depth: 8, ShiftX: 1, ShiftY: 1})
	for name, left := range map[string]float32{"even": 500, "odd": 501} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				cropped, err := image.Crop(frame.Device(), frame, box(left, 300, 128, 256).Box)
				if err != nil {
					b.Fatal(err)
				}
				cropped.Release()
			}
		})
	}
}
