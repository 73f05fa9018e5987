package track

import "math"

const (
	// recall is the share of a track's appearance that outlasts a sighting.
	recall = 0.9
	// A box counts for a track if it is within leeway of being as like it as its own boxes are, and against it if not.
	leeway         = 0.2
	likenessWeight = 15.0
	mostLikeness   = 6.0
)

// appearance is what a track's embeddings have in common.
type appearance struct {
	mean []float32
	// usual is how like the mean they are. Models differ in that, so it is measured, not set.
	usual float64
	seen  int
}

// cosine reports false for embeddings that cannot be compared.
func cosine(a, b []float32) (similarity, lengthOfB float64, ok bool) {
	if len(a) != len(b) || len(a) == 0 {
		return 0, 0, false
	}
	var ab, aa, bb float32
	for i, x := range a {
		ab, aa, bb = ab+x*b[i], aa+x*x, bb+b[i]*b[i]
	}
	lengthOfB = math.Sqrt(float64(bb))
	similarity = float64(ab) / (math.Sqrt(float64(aa)) * lengthOfB)
	return similarity, lengthOfB, math.Abs(similarity) < 2 // false for a NaN
}

// evidence is above 0 if an embedding looks like the track, below if it does not, and 0 if there is no telling.
func (a *appearance) evidence(embedding []float32) float64 {
	similarity, _, ok := cosine(a.mean, embedding)
	if !ok || a.seen < 2 {
		return 0
	}
	return max(-mostLikeness, min(likenessWeight*(similarity-a.usual+leeway), mostLikeness))
}

func (a *appearance) learn(embedding []float32) {
	similarity, length, ok := cosine(a.mean, embedding)
	if ok {
		a.usual += (similarity - a.usual) * max(1-recall, 1/float64(a.seen))
	} else if _, length, ok = cosine(embedding, embedding); ok {
		*a = appearance{mean: make([]float32, len(embedding))}
	} else {
		return
	}
	a.seen++
	share := float32(max(1-recall, 1/float64(a.seen)))
	for i, x := range embedding {
		a.mean[i] += (x/float32(length) - a.mean[i]) * share
	}
}
