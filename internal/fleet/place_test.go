package fleet

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func countOf(holders []int, seat int) (count int) {
	for _, holder := range holders {
		if holder == seat {
			count++
		}
	}
	return count
}

func TestCamerasSpreadByCapacityAndANewcomerTakesItsShare(t *testing.T) {
	seats := []seat{{capacity: 10}, {capacity: 30}, {}}
	holders := place(seats, slices.Repeat([]int{nobody}, 24))
	if countOf(holders, 0) != 6 || countOf(holders, 1) != 18 {
		t.Errorf("got %v", holders)
	}
	seats[2] = seat{20, true}
	if holders = place(seats, holders); countOf(holders, 0) != 4 || countOf(holders, 1) != 12 || countOf(holders, 2) != 8 {
		t.Errorf("got %v", holders)
	}
}

func TestPlacingKeepsItsPromises(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		seats, holders, room := make([]seat, 1+random.IntN(5)), make([]int, random.IntN(30)), 0
		for i := range seats {
			seats[i] = seat{random.IntN(4) * 5, random.IntN(3) == 0}
			room += seats[i].capacity
		}
		for i := range holders {
			holders[i] = random.IntN(len(seats)+1) - 1
		}
		targets := place(seats, holders)
		fail := func(what string) { t.Fatalf("%s: %v, %v became %v", what, seats, holders, targets) }
		if countOf(targets, nobody) != max(0, len(holders)-room) {
			fail("there is room for one that has no worker")
		}
		overfull := false
		for i, seat := range seats {
			if overfull = overfull || countOf(holders, i) > seat.capacity; countOf(targets, i) > seat.capacity {
				fail("a worker has too many")
			}
		}
		partly := slices.Clone(holders)
		for i, from := range holders {
			if to := targets[i]; !overfull && from != nobody && to != from && (to == nobody || !seats[to].fresh) {
				fail("a running camera moves, and not to a newcomer")
			}
			if targets[i] != nobody && random.IntN(2) == 0 {
				partly[i] = targets[i]
			}
		}
		if !slices.Equal(place(seats, targets), targets) {
			fail("it does not come to rest")
		}
		if slices.ContainsFunc(seats, func(s seat) bool { return s.fresh }) && (overfull || slices.Contains(holders, nobody)) {
			continue
		}
		again := place(seats, partly)
		for i := range seats {
			if countOf(again, i) != countOf(targets, i) {
				fail("carrying out a part changes the shares")
			}
		}
	}
}
