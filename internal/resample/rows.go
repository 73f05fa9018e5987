// Package resample has the inner loops that turn rows of a picture into rows of a tensor.
//
// Bilinear sampling is done in two steps: [Blend] mixes two stored rows, and
// [Sample] picks between neighbours in the result. Both work on 15-bit values,
// whatever the picture's depth. Each loop is in Go, and in AVX2 where there is that.
package resample

import (
	"encoding/binary"
	"math"
)

// Lanes is the number of values that [Sample] and [Mix] take at a time; their lengths are multiples of it.
const Lanes = 8

// One is the sum of a tap's two weights, and so the factor on what [Sample] gives.
const One = 1 << 14

// Tap is a place between two neighbouring values.
type Tap struct {
	// Index is the left one. The row must have a value after it, even if that has no weight.
	Index int32
	// Weights are those of the left and the right one.
	Weights [2]int16
}

// NewTap returns the tap that has the share fraction of the value after index.
func NewTap(index int, fraction float64) Tap {
	right := int16(math.Round(fraction * One))
	return Tap{int32(index), [2]int16{One - right, right}}
}

// Blend fills dst with rows a and b, of the given depth, mixed with the share fraction of b.
// Meanwhile it fetches the rows that lie ahead bytes further on into the cache, which cannot guess at rows that are far apart.
func Blend(dst []int16, a, b []byte, depth int, fraction float64, ahead int) {
	weight := int16(min(math.MaxInt16, math.Round(fraction*(1<<15))))
	size := (depth + 7) / 8
	a, b = a[:len(dst)*size], b[:len(dst)*size]
	done := blendVector(dst, a, b, depth, weight, ahead)
	blendScalar(dst[done:], a[done*size:], b[done*size:], depth, weight)
}

func blendScalar(dst []int16, a, b []byte, depth int, weight int16) {
	for i := range dst {
		var top, bottom int32
		if depth == 8 {
			top, bottom = int32(a[i])<<7, int32(b[i])<<7
		} else {
			top = int32(binary.LittleEndian.Uint16(a[2*i:]) << (16 - depth) >> 1)
			bottom = int32(binary.LittleEndian.Uint16(b[2*i:]) << (16 - depth) >> 1)
		}
		dst[i] = int16(top + ((bottom-top)*int32(weight)+1<<14)>>15)
	}
}

// Sample fills dst with row at each tap. The caller answers for the taps lying inside row.
func Sample(dst []float32, row []int16, taps []Tap) {
	if taps = taps[:len(dst)]; !sampleVector(dst, row, taps) {
		sampleScalar(dst, row, taps)
	}
}

func sampleScalar(dst []float32, row []int16, taps []Tap) {
	for i, tap := range taps {
		dst[i] = float32(int32(row[tap.Index])*int32(tap.Weights[0]) + int32(row[tap.Index+1])*int32(tap.Weights[1]))
	}
}

// Channel makes one channel of three planes: a weighted sum and an offset, held between Low and High.
type Channel struct {
	Weights           [3]float32
	Offset, Low, High float32
}

// Mix fills dst with a channel.
func Mix(dst, a, b, c []float32, channel *Channel) {
	if a, b, c = a[:len(dst)], b[:len(dst)], c[:len(dst)]; !mixVector(dst, a, b, c, channel) {
		mixScalar(dst, a, b, c, channel)
	}
}

func mixScalar(dst, a, b, c []float32, channel *Channel) {
	w, offset, low, high := channel.Weights, channel.Offset, channel.Low, channel.High
	for i := range dst {
		dst[i] = min(max(offset+w[0]*a[i]+w[1]*b[i]+w[2]*c[i], low), high)
	}
}
