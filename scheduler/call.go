package scheduler

import (
	"cmp"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/stream"
)

// call is one batch on its way through a unit.
type call struct {
	flowunit.Call
	entry       *entry
	parts       []*part
	items, most int
	reserved    int64 // of device memory
	ready       time.Duration
	took        time.Duration
}

// part is one lane's share of a call. Calls may finish in any order; a lane's parts leave in order.
type part struct {
	flowunit.Work
	lane  *lane
	began time.Duration
	done  bool
}

func (c *call) add(l *lane, now time.Duration) {
	e, f := c.entry, l.flow
	p := reuse(&e.engine.parts)
	p.lane, p.State, p.Cut, p.Cancelled, p.Stopping, p.began = l, &l.state, l.cut, f.cancelled, f.stopping, now
	switch most := e.most(l, c); {
	case l.in == nil:
		c.items += f.prompt(&p.Tuples, most)
	case l.due.Len() > 0:
		*stream.Extend(&p.Tuples) = l.due.Pop()
		c.items++
	default:
		c.items += l.in.Take(&p.Tuples, most)
		if l.forgot && f.stopped != nil && p.Tuples[0].Kind == stream.End { // for this unit, the stream has been cut short
			p.Tuples[0].Err = cmp.Or(p.Tuples[0].Err, f.stopped)
		}
	}
	if len(c.parts) == 0 {
		c.ready, c.Place = l.since, f.place
	}
	l.desperate = false
	for i := 0; e.entrances != nil && i < len(p.Tuples); i++ {
		e.largestIn = max(e.largestIn, sizeOf(p.Tuples[i].Buffers...))
	}
	l.parts.Push(p) // the lane's turn in flow.active passes to the part, until finish
	c.parts, c.Works = append(c.parts, p), append(c.Works, &p.Work)
}

// run calls the unit, without the mutex, and returns the time afterwards.
func (c *call) run(thread string) time.Duration {
	engine := c.entry.engine
	if engine.trace != nil {
		c.Now, c.Copying = engine.clock.Now, 0
	}
	start := engine.clock.Now()
	c.entry.unit.Run(&c.Call)
	now := engine.clock.Now()
	if c.took = now - start; engine.trace != nil {
		engine.trace(c.span(thread, start, now))
	}
	return now
}

func (c *call) span(thread string, start, end time.Duration) Span {
	tuples := c.parts[0].Tuples
	for len(tuples) > 1 && tuples[0].Kind != stream.Data {
		tuples = tuples[1:]
	}
	return Span{
		Node: c.entry.step.Name, Thread: thread, First: tuples[0].Lineage, Frame: tuples[0].Frame, Items: c.items,
		Ready: min(c.ready, start), Start: start, End: end, Copying: c.Copying,
	}
}

func (c *call) runWaiting() {
	engine := c.entry.engine
	now := c.run("")
	engine.mu.Lock()
	c.finish(now)
	engine.unlock()
}

// finish sends the results on and sees what has become ready.
func (c *call) finish(now time.Duration) {
	if first := c.parts[0]; first.lane.in == nil {
		c.items = first.lane.flow.prompted(first, now)
	}
	c.measure()
	e := c.entry
	crowd := &e.engine.crowd
	crowd.reserved, c.reserved = crowd.reserved-c.reserved, 0
	crowd.busy -= len(c.parts) * e.frees()
	for _, p := range c.parts {
		l := p.lane
		p.done = true
		for i := 0; l.entry.entrances != nil && i < len(p.Out); i++ {
			l.entry.largestOut = max(l.entry.largestOut, sizeOf(p.Out[i].Buffer))
		}
		l.flush(now)
		l.enqueue(now)
		l.flow.progress(now)
		l.flow.settle(now)
	}
	if c.retire(now); e.reached != nil && crowd.lanes != nil {
		e.engine.relieve(now)
	}
}

func (c *call) measure() {
	e := c.entry
	e.stats.Items += int64(c.items)
	e.stats.Busy += c.took
	if c.items == 0 {
		return
	}
	took, size, calls := c.took, c.items, 1
	if e.burst > 1 {
		e.cost = max(1, c.took/time.Duration(c.items))
		took, size, calls = e.cost, 1, c.items
	}
	if e.processTime != nil {
		e.processTime.Add(float64(took)/float64(time.Second), calls)
		e.batchSize.Add(float64(size), calls)
	}
}

// retire frees the call's place at its entry point and its unit.
func (c *call) retire(now time.Duration) {
	e, n := c.entry, c.entry.node
	c.parts, c.Works, c.items, c.entry = c.parts[:0], c.Works[:0], 0, nil
	e.engine.calls = append(e.engine.calls, c)
	e.inFlight--
	if n.busy--; n.busy == 0 && n.paused != nil {
		n.paused <- struct{}{}
	}
	for _, sibling := range n.entries { // they go first, so that entry points that wait take turns
		if sibling != e {
			sibling.offer(now)
		}
	}
	e.offer(now)
}
