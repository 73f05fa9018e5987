package scheduler

import (
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/stream"
)

// call is one batch on its way through a unit.
type call struct {
	flowunit.Call
	entry *entry
	parts []*part
	items int
	took  time.Duration
}

// part is one lane's share of a call. Calls may finish in any order; a lane's parts leave in order.
type part struct {
	flowunit.Work
	lane *lane
	done bool
}

func (c *call) add(l *lane, now time.Time) {
	e := c.entry
	p := reuse(&e.parts)
	p.lane, p.State, p.Ended = l, &l.state, l.ended
	if len(e.in) == 0 {
		p.Tuples = append(p.Tuples, stream.Tuple{Header: l.flow.prompt(now)})
		if p.Tuples[0].Kind == stream.Data {
			c.items++
		}
	} else {
		var taken int
		p.Tuples, taken = l.Take(p.Tuples, e.batch-c.items)
		c.items += taken
	}
	l.parts.Push(p) // the lane's turn in flow.active passes to the part, until finish
	c.parts, c.Works = append(c.parts, p), append(c.Works, &p.Work)
}

// run calls the unit, without the mutex, and returns the time afterwards.
func (c *call) run() time.Time {
	e := c.entry
	clock := e.run.engine.clock
	start := clock.Now()
	e.unit.Run(&c.Call)
	now := clock.Now()
	if c.took = now.Sub(start); c.items > 0 && !e.step.Observer {
		e.processTime.Observe(c.took.Seconds())
		e.batchSize.Observe(float64(c.items))
	}
	return now
}

// finish sends the results on and sees what has become ready.
func (c *call) finish(now time.Time) {
	e := c.entry
	e.stats.Items += int64(c.items)
	e.stats.Busy += c.took
	for _, p := range c.parts {
		l := p.lane
		p.done = true
		l.flush(now)
		l.enqueue()
		l.flow.settle(now)
	}
	clear(c.parts)
	c.parts, c.Works, c.items = c.parts[:0], c.Works[:0], 0
	e.spare = append(e.spare, c)
	e.inFlight--
	e.offer(now)
}
