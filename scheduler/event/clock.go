package event

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

// Clock is a source of time that tests can replace.
type Clock interface {
	// Now is the time since the clock began. It never runs backwards.
	Now() time.Duration
	// AfterFunc calls f once d has passed, unless stop comes first. It never calls f itself before returning.
	AfterFunc(d time.Duration, f func()) (stop func() bool)
}

type systemClock struct{ began time.Time }

// SystemClock returns a clock that begins now.
func SystemClock() Clock { return systemClock{time.Now()} }

func (c systemClock) Now() time.Duration { return time.Since(c.began) }

func (systemClock) AfterFunc(d time.Duration, f func()) func() bool { return time.AfterFunc(d, f).Stop }

// ManualClock moves only when it is told to. The zero value is ready.
type ManualClock struct {
	mu     sync.Mutex
	now    time.Duration
	alarms []*alarm
}

type alarm struct {
	at   time.Duration
	ring func()
}

// Now implements [Clock].
func (c *ManualClock) Now() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

// AfterFunc implements [Clock].
func (c *ManualClock) AfterFunc(d time.Duration, f func()) func() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	a := &alarm{c.now + d, f}
	c.alarms = append(c.alarms, a)
	return func() bool { return len(c.remove(func(other *alarm) bool { return other == a })) > 0 }
}

// Advance moves the clock on, and calls the functions that are due by then, the earliest first.
func (c *ManualClock) Advance(d time.Duration) {
	c.mu.Lock()
	c.now += d
	c.mu.Unlock()
	due := c.remove(func(a *alarm) bool { return a.at <= c.now })
	slices.SortStableFunc(due, func(a, b *alarm) int { return cmp.Compare(a.at, b.at) })
	for _, a := range due {
		a.ring()
	}
}

func (c *ManualClock) remove(chosen func(*alarm) bool) (removed []*alarm) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.alarms = slices.DeleteFunc(c.alarms, func(a *alarm) bool {
		if chosen(a) {
			removed = append(removed, a)
		}
		return chosen(a)
	})
	return removed
}
