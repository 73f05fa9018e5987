package track

import (
	"math/rand/v2"
	"testing"
)

// mostGain tries every pairing.
func mostGain(gains [][]float64, taken uint) (most float64) {
	if len(gains) == 0 {
		return 0
	}
	most = mostGain(gains[1:], taken)
	for lot, gain := range gains[0] {
		if taken>>lot&1 == 0 {
			most = max(most, gain+mostGain(gains[1:], taken|1<<lot))
		}
	}
	return most
}

func TestAnAuctionFindsTheBestPairing(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var a auction
	for range 300 {
		gains, lots := make([][]float64, r.IntN(5)), r.IntN(mostOffers+3)
		a.reset()
		for bidder := range gains {
			for lot := range lots {
				gains[bidder] = append(gains[bidder], float64(r.IntN(12)-2)) // whole numbers make ties
				a.offer(lot, gains[bidder][lot])
			}
			a.next()
		}
		total, has := 0.0, map[int]bool{}
		for lot, owner := range a.settle(lots) {
			if has[owner] {
				t.Fatalf("bidder %d has two lots of %v", owner, gains)
			} else if owner != nobody {
				total, has[owner] = total+gains[owner][lot], true
			}
		}
		if want := mostGain(gains, 0); total != want {
			t.Fatalf("%v gives %v, want %v", gains, total, want)
		}
	}
}
