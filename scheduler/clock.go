package scheduler

import "time"

// Clock is the engine's only source of time, so that tests can replace it.
type Clock interface {
	Now() time.Time
	// AfterFunc calls f once d has passed, unless stop comes first. It never calls f itself before returning.
	AfterFunc(d time.Duration, f func()) (stop func() bool)
}

type systemClock struct{}

func (systemClock) Now() time.Time { return time.Now() }

func (systemClock) AfterFunc(d time.Duration, f func()) func() bool {
	return time.AfterFunc(d, f).Stop
}
