package describe

import (
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/drivers/inference"
	"github.com/frameloom/frameloom/media"
)

var openVINO = inference.Variant{Engine: inference.OpenVINO, Precision: inference.F32}

// fastest chooses the engine for the CPU. The choice is cached, so that later runs start sooner and agree to the digit.
func (r *reader) fastest(host device.Device) inference.Variant {
	path, err := inference.CachePath("engines", r.model.Identity(inference.Exact), r.model.Identity(openVINO), r.input.shape)
	if err != nil {
		return inference.Exact
	}
	kept, _ := os.ReadFile(path) // no file, no choice
	switch inference.Engine(kept) {
	case inference.ONNXRuntime:
		return inference.Exact
	case inference.OpenVINO:
		return openVINO
	}
	best := inference.Exact
	if r.beats(openVINO, best, host) {
		best = openVINO
	}
	if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(best.Engine), 0o644) != nil {
		return inference.Exact // a choice that cannot be kept might be another next time
	}
	return best
}

// beats reports whether a variant gives the same values as another, in clearly less time.
func (r *reader) beats(rival, holder inference.Variant, host device.Device) bool {
	const rounds, gain = 5, 0.95
	var (
		least  = [2]time.Duration{math.MaxInt64, math.MaxInt64}
		values [2][]float32
	)
	for range rounds {
		for i, variant := range []inference.Variant{rival, holder} {
			start := time.Now()
			outputs, err := r.probe(variant, host)
			if err != nil {
				return false
			}
			least[i] = min(least[i], time.Since(start))
			values[i] = append(values[i][:0], media.Values[float32](outputs.List[r.output])...)
			outputs.Release()
		}
	}
	return agree(values[0], values[1]) && float64(least[0]) < gain*float64(least[1])
}

// agree reports whether two results lie within a thousandth of their length of each other.
func agree(got, want []float32) bool {
	if len(got) != len(want) {
		return false
	}
	var apart, length float64
	for i, value := range want {
		apart, length = apart+math.Pow(float64(got[i]-value), 2), length+math.Pow(float64(value), 2)
	}
	return apart <= 1e-6*length
}
