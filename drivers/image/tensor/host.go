package tensor

import (
	"fmt"
	"image"
	"slices"
	"sync"

	"github.com/x448/float16"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/internal/resample"
	"github.com/frameloom/frameloom/media"
)

// Tensor makes a tensor of a frame on the host, in one pass over the rows that
// it needs. It samples bilinearly at pixel centres, as OpenCV's resize does.
func (r *Recipe) Tensor(host device.Device, frame *media.Frame) (media.Tensor, error) {
	return r.Part(host, frame, image.Rect(0, 0, frame.Width, frame.Height), Bilinear)
}

// Part makes a tensor of some stored pixels of a frame on the host, straight from its planes.
// The recipe's Picture may overhang the tensor, which then shows only some of it.
func (r *Recipe) Part(host device.Device, frame *media.Frame, area image.Rectangle, filter Filter) (media.Tensor, error) {
	if area.Empty() || !area.In(image.Rect(0, 0, frame.Width, frame.Height)) {
		return media.Tensor{}, fmt.Errorf("cannot make a tensor of %v of a %dx%d frame", area, frame.Width, frame.Height)
	}
	shown := *r
	shown.Picture = r.Picture.Intersect(image.Rectangle{Max: r.Size})
	tensor, err := shown.allocate(host)
	if err != nil {
		return tensor, err
	}
	p := passes.Get().(*pass)
	p.Recipe, p.tensor = shown, tensor
	p.pad()
	along, across := r.axesOf(area, frame.Orientation)
	in := stored(shown.Picture, frame.Orientation)
	p.aim(in.Min.X, in.Max.X, frame.Orientation.Transpose)
	for i := range p.planes {
		p.planes[i] = sized(p.planes[i], len(p.values))
	}
	if filter == Bilinear || filter == Triangle && max(along.shrinks(), across.shrinks()) == 1 {
		p.sample(frame, along, across, in.Min.Y, in.Max.Y)
	} else {
		p.filter(frame, filter, along, across, in.Min.Y, in.Max.Y)
	}
	p.tensor = media.Tensor{}
	passes.Put(p)
	return tensor, nil
}

// pass is the scratch space of one conversion.
type pass struct {
	Recipe
	tensor media.Tensor

	// A line is the values that one stored row gives. places has their positions
	// along it, offsets their places in the tensor, and runs where those are adjacent.
	places, offsets, runs []int

	taps    [2][]resample.Tap // for luma and chroma
	blended []int16
	planes  [3][]float32
	values  []float32
	filtering
}

var passes = sync.Pool{New: func() any { return new(pass) }}

func sized[T any](buffer []T, n int) []T { return slices.Grow(buffer[:0], n)[:n] }

// aim sets up lines along x, or along y if down is set, over the positions from start to end.
func (p *pass) aim(start, end int, down bool) {
	p.places, p.offsets, p.runs = p.places[:0], p.offsets[:0], p.runs[:0]
	step := 1
	if p.Layout == Folded {
		step = 2 // every other position first, since those are adjacent in the tensor
	}
	for first := range step {
		for place := start + first; place < end; place += step {
			offset := p.offset(place, 0, 0)
			if down {
				offset = p.offset(0, place, 0)
			}
			if n := len(p.offsets); n == 0 || offset != p.offsets[n-1]+1 {
				p.runs = append(p.runs, n)
			}
			p.places, p.offsets = append(p.places, place), append(p.offsets, offset)
		}
	}
	p.runs = append(p.runs, len(p.offsets))
	p.values = sized(p.values, (len(p.offsets)+resample.Lanes-1)/resample.Lanes*resample.Lanes)
}

// store writes the line in values, base places further on.
func (p *pass) store(base int) {
	switch {
	case p.Element == media.Uint8:
		dst := p.tensor.Bytes[base:]
		for i, offset := range p.offsets {
			dst[offset] = uint8(min(max(p.values[i], 0), 255) + 0.5)
		}
	case p.Element == media.Float16:
		dst := media.Values[uint16](p.tensor)[base:]
		for i, offset := range p.offsets {
			dst[offset] = float16.Fromfloat32(p.values[i]).Bits()
		}
	case len(p.runs) <= 3:
		dst := media.Values[float32](p.tensor)[base:]
		for i, start := range p.runs[:len(p.runs)-1] {
			copy(dst[p.offsets[start]:], p.values[start:p.runs[i+1]])
		}
	default:
		dst := media.Values[float32](p.tensor)[base:]
		for i, offset := range p.offsets {
			dst[offset] = p.values[i]
		}
	}
}

func (p *pass) pad() {
	in, size := p.Picture, p.Size
	for _, part := range []image.Rectangle{
		image.Rect(0, 0, size.X, in.Min.Y), image.Rect(0, in.Max.Y, size.X, size.Y),
		image.Rect(0, in.Min.Y, in.Min.X, in.Max.Y), image.Rect(in.Max.X, in.Min.Y, size.X, in.Max.Y),
	} {
		if part.Empty() {
			continue
		}
		p.aim(part.Min.X, part.Max.X, false)
		for channel := range p.depth() {
			value := float32(p.value(p.Pad, channel))
			for i := range p.values {
				p.values[i] = value
			}
			for y := part.Min.Y; y < part.Max.Y; y++ {
				p.store(p.offset(0, y, channel))
			}
		}
	}
}

// sample fills the lines from start to end.
func (p *pass) sample(frame *media.Frame, along, across axis, start, end int) {
	format := frame.Format
	// Each pixel has the chroma of the block that it lies in, as in FFmpeg's own fast conversion.
	for kind, shift := range []int{0, format.ShiftX} {
		p.taps[kind] = sized(p.taps[kind], len(p.values))
		clear(p.taps[kind])
		for i, place := range p.places {
			left, right, fraction := along.at(place)
			p.taps[kind][i] = resample.NewTap(left>>shift-along.origin>>shift, fraction*float64(right>>shift-left>>shift))
		}
	}
	p.blended = sized(p.blended, along.stored+1)
	channels := p.channels(format, resample.One<<7)

	for place := start; place < end; place++ {
		top, bottom, fraction := across.at(place)
		next, _, _ := across.at(place + 1)
		for i := range p.planes {
			kind := min(i, 1)
			shiftX, shiftY := kind*format.ShiftX, kind*format.ShiftY
			left, right := along.origin>>shiftX, (along.origin+along.stored-1)>>shiftX
			skip := left * format.SampleSize()
			ahead := (next>>shiftY - top>>shiftY) * frame.Planes[i].Stride
			resample.Blend(p.blended[:right-left+1], frame.Row(i, top>>shiftY)[skip:], frame.Row(i, bottom>>shiftY)[skip:], format.Depth, fraction, ahead)
			resample.Sample(p.planes[i], p.blended, p.taps[kind])
		}
		p.mix(&channels, place, frame.Orientation.Transpose)
	}
}

// mix stores the line that is in planes.
func (p *pass) mix(channels *[3]resample.Channel, place int, down bool) {
	for channel := range p.depth() {
		resample.Mix(p.values, p.planes[0], p.planes[1], p.planes[2], &channels[channel])
		if down {
			p.store(p.offset(place, 0, channel))
		} else {
			p.store(p.offset(0, place, channel))
		}
	}
}
