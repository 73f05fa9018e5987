package event_test

import (
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/frameloom/frameloom/scheduler/event"
)

// Timers on the real clock fire while the receiver, and other holders of its lock, stop and restart them.
func TestNoStaleEventIsDeliveredAndNoneIsLost(t *testing.T) {
	type ring struct{ timer, serial int }
	var (
		lock              sync.Mutex
		idle              = sync.NewCond(&lock)
		timers            [4]*event.Timer
		due               [4]int // the serial that each timer owes, or 0
		serial, delivered int
	)
	loop := event.Start(event.SystemClock(), &lock, func(e event.Event) event.Event {
		switch e := e.(type) {
		case func():
			e()
		case ring:
			if due[e.timer] != e.serial {
				t.Errorf("timer %d delivered %d, but owed %d", e.timer, e.serial, due[e.timer])
			}
			due[e.timer] = 0
			delivered++
		}
		idle.Broadcast()
		return nil
	})
	defer loop.Halt()
	for i := range timers {
		timers[i] = loop.NewTimer()
	}
	change := func(i, how int, delay time.Duration) {
		switch serial++; {
		case timers[i].Counting() != (due[i] != 0):
			t.Errorf("timer %d owes %d, which Counting denies", i, due[i])
		case how == 0:
			timers[i].Stop()
			due[i] = 0
		case how == 1:
			timers[i].Reset(delay, ring{i, serial})
			due[i] = serial
		default:
			if timers[i].SoftReset(delay, ring{i, serial}); due[i] == 0 {
				due[i] = serial
			}
		}
	}
	var group sync.WaitGroup
	for seed := range uint64(4) {
		group.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for n := range 5000 {
				i, how, delay := random.IntN(len(timers)), random.IntN(3), time.Duration(random.IntN(20_000))
				if random.IntN(2) == 0 {
					loop.Post(func() { change(i, how, delay) })
				} else {
					lock.Lock()
					change(i, how, delay)
					lock.Unlock()
				}
				if n%20 == 0 {
					time.Sleep(delay)
				}
			}
		})
	}
	group.Wait()
	posted := make(chan struct{})
	loop.Post(func() { change(0, 1, 0); close(posted) })
	<-posted
	lock.Lock()
	defer lock.Unlock()
	for due != [4]int{} {
		idle.Wait()
	}
	t.Logf("%d of %d changes ended in a delivery", delivered, serial)
}
