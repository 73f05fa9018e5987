package image_test

import (
	"encoding/binary"
	"fmt"
	goimage "image"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/x448/float16"
	"gocv.io/x/gocv"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/device/cpu"
	"github.com/frameloom/frameloom/drivers/image/tensor"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/media/cv"
)

func TestMain(m *testing.M) { videotest.Main(m) }

var (
	host = cpu.New()
	rgb  = media.Format{Depth: 8, Matrix: media.RGB, FullRange: true}
)

func noise(t *testing.T, random *rand.Rand, width, height int, format media.Format) *media.Frame {
	t.Helper()
	frame, err := media.NewFrame(host, width, height, format)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(frame.Release)
	for _, plane := range frame.Planes {
		for i := range plane.Bytes {
			if plane.Bytes[i] = byte(random.Int()); format.Depth > 8 && i%2 == 1 {
				plane.Bytes[i] >>= 16 - format.Depth
			}
		}
	}
	return frame
}

// stored returns a plane's sample, on the scale of 8 bits, under a pixel of the upright picture.
func stored(f *media.Frame, plane, x, y int) float64 {
	if f.Orientation.Transpose {
		x, y = y, x
	}
	if f.Orientation.FlipX {
		x = f.Width - 1 - x
	}
	if f.Orientation.FlipY {
		y = f.Height - 1 - y
	}
	if plane > 0 {
		x, y = x>>f.Format.ShiftX, y>>f.Format.ShiftY
	}
	if f.Format.Depth == 8 {
		return float64(f.Row(plane, y)[x])
	}
	return math.Ldexp(float64(binary.LittleEndian.Uint16(f.Row(plane, y)[2*x:])), 8-f.Format.Depth)
}

// level is the plain reference: the red, green and blue at a place in the tensor.
func level(r *tensor.Recipe, f *media.Frame, at goimage.Point) [3]float64 {
	if !at.In(r.Picture) {
		return [3]float64{r.Pad, r.Pad, r.Pad}
	}
	around := func(place, to, from int) (int, int, float64) {
		centre := max(0, (float64(place)+0.5)*float64(from)/float64(to)-0.5)
		return int(centre), min(int(centre)+1, from-1), centre - math.Floor(centre)
	}
	width, height := f.Upright()
	x0, x1, fx := around(at.X-r.Picture.Min.X, r.Picture.Dx(), width)
	y0, y1, fy := around(at.Y-r.Picture.Min.Y, r.Picture.Dy(), height)
	var s [3]float64
	for i := range s {
		s[i] = (1-fy)*((1-fx)*stored(f, i, x0, y0)+fx*stored(f, i, x1, y0)) + fy*((1-fx)*stored(f, i, x0, y1)+fx*stored(f, i, x1, y1))
	}
	if f.Format.Matrix == media.RGB {
		return s
	}
	y, u, v := (s[0]-16)*255/219, (s[1]-128)*255/224, (s[2]-128)*255/224
	kr, kb := f.Format.Matrix.Weights()
	red, blue := y+2*(1-kr)*v, y+2*(1-kb)*u
	for i, value := range [3]float64{red, (y - kr*red - kb*blue) / (1 - kr - kb), blue} {
		s[i] = min(max(value, 0), 255)
	}
	return s
}

func valueAt(r *tensor.Recipe, made media.Tensor, x, y, channel int) float64 {
	w, h := r.Size.X, r.Size.Y
	i := channel*w*h + y*w + x
	switch r.Layout {
	case tensor.NHWC:
		i = 3*(y*w+x) + channel
	case tensor.Folded:
		block := [2][2]int{{0, 2}, {1, 3}}[y%2][x%2]
		i = (3*block+channel)*w*h/4 + y/2*w/2 + x/2
	}
	switch r.Element {
	case media.Uint8:
		return float64(made.Bytes[i])
	case media.Float16:
		return float64(float16.Frombits(media.Values[uint16](made)[i]).Float32())
	}
	return float64(media.Values[float32](made)[i])
}

func TestTensorAgreesWithAPlainReference(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	coin := func() bool { return random.IntN(2) == 0 }
	side := func() int { return 1 + random.IntN([]int{4, 70}[random.IntN(2)]) }
	formats := []media.Format{rgb, {Depth: 8, ShiftX: 1, ShiftY: 1}, {Depth: 10, ShiftX: 1, Matrix: media.BT709}, {Depth: 16, Matrix: media.BT2020}, {Depth: 8, ShiftX: 2}}
	for _, layout := range []tensor.Layout{tensor.NCHW, tensor.NHWC, tensor.Folded} {
		for element, within := range map[media.Element]float64{media.Float32: 0.002, media.Float16: 0.004, media.Uint8: 0.6} {
			for _, resize := range []tensor.Resize{tensor.Corner, tensor.Centre, tensor.Stretch} {
				for trial := range 25 {
					random = rand.New(rand.NewPCG(uint64(trial), uint64(len(resize))<<8|uint64(element.Size())))
					frame := noise(t, random, side(), side(), formats[trial%len(formats)])
					frame.Orientation = media.Orientation{FlipX: coin(), FlipY: coin(), Transpose: coin()}
					r := &tensor.Recipe{Size: goimage.Pt(side(), side()), Layout: layout, Element: element}
					if layout == tensor.Folded {
						r.Size = r.Size.Add(goimage.Pt(r.Size.X%2, r.Size.Y%2))
					}
					r.Picture = resize.Place(goimage.Pt(frame.Upright()), r.Size)
					r.Colours = tensor.Colours{BGR: coin(), Pad: 114, Scale: 1, Std: [3]float64{1, 1, 1}}
					if element != media.Uint8 {
						r.Scale, r.Mean, r.Std = 1.0/255, [3]float64{0.485, 0.456, 0.406}, [3]float64{0.229, 0.224, 0.225}
					}
					agreesWithReference(t, r, frame, within)
				}
			}
		}
	}
}

func agreesWithReference(t *testing.T, r *tensor.Recipe, frame *media.Frame, within float64) {
	t.Helper()
	made, err := r.Tensor(host, frame)
	if err != nil {
		t.Fatal(err)
	}
	defer made.Release()
	for y := range r.Size.Y {
		for x := range r.Size.X {
			levels := level(r, frame, goimage.Pt(x, y))
			if r.BGR {
				levels[0], levels[2] = levels[2], levels[0]
			}
			for c, level := range levels {
				if got, want := valueAt(r, made, x, y, c), (level*r.Scale-r.Mean[c])/r.Std[c]; !(math.Abs(got-want) <= within) {
					t.Fatalf("%+v of %dx%d %+v %+v: channel %d at %d,%d is %v, want %v", r, frame.Width, frame.Height, frame.Format, frame.Orientation, c, x, y, got, want)
				}
			}
		}
	}
}

func TestTensorAgreesWithOpenCV(t *testing.T) {
	frame := noise(t, rand.New(rand.NewPCG(3, 4)), 377, 157, rgb)
	for _, size := range []goimage.Point{{64, 64}, {416, 416}, {377, 157}, {101, 333}} {
		r := &tensor.Recipe{Size: size, Layout: tensor.NCHW, Element: media.Float32, Colours: tensor.Colours{Scale: 1, Std: [3]float64{1, 1, 1}}}
		r.Picture = tensor.Centre.Place(goimage.Pt(frame.Upright()), size)
		made, err := r.Tensor(host, frame)
		if err != nil {
			t.Fatal(err)
		}
		for c := range 3 {
			plane, err := cv.Plane(frame, c)
			if err != nil {
				t.Fatal(err)
			}
			resized := gocv.NewMat()
			if err := gocv.Resize(plane, &resized, r.Picture.Size(), 0, 0, gocv.InterpolationLinear); err != nil {
				t.Fatal(err)
			}
			for i, want := range resized.ToBytes() {
				at := r.Picture.Min.Add(goimage.Pt(i%r.Picture.Dx(), i/r.Picture.Dx()))
				if got := valueAt(r, made, at.X, at.Y, c); math.Abs(got-float64(want)) > 1 {
					t.Fatalf("in %v, channel %d at %v is %v, want %v", size, c, at, got, want)
				}
			}
			plane.Close()
			resized.Close()
		}
		made.Release()
	}
}

func TestPlace(t *testing.T) {
	for resize, want := range map[tensor.Resize]goimage.Rectangle{
		tensor.Corner: goimage.Rect(0, 0, 640, 266), tensor.Centre: goimage.Rect(0, 187, 640, 453), tensor.Stretch: goimage.Rect(0, 0, 640, 640),
	} {
		if got := resize.Place(goimage.Pt(3775, 1571), goimage.Pt(640, 640)); got != want {
			t.Errorf("%s gives %v, want %v", resize, got, want)
		}
	}
}

func TestColourBarsAgreeWithFFmpeg(t *testing.T) {
	for _, matrix := range []string{"smpte170m", "bt709", "bt2020nc"} {
		for _, levels := range []string{"tv", "pc"} {
			for _, c := range []struct {
				format string
				odd    int
			}{{"yuv420p", 0}, {"yuv420p", 1}, {"yuv420p10le", 0}, {"yuv444p", 1}} {
				format, size := c.format, goimage.Pt(224+c.odd, 32+c.odd)
				t.Run(fmt.Sprint(matrix, " ", levels, " ", format, " ", size.X), func(t *testing.T) {
					t.Parallel()
					path := videotest.Clip(t, "bars.mkv", fmt.Sprintf(
						"-f lavfi -i pal75bars=s=224x32 -frames:v 1 -c:v ffv1 -vf format=gbrp,scale=%d:%d:flags=neighbor:out_color_matrix=%s:out_range=%s,format=%s",
						size.X, size.Y, matrix, levels, format))
					g := videotest.Decoding(0, path)
					g.Add("tensor", "to_tensor").With("width", size.X).With("height", size.Y).With("layout", "nhwc").With("element", "uint8")
					g.Connect("decode -> tensor")
					plan, got := videotest.Plan(t, g), videotest.Picture{Size: size}
					videotest.Observe(t, plan, "tensor", frameloom.Observer[*media.Tensors]{Item: func(_ flowunit.Item, tensors *media.Tensors) {
						got.RGB = append(got.RGB, tensors.List[0].Bytes...)
					}})
					videotest.Runner{}.Run(t, plan).Clean(t)
					want := videotest.Shown(t, path, 0)
					for x := 14; x < size.X; x += 28 { // the middle of each bar
						for _, y := range []int{0, size.Y - 1} {
							if videotest.Distance(got.At(x, y), want.At(x, y)) > 3 {
								t.Errorf("the pixel at %d,%d is %v, want %v", x, y, got.At(x, y), want.At(x, y))
							}
						}
					}
				})
			}
		}
	}
}
