package resample

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestBlendEqualsTheScalarLoop(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		n, depth := random.IntN(100), 8+random.IntN(9)
		fraction := []float64{0, 1, random.Float64()}[random.IntN(3)]
		a, b := make([]byte, 2*n), make([]byte, 2*n)
		for i := range a {
			a[i], b[i] = byte(random.Int()), []byte{0, 255, byte(random.Int())}[random.IntN(3)]
		}
		// The values past n show a loop that writes too far.
		got, want := make([]int16, n+16), make([]int16, n+16)
		Blend(got[:n], a, b, depth, fraction, 1<<30)
		blendScalar(want[:n], a, b, depth, int16(min(math.MaxInt16, math.Round(fraction*(1<<15)))))
		if !slices.Equal(got, want) {
			t.Fatalf("%d values of %d bits at %v:\n got %v\nwant %v", n, depth, fraction, got, want)
		}
	}
}

func TestSampleEqualsTheScalarLoop(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		row, taps := make([]int16, 2+random.IntN(200)), make([]Tap, Lanes*random.IntN(10))
		for i := range row {
			row[i] = int16(random.IntN(1 << 15))
		}
		for i := range taps {
			taps[i] = NewTap(random.IntN(len(row)-1), []float64{0, 1, random.Float64()}[random.IntN(3)])
		}
		got, want := make([]float32, len(taps)+Lanes), make([]float32, len(taps)+Lanes)
		Sample(got[:len(taps)], row, taps)
		sampleScalar(want, row, taps)
		if !slices.Equal(got, want) {
			t.Fatalf("got %v\nwant %v", got, want)
		}
	}
}

func TestMixAgreesWithTheScalarLoop(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	values := func(n int) []float32 {
		list := make([]float32, n)
		for i := range list {
			list[i] = 2*random.Float32() - 1
		}
		return list
	}
	for range 2000 {
		n := Lanes * random.IntN(10)
		a, b, c := values(n), values(n), values(n)
		channel := Channel{Weights: [3]float32(values(3)), Offset: random.Float32(), Low: -0.5, High: 1}
		got, want := make([]float32, n+Lanes), make([]float32, n+Lanes)
		Mix(got[:n], a, b, c, &channel)
		mixScalar(want[:n], a, b, c, &channel)
		// Fused multiplication rounds less often.
		if !slices.EqualFunc(got, want, func(g, w float32) bool { return math.Abs(float64(g-w)) < 1e-6 }) {
			t.Fatalf("got %v\nwant %v", got, want)
		}
	}
}
