package convnet

import (
	"math"
	"unsafe"

	"golang.org/x/sys/cpu"
)

func init() {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		F32 = &Kernels{lanes: 8, half: 6, convolve: convolveF32, greatest: greatestF32, pack: copyRow}
	}
	if cpu.X86.HasAVX512BF16 && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512DQ && cpu.X86.HasBMI2 {
		BF16 = &Kernels{lanes: 16, half: 12, convolve: convolveBF16, greatest: greatestBF16, pack: pairUp}
	}
}

//go:noescape
func convolveF32(arena *byte, j *job)

//go:noescape
func convolveBF16(arena *byte, j *job)

//go:noescape
func greatestF32(dst, src *pixel, step, n int)

//go:noescape
func greatestBF16(dst, src *pixel, step, n int)

//go:noescape
func pairUp(dst, a, b *float32, n int)

func copyRow(dst, a, _ *float32, n int) { copy(unsafe.Slice(dst, n), unsafe.Slice(a, n)) }

// pieces is a sigmoid of straight lines, each half a unit long, from -8 to 8.
var pieces = func() (p struct { //nolint:unused // by the assembly
	slope, level [32]float32
	most, round  float32
}) {
	p.most, p.round, p.level[31] = 7.75, 1<<22+8, 1
	for i := 1; i < 31; i++ {
		// Through these two points, a piece's errors cancel.
		middle, reach := float64(i)/2-7.75, 0.25/math.Sqrt(3)
		low, high := sigmoid(middle-reach), sigmoid(middle+reach)
		slope := (high - low) / (2 * reach)
		p.slope[i], p.level[i] = float32(slope), float32((low+high)/2-slope*middle)
	}
	return p
}()

// cubic is the greatest x, and then the factors of exp(-x/16) from the highest power down, a vector each.
var cubic = func() (c [5][8]float32) { //nolint:unused // by the assembly
	for i, value := range []float32{20, -1.0 / (6 * 16 * 16 * 16), 1.0 / (2 * 16 * 16), -1.0 / 16, 1} {
		for lane := range c[i] {
			c[i][lane] = value
		}
	}
	return c
}()

// woven takes the halves of a vector in turn.
var woven = func() (w [32]uint16) { //nolint:unused // by the assembly
	for i := range w {
		w[i] = uint16(i/2 + i%2*16)
	}
	return w
}()
