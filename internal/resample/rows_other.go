//go:build !amd64

package resample

func blendVector([]int16, []byte, []byte, int, int16, int) int { return 0 }
func sampleVector([]float32, []int16, []Tap) bool         { return false }
func mixVector(_, _, _, _ []float32, _ *Channel) bool     { return false }
