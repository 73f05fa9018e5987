package track

import "slices"

// offer is what a bidder would gain by having a lot.
type offer struct {
	lot  int
	gain float64
}

// auction pairs bidders with lots for the greatest total gain (Bertsekas, 1988). Only bidders that want
// the same lots ever meet, so its time follows the number of offers, not that of all possible pairs.
type auction struct {
	offers []offer
	// ends has, for each bidder, where its offers end.
	ends   []int
	prices []float64
	owners []int
}

const (
	nobody = -1
	// leastRaise ends a contest between equals. The total falls short of the best by at most this for each bidder.
	leastRaise = 0.02
	// mostOffers is how many, its best, a bidder keeps.
	mostOffers = 8
)

func (a *auction) reset() { a.offers, a.ends = a.offers[:0], append(a.ends[:0], 0) }

// offer adds to the offers of the next bidder.
func (a *auction) offer(lot int, gain float64) {
	if !(gain > 0) {
		return
	}
	own := a.offers[a.ends[len(a.ends)-1]:]
	if len(own) < mostOffers {
		a.offers = append(a.offers, offer{lot, gain})
		return
	}
	worst := &own[0]
	for i := range own {
		if own[i].gain < worst.gain {
			worst = &own[i]
		}
	}
	if gain > worst.gain {
		*worst = offer{lot, gain}
	}
}

// next ends a bidder's offers. Bidders are numbered from 0.
func (a *auction) next() { a.ends = append(a.ends, len(a.offers)) }

// settle returns each lot's owner, or nobody. The list is valid until the next call.
func (a *auction) settle(lots int) []int {
	a.prices, a.owners = slices.Grow(a.prices[:0], lots)[:lots], slices.Grow(a.owners[:0], lots)[:lots]
	for lot := range lots {
		a.prices[lot], a.owners[lot] = 0, nobody
	}
	for bidder := range len(a.ends) - 1 {
		for bidder != nobody {
			bidder = a.bid(bidder)
		}
	}
	return a.owners
}

// bid takes the lot that is worth most at its price, if any is worth having, and returns who had it.
func (a *auction) bid(bidder int) (outbid int) {
	lot, best, second := nobody, 0.0, 0.0
	for _, o := range a.offers[a.ends[bidder]:a.ends[bidder+1]] {
		if worth := o.gain - a.prices[o.lot]; worth > best {
			lot, best, second = o.lot, worth, best
		} else if worth > second {
			second = worth
		}
	}
	if lot == nobody {
		return nobody
	}
	a.prices[lot] += best - second + leastRaise
	outbid, a.owners[lot] = a.owners[lot], bidder
	return outbid
}
