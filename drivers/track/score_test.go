package track

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/frameloom/frameloom/media"
)

// frame is what a detector gave at a time, and what was really there.
type frame struct {
	at    time.Duration
	found *media.Objects
	truth []media.Object
}

type clip []frame

func (c clip) tracked() (results []*media.Objects) {
	k := newTracker(2 * time.Second)
	for _, f := range c {
		results = append(results, k.step(f.at, f.found))
	}
	return results
}

func (c clip) reversed() clip {
	r := slices.Clone(c)
	slices.Reverse(r)
	for i := range r {
		r[i].at = c[len(c)-1].at - r[i].at
	}
	return r
}

// keep drops the frames whose numbers are not wanted.
func (c clip) keep(wanted func(int) bool) (kept clip) {
	for i, f := range c {
		if wanted(i) {
			kept = append(kept, f)
		}
	}
	return kept
}

// every is what a detector gives that looks at one frame in n.
func (c clip) every(n int) clip {
	c = slices.Clone(c)
	for i := range c {
		if look := c[i-i%n].found; i%n > 0 {
			c[i].found = &media.Objects{Width: look.Width, Height: look.Height, List: look.List, Basis: media.Skipped}
		}
	}
	return c
}

// pair is a true track and one of the tracker's.
type pair [2]int64

// scores are HOTA (Luiten et al., 2021) and IDF1, from 0 to 100. benchmarks/tracking.py uses TrackEval itself.
func (c clip) scores(results []*media.Objects) (hota, idf1 float64) {
	lengths, boxes := [2]map[int64]float64{{}, {}}, 0.0
	together, agreed := map[pair]float64{}, map[pair]float64{}
	for i, f := range c {
		lists := [2][]media.Object{f.truth, results[i].List}
		for side, list := range lists {
			for _, o := range list {
				lengths[side][o.Track]++
				boxes++
			}
		}
		sums := [2][]float64{make([]float64, len(lists[0])), make([]float64, len(lists[1]))}
		overlaps(lists, func(a, b int, iou float64) { sums[0][a], sums[1][b] = sums[0][a]+iou, sums[1][b]+iou })
		overlaps(lists, func(a, b int, iou float64) {
			p := pair{lists[0][a].Track, lists[1][b].Track}
			together[p] += iou / (sums[0][a] + sums[1][b] - iou)
			agreed[p] += math.Round(iou)
		})
	}
	for _, p := range best(agreed) {
		idf1 += 200 * agreed[p] / boxes
	}
	jaccard := func(p pair, n float64) float64 { return n / (lengths[0][p[0]] + lengths[1][p[1]] - n) }
	const levels = 19 // of IoU, from 0.05 to 0.95
	matches := map[pair][]float64{}
	for i, f := range c {
		gains, ious := map[pair]float64{}, map[pair]float64{}
		overlaps([2][]media.Object{f.truth, results[i].List}, func(a, b int, iou float64) {
			p := pair{f.truth[a].Track, results[i].List[b].Track}
			gains[p], ious[p] = 100*iou*jaccard(p, together[p]), iou
		})
		for _, p := range best(gains) {
			matches[p] = append(matches[p], ious[p])
		}
	}
	for level := 1.0; level <= levels; level++ {
		hits, association := 0.0, 0.0
		for p, ious := range matches {
			n := 0.0
			for _, iou := range ious {
				if iou >= level/(levels+1) {
					n++
				}
			}
			hits, association = hits+n, association+n*jaccard(p, n)
		}
		hota += 100 * math.Sqrt(association/(boxes-hits)) / levels
	}
	return hota, idf1
}

// best picks the pairs that gain most, with no track in two of them.
func best(gains map[pair]float64) (picked []pair) {
	var sale auction
	sale.reset()
	bidder, lots := int64(0), 0
	for _, p := range slices.SortedFunc(maps.Keys(gains), func(a, b pair) int { return slices.Compare(a[:], b[:]) }) {
		for ; bidder < p[0]; bidder++ {
			sale.next()
		}
		sale.offer(int(p[1]), gains[p])
		lots = max(lots, int(p[1])+1)
	}
	sale.next()
	for lot, owner := range sale.settle(lots) {
		if owner != nobody {
			picked = append(picked, pair{int64(owner), int64(lot)})
		}
	}
	return picked
}

func overlaps(lists [2][]media.Object, visit func(a, b int, iou float64)) {
	for a := range lists[0] {
		for b := range lists[1] {
			if iou := lists[0][a].Box.IoU(lists[1][b].Box); iou > 0 {
				visit(a, b, float64(iou))
			}
		}
	}
}
