package tensor

import (
	"encoding/binary"
	"math"

	"github.com/frameloom/frameloom/media"
)

// Filter is how the pixels around a place are weighed.
type Filter uint8

const (
	// Bilinear reads two pixels each way however much the picture shrinks, as OpenCV does.
	Bilinear Filter = iota
	// Triangle is Bilinear widened to cover every pixel, as in Pillow, torchvision and Transformers.
	Triangle
	// Cubic is their bicubic filter, which widens too.
	Cubic
)

func (f Filter) weight(distance float64) float64 {
	switch x := math.Abs(distance); {
	case f != Cubic:
		return max(0, 1-x)
	case x < 1:
		return (1.5*x-2.5)*x*x + 1
	case x < 2:
		return ((2.5-0.5*x)*x-4)*x + 2
	}
	return 0
}

// shrinks is the pixels to a position, or 1 if the picture grows.
func (a axis) shrinks() float64 { return max(1, float64(a.stored)/float64(a.end-a.start)) }

// weigh appends the weights of the samples that make a position, and returns which is the first.
// Pixels that share a chroma sample, by shift, add their weights up.
func (f Filter) weigh(weights []float32, a axis, place, shift int) (_ []float32, first int) {
	centre, width := a.centre(place), a.shrinks()
	reach := width
	if f == Cubic {
		reach *= 2
	}
	from, to := max(0, int(centre-reach+0.5)), min(a.stored, int(centre+reach+0.5))
	first = (a.origin + from) >> shift
	start, sum := len(weights), 0.0
	for pixel := from; pixel < to; pixel++ {
		if start+(a.origin+pixel)>>shift-first == len(weights) {
			weights = append(weights, 0)
		}
		weight := f.weight((float64(pixel) + 0.5 - centre) / width)
		weights[len(weights)-1] += float32(weight)
		sum += weight
	}
	for i := start; i < len(weights); i++ {
		weights[i] /= float32(sum)
	}
	return weights, first
}

// filtering is the scratch space of the filters that widen.
type filtering struct {
	columns   [2]spans // for luma and chroma
	rows, sum []float32
}

// spans has, for each place of a line, its first sample and where its weights end.
type spans struct {
	firsts, ends []int
	weights      []float32
	left, right  int // the samples that any of them reads
}

func (s *spans) set(f Filter, along axis, places []int, shift int) {
	*s = spans{firsts: s.firsts[:0], ends: s.ends[:0], weights: s.weights[:0], left: math.MaxInt}
	for _, place := range places {
		weights, first := f.weigh(s.weights, along, place, shift)
		s.left, s.right = min(s.left, first), max(s.right, first+len(weights)-len(s.weights))
		s.firsts, s.ends, s.weights = append(s.firsts, first), append(s.ends, len(weights)), weights
	}
}

func (s *spans) apply(line, row []float32) {
	start := 0
	for i, end := range s.ends {
		weights, value := s.weights[start:end], float32(0)
		for j, sample := range row[s.firsts[i]-s.left:][:len(weights)] {
			value += sample * weights[j]
		}
		line[i], start = value, end
	}
}

// filter fills the lines from start to end: it sums the rows under each, and then the columns under each place.
func (p *pass) filter(frame *media.Frame, f Filter, along, across axis, start, end int) {
	format := frame.Format
	p.columns[0].set(f, along, p.places, 0)
	p.columns[1].set(f, along, p.places, format.ShiftX)
	channels := p.channels(format, math.Ldexp(1, format.Depth-8))
	for place := start; place < end; place++ {
		for i := range p.planes {
			kind, top := min(i, 1), 0
			columns := &p.columns[kind]
			p.rows, top = f.weigh(p.rows[:0], across, place, kind*format.ShiftY)
			p.sum = sized(p.sum, columns.right-columns.left)
			clear(p.sum)
			for y, weight := range p.rows {
				addRow(p.sum, frame.Row(i, top+y)[columns.left*format.SampleSize():], format.Depth, weight)
			}
			columns.apply(p.planes[i], p.sum)
		}
		p.mix(&channels, place, frame.Orientation.Transpose)
	}
}

func addRow(sum []float32, row []byte, depth int, weight float32) {
	if depth > 8 {
		for x := range sum {
			sum[x] += weight * float32(binary.LittleEndian.Uint16(row[2*x:]))
		}
		return
	}
	for x, sample := range row[:len(sum)] {
		sum[x] += weight * float32(sample)
	}
}
