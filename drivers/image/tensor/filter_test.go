package tensor

import (
	"image"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/frameloom/frameloom/device/cpu"
	"github.com/frameloom/frameloom/media"
)

// slowPart works out one value of a part from each pixel of the upright area, in full colour.
func slowPart(frame *media.Frame, area image.Rectangle, r *Recipe, f Filter, x, y, channel int) float64 {
	turn, format, size := frame.Orientation, frame.Format, area.Size()
	if turn.Transpose {
		size.X, size.Y = size.Y, size.X
	}
	weight := func(pixel, pixels, place, places int) float64 {
		scale := float64(pixels) / float64(places)
		distance := float64(pixel) + 0.5 - (float64(place)+0.5)*scale
		if f != Bilinear {
			distance /= max(1, scale)
		}
		return f.weight(distance)
	}
	matrix, zero := format.ToRGB()
	var sum, weights float64
	for i := range size.X * size.Y {
		at := image.Pt(i%size.X, i/size.X)
		w := weight(at.X, size.X, x-r.Picture.Min.X, r.Picture.Dx()) * weight(at.Y, size.Y, y-r.Picture.Min.Y, r.Picture.Dy())
		if turn.Transpose {
			at.X, at.Y = at.Y, at.X
		}
		if turn.FlipX {
			at.X = area.Dx() - 1 - at.X
		}
		if turn.FlipY {
			at.Y = area.Dy() - 1 - at.Y
		}
		at, weights = at.Add(area.Min), weights+w
		for plane := range 3 {
			shift := min(plane, 1) * format.ShiftX
			sample := frame.Row(plane, at.Y>>shift)[at.X>>shift*format.SampleSize():]
			level := float64(sample[0])
			if format.Depth == 10 {
				level = (level + 256*float64(sample[1])) / 4
			}
			sum += w * matrix[channel][plane] * (level - zero[plane])
		}
	}
	return min(max(sum/weights, 0), 255)
}

func TestPartsOfAnyFrameWithAnyFilter(t *testing.T) {
	random, host := rand.New(rand.NewPCG(7, 7)), cpu.New()
	coin := func() bool { return random.IntN(2) == 0 }
	for range 300 {
		shift := random.IntN(2)
		frame, err := media.NewFrame(host, 41, 37, media.Format{Depth: 8 + 2*random.IntN(2), ShiftX: shift, ShiftY: shift})
		if err != nil {
			t.Fatal(err)
		}
		frame.Orientation = media.Orientation{FlipX: coin(), FlipY: coin(), Transpose: coin()}
		for _, plane := range frame.Planes {
			for i := range plane.Bytes {
				if plane.Bytes[i] = byte(random.Int()); frame.Format.Depth == 10 && i%2 == 1 {
					plane.Bytes[i] &= 3
				}
			}
		}
		corner := image.Pt(random.IntN(41), random.IntN(37))
		area := image.Rectangle{corner, corner.Add(image.Pt(1+random.IntN(41-corner.X), 1+random.IntN(37-corner.Y)))}
		r := &Recipe{Size: image.Pt(9, 6), Layout: NCHW, Element: media.Float32, Colours: Colours{Scale: 1, Std: [3]float64{1, 1, 1}}}
		r.Picture = image.Rect(-random.IntN(5), -random.IntN(5), 9+random.IntN(5), 6+random.IntN(5))
		filter := Filter(random.IntN(3))
		made, err := r.Part(host, frame, area, filter)
		if err != nil {
			t.Fatal(err)
		}
		for i, got := range media.Values[float32](made) {
			if want := slowPart(frame, area, r, filter, i%9, i/9%6, i/54); !(math.Abs(float64(got)-want) < 0.1) {
				t.Fatalf("filter %d of %v at %v, %+v %+v: value %d is %v, want %v", filter, area, r.Picture, frame.Format, frame.Orientation, i, got, want)
			}
		}
		made.Release()
		frame.Release()
	}
}
