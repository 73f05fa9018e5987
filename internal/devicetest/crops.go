package devicetest

import (
	"image"
	"math"
	"testing"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/drivers/image/tensor"
	"github.com/frameloom/frameloom/media"
)

// crops checks that a view, at its own size, shows what the host sees in that part of the whole frame.
func crops(t *testing.T, dev device.Device) {
	asItIs := func(f *media.Frame) *tensor.Recipe {
		size := image.Pt(f.Width, f.Height)
		return &tensor.Recipe{
			Size: size, Picture: image.Rectangle{Max: size}, Layout: tensor.NHWC, Element: media.Float32,
			Colours: tensor.Colours{Scale: 1, Std: [3]float64{1, 1, 1}},
		}
	}
	areas := []image.Rectangle{image.Rect(0, 0, 67, 45), image.Rect(66, 44, 67, 45)}
	for i := range 25 {
		areas = append(areas, image.Rect(8+i%5, 4+i/5, 19+2*i, 21+i))
	}
	for _, format := range []media.Format{{Depth: 8, ShiftX: 1, ShiftY: 1}, {Depth: 10, ShiftX: 2}, {Depth: 8, Matrix: media.RGB}} {
		frame := Noise(t, 67, 45, format)
		whole, err := asItIs(frame).Tensor(host, frame)
		must(t, err)
		want := Values(t, whole)
		whole.Release()
		uploaded, event, err := frame.CopyTo(dev)
		must(t, Await(event, err))
		views, event, err := tensor.Crops(uploaded.(*media.Frame), areas, uploaded.Release)
		must(t, Await(event, err))
		recipes := make([]*tensor.Recipe, len(views))
		for i, view := range views {
			recipes[i] = asItIs(view)
		}
		tensors, event, err := tensor.Make(dev, views, recipes)
		must(t, Await(event, err))
		for i, area := range areas {
			for at, got := range Values(t, tensors[i]) {
				x, y := area.Min.X+at/3%area.Dx(), area.Min.Y+at/3/area.Dx()
				if want := want[(y*frame.Width+x)*3+at%3]; !(math.Abs(got-want) <= 1) {
					t.Errorf("%v of %+v: %d,%d is %v, want %v", area, format, x, y, got, want)
					break
				}
			}
			tensors[i].Release()
			views[i].Release()
		}
	}
}
