package fleet

// nobody is the holder of a camera that has none.
const nobody = -1

// seat is a worker, as far as placing goes. One that takes no cameras has no capacity.
type seat struct {
	capacity int
	// fresh marks one that has not had its share yet. Running cameras move only to those.
	fresh bool
}

// place returns the seat that each camera should have, given the one that it has.
//
// Workers apply it to views of slightly different ages, and each carries out its own part. So carrying
// out a part of the answer leaves the shares as they are, unless a newcomer and unheld cameras coincide.
func place(seats []seat, holders []int) []int {
	counts := make([]int, len(seats))
	for _, holder := range holders {
		if holder != nobody {
			counts[holder]++
		}
	}
	shares := share(seats, counts, len(holders))

	targets := make([]int, len(holders))
	var moving, unheld []int
	for camera, holder := range holders {
		switch targets[camera] = nobody; {
		case holder == nobody:
			unheld = append(unheld, camera)
		case counts[holder] > shares[holder]:
			counts[holder]--
			moving = append(moving, camera)
		default:
			targets[camera] = holder
		}
	}
	waiting := append(moving, unheld...) //nolint:gocritic // moving is not used again
	for _, fresh := range []bool{true, false} {
		for i, seat := range seats {
			for ; seat.fresh == fresh && counts[i] < shares[i]; counts[i]++ {
				targets[waiting[0]], waiting = i, waiting[1:]
			}
		}
	}
	return targets
}

// share returns how many cameras each seat should have: in proportion to capacity, as far as that takes none from where it runs.
func share(seats []seat, counts []int, cameras int) []int {
	shares := make([]int, len(seats))
	for i, seat := range seats {
		shares[i] = min(counts[i], seat.capacity)
		cameras -= shares[i]
	}
	// load is a seat's part of its capacity, with some more cameras.
	load := func(i, more int) float64 { return float64(shares[i]+more) / float64(seats[i].capacity) }
	emptiest := func(onlyFresh bool) int {
		best := nobody
		for i, seat := range seats {
			if shares[i] < seat.capacity && (seat.fresh || !onlyFresh) && (best == nobody || load(i, 1) < load(best, 1)) {
				best = i
			}
		}
		return best
	}
	for to := emptiest(false); cameras > 0 && to != nobody; to = emptiest(false) {
		shares[to]++
		cameras--
	}
	for to := emptiest(true); to != nobody; to = emptiest(true) {
		from := to
		for i := range seats {
			if shares[i] > 0 && load(i, 0) >= load(from, 0) {
				from = i
			}
		}
		if load(from, 0) <= load(to, 1) {
			break
		}
		shares[from]--
		shares[to]++
	}
	return shares
}
