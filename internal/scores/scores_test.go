package scores

import (
	"math"
	"testing"
)

func TestKindsOfScore(t *testing.T) {
	for kind, want := range map[Kind]float64{Auto: 0.75, Probabilities: 0.75, Logits: 0.6225, Independent: 0.6792} {
		if class, score, ok := kind.Best([]float32{0.25, 0.75}); class != 1 || !ok || math.Abs(float64(score)-want) > 1e-4 {
			t.Errorf("%s: got class %d at %v, want %v", kind, class, score, want)
		}
		if _, _, ok := kind.Best([]float32{1, float32(math.NaN())}); ok {
			t.Errorf("%s: NaN is no answer", kind)
		}
	}
}
