package resample

import "golang.org/x/sys/cpu"

var vector = cpu.X86.HasAVX2 && cpu.X86.HasFMA

// blendVector returns how many values it has done.
func blendVector(dst []int16, a, b []byte, depth int, weight int16, ahead int) int {
	n := len(dst) &^ 15
	switch {
	case !vector || n == 0:
		return 0
	case depth == 8:
		blend8(&dst[0], &a[0], &b[0], n, int(weight), ahead)
	default:
		blend16(&dst[0], &a[0], &b[0], n, int(weight), ahead, 16-depth)
	}
	return n
}

func whole(n int) bool { return vector && n > 0 && n%Lanes == 0 }

func sampleVector(dst []float32, row []int16, taps []Tap) bool {
	if !whole(len(dst)) {
		return false
	}
	sample(&dst[0], &row[0], &taps[0], len(dst))
	return true
}

func mixVector(dst, a, b, c []float32, channel *Channel) bool {
	if !whole(len(dst)) {
		return false
	}
	mix(&dst[0], &a[0], &b[0], &c[0], len(dst), channel)
	return true
}

//go:noescape
func blend8(dst *int16, a, b *byte, n, weight, ahead int)

//go:noescape
func blend16(dst *int16, a, b *byte, n, weight, ahead, shift int)

//go:noescape
func sample(dst *float32, row *int16, taps *Tap, n int)

//go:noescape
func mix(dst, a, b, c *float32, n int, channel *Channel)
