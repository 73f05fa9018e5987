package devicetest

import (
	"image"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/x448/float16"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/drivers/image/tensor"
	"github.com/frameloom/frameloom/media"
)

// Tensors checks that a device's tensors are the host's, on one batch of noise in every format, orientation, layout and element, and on crops.
func Tensors(t *testing.T, dev device.Device) {
	random := rand.New(rand.NewPCG(1, 2))
	side := func() int { return 1 + random.IntN([]int{4, 90, 90}[random.IntN(3)]) }
	var (
		frames  []*media.Frame
		recipes []*tensor.Recipe
	)
	for i := range 8 * 27 {
		format := media.Format{Depth: []int{8, 8, 9, 10, 12, 16}[random.IntN(6)], Matrix: media.Matrix(random.IntN(int(media.RGB) + 1)), FullRange: random.IntN(2) == 0}
		if format.Matrix != media.RGB {
			format.ShiftX, format.ShiftY = random.IntN(3), random.IntN(3)
		}
		size := image.Pt(side(), side())
		if i%50 == 0 {
			size = []image.Point{{1921, 1081}, {media.MaxSide, 3}}[i/50%2]
		}
		frame := Noise(t, size.X, size.Y, format)
		frame.Orientation = media.Orientation{FlipX: i&1 != 0, FlipY: i&2 != 0, Transpose: i&4 != 0}
		r := &tensor.Recipe{
			Size:    image.Pt(side(), side()),
			Layout:  []tensor.Layout{tensor.NCHW, tensor.NHWC, tensor.Folded}[i/8%3],
			Element: []media.Element{media.Float32, media.Float16, media.Uint8}[i/24%3],
			Colours: tensor.Colours{BGR: random.IntN(2) == 0, Pad: 114, Scale: 1, Std: [3]float64{1, 1, 1}},
		}
		if r.Layout == tensor.Folded {
			r.Size = r.Size.Mul(2)
		}
		if r.Element != media.Uint8 {
			r.Scale, r.Mean, r.Std = 1.0/255, [3]float64{0.485, 0.456, 0.406}, [3]float64{0.229, 0.224, 0.225}
		}
		r.Picture = []tensor.Resize{tensor.Corner, tensor.Centre, tensor.Stretch}[i/72].Place(image.Pt(frame.Upright()), r.Size)
		frames, recipes = append(frames, frame), append(recipes, r)
	}
	Agree(t, dev, frames, recipes)
	withoutLeaks(t, dev, "crops", crops)
}

// Noise returns a frame of random samples on the host, which lasts until the test ends.
func Noise(t testing.TB, width, height int, format media.Format) *media.Frame {
	t.Helper()
	frame, err := media.NewFrame(host, width, height, format)
	must(t, err)
	t.Cleanup(frame.Release)
	for i, plane := range frame.Planes {
		copy(plane.Bytes, noise(plane.Size+i))
		for at := 1; format.Depth > 8 && at < plane.Size; at += 2 {
			plane.Bytes[at] >>= 16 - format.Depth
		}
	}
	return frame
}

// Agree uploads frames, makes them tensors in one batch, and checks that those are within 1 of 255 of the host's.
func Agree(t *testing.T, dev device.Device, frames []*media.Frame, recipes []*tensor.Recipe) {
	t.Helper()
	uploaded := make([]*media.Frame, len(frames))
	for i, frame := range frames {
		payload, event, err := frame.CopyTo(dev)
		must(t, Await(event, err))
		defer payload.Release()
		uploaded[i] = payload.(*media.Frame)
	}
	got, event, err := tensor.Make(dev, uploaded, recipes)
	must(t, Await(event, err))
	defer (&media.Tensors{List: got}).Release()
	want, _, err := tensor.Make(host, frames, recipes)
	must(t, err)
	defer (&media.Tensors{List: want}).Release()
	for i, r := range recipes {
		level := math.Abs(r.Scale / max(r.Std[0], r.Std[1], r.Std[2]))
		values := Values(t, got[i])
		for at, value := range Values(t, want[i]) {
			if f := frames[i]; !(math.Abs(values[at]-value) <= level) {
				t.Errorf("%+v of %dx%d %+v %+v: value %d is %v, want %v", r, f.Width, f.Height, f.Format, f.Orientation, at, values[at], value)
				break
			}
		}
	}
}

// Values returns those of a picture's tensor on any device.
func Values(t testing.TB, of media.Tensor) []float64 {
	of.Memory = onHost(download(t, of.Memory))
	values := make([]float64, of.Shape.Count())
	for i := range values {
		switch of.Element {
		case media.Uint8:
			values[i] = float64(of.Bytes[i])
		case media.Float16:
			values[i] = float64(float16.Frombits(media.Values[uint16](of)[i]).Float32())
		default:
			values[i] = float64(media.Values[float32](of)[i])
		}
	}
	return values
}
