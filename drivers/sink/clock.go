package sink

import "time"

// liveClock places a live stream's frames in a video that begins with the first of them. It keeps the
// camera's even spacing, and turns to the times of arrival where the camera's clock has stood or jumped.
type liveClock struct {
	began bool
	// origin is the first frame's arrival, and offset the stamp that stands for the video's start.
	origin, offset    time.Duration
	last, lastArrived time.Duration
}

func (c *liveClock) place(stamp, arrived time.Duration) time.Duration {
	const (
		mostLag = 2 * time.Second
		// mostLead allows for segments, whose frames all arrive at once.
		mostLead = 15 * time.Second
	)
	if !c.began {
		*c = liveClock{began: true, origin: arrived, offset: stamp}
	}
	at, arrived := stamp-c.offset, arrived-c.origin
	if waited := arrived - c.lastArrived; at < c.last || at < arrived-mostLag || at-c.last > waited+mostLead {
		at = max(c.last+waited, arrived)
		c.offset = stamp - at
	}
	c.last, c.lastArrived = at, arrived
	return at
}
