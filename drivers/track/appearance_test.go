package track

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/frameloom/frameloom/media"
)

// Two people meet out of sight, and each goes back. Motion alone says that they passed.
func TestAppearanceOverrulesMotion(t *testing.T) {
	for _, length := range []int{0, 64} {
		r := rand.New(rand.NewPCG(1, 2))
		c := film(4, func(at float64) (boxes []media.Object) {
			for who, side := range []float64{-1, 1} {
				o := person(600 + side*40*math.Abs(at-2))
				for i := range length {
					o.Embedding = append(o.Embedding, float32(30*(float64((i+who)%2)+0.3+0.3*r.NormFloat64())))
				}
				if math.Abs(at-2) > 0.5 {
					boxes = append(boxes, o)
				}
			}
			return boxes
		})
		last := hasTracks(t, c, 2)[99].List[0]
		if wentBack := last.Box.Left < 600; last.Track != 1 || wentBack != (length > 0) || len(last.Embedding) != length {
			t.Errorf("with embeddings of %d, track %d ends at %v", length, last.Track, last.Box)
		}
	}
}
