// Package scores turns a model's values into an object's attribute or embedding.
package scores

import (
	"math"
	"slices"

	"github.com/frameloom/frameloom/media"
)

// Kind is what a classifier's values are.
type Kind string

const (
	// Auto takes values from 0 to 1 that add up to 1 as Probabilities, and others as Logits.
	Auto Kind = "auto"
	// Logits go through softmax.
	Logits Kind = "logits"
	// Independent values are logits of classes that do not exclude each other.
	Independent Kind = "independent"
	// Probabilities stay as they are.
	Probabilities Kind = "probabilities"
)

// Best returns the likeliest class and its probability, unless a value is NaN or infinite.
func (k Kind) Best(values []float32) (class int, score float32, ok bool) {
	best := slices.Max(values)
	var sum, powers float64
	for _, value := range values {
		sum, powers = sum+float64(value), powers+math.Exp(float64(value-best))
	}
	const rounding = 0.01 // of a model in 16 bits
	switch {
	case !finite(sum):
		return 0, 0, false
	case k == Independent:
		score = float32(1 / (1 + math.Exp(-float64(best))))
	case k == Probabilities, k == Auto && slices.Min(values) >= 0 && math.Abs(sum-1) < rounding:
		score = best
	default:
		score = float32(1 / powers)
	}
	return slices.Index(values, best), score, true
}

// UnitLength returns the values scaled to a length of 1, or nil if they have no direction.
func UnitLength(values []float32) []float32 {
	squares := 0.0
	for _, value := range values {
		squares += float64(value) * float64(value)
	}
	if squares == 0 || !finite(squares) {
		return nil
	}
	scaled, length := make([]float32, len(values)), math.Sqrt(squares)
	for i, value := range values {
		scaled[i] = float32(float64(value) / length)
	}
	return scaled
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// With returns a new list that has an attribute in place of any others of its name.
func With(list []media.Attribute, attribute media.Attribute) []media.Attribute {
	others := slices.DeleteFunc(slices.Clone(list), func(a media.Attribute) bool { return a.Name == attribute.Name })
	return append(others, attribute)
}
