package track

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func reaches(t *testing.T, name string, c clip, leastHOTA, leastIDF1 float64) {
	t.Helper()
	hota, idf1 := c.scores(c.tracked())
	if t.Logf("%s: HOTA %.1f, IDF1 %.1f", name, hota, idf1); hota <= leastHOTA || idf1 <= leastIDF1 {
		t.Errorf("%s should be above %v and %v", name, leastHOTA, leastIDF1)
	}
}

// The floors are those of the best Python tracker.
func TestPublicDetections(t *testing.T) {
	pets := labelled(t, "PETS09-S2L1", 7, 768, 576)
	reaches(t, "PETS09", pets, 37.7, 49.5)
	reaches(t, "PETS09 backwards", pets.reversed(), 37.7, 49.5)
	reaches(t, "PETS09 halved", pets.keep(func(i int) bool { return i%2 == 0 }), 37.7, 49.5)
	reaches(t, "PETS09 at 1.4 frames a second", pets.keep(func(i int) bool { return i%5 == 0 }), 30, 40)
	reaches(t, "TUD-Campus", labelled(t, "TUD-Campus", 25, 640, 480), 53.4, 74.5)
}

func TestEveryKindOfMotionAtEveryRate(t *testing.T) {
	const seed = 100 // not one that the settings were chosen on
	for kind, floor := range map[string]float64{"walking": 78, "running": 68, "panning": 76, "passing": 78, "oncoming": 74} {
		for _, fps := range []float64{5, 7, 25, 60} {
			reaches(t, fmt.Sprint(kind, " at ", fps), scene(kind, fps, seed), floor, floor)
		}
		r := rand.New(rand.NewPCG(seed, 2))
		reaches(t, kind+" with most frames dropped", scene(kind, 25, seed).keep(func(int) bool { return r.Float64() < 0.4 }), floor, floor)
	}
}
