package scheduler

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/stream"
)

// entry is an entry point of a running graph.
type entry struct {
	unit   *flowunit.Entry
	step   *graphs.Step
	run    *Run
	source *source
	index  int // of its lane in a flow
	in     []*edge
	out    []*edge

	batch, concurrency int
	batchWait          time.Duration
	waits              bool
	processTime        prometheus.Observer
	batchSize          prometheus.Observer

	// The rest is guarded by the engine's mutex.
	readyLink
	lanes    stream.Queue[*lane] // those that are ready, in turn
	inFlight int
	stats    NodeStats
	spare    []*call
	parts    []*part

	// While a batch fills, stopTimer is set; overdue is when batch_wait has passed.
	stopTimer func() bool
	timers    int
	overdue   bool
}

type edge struct {
	name     string
	from, to *entry
	output   int // the producer's port
	port     int // the consumer's
	limit    int
}

// isSink reports whether streams are run for this entry point's sake.
func (e *entry) isSink() bool { return len(e.step.Outputs) == 0 && !e.step.Observer }

// offer puts the entry point up for a call if it has a ready lane and a free slot.
func (e *entry) offer(now time.Time) {
	engine := e.run.engine
	for e.lanes.Len() > 0 && e.inFlight < e.concurrency && !e.filling() {
		if !e.waits {
			engine.ready.push(e, now)
			return
		}
		if c := e.take(noWorker, now); c != nil {
			go func() {
				now := c.run()
				engine.mu.Lock()
				c.finish(now)
				engine.unlock()
			}()
		}
	}
}

// filling reports whether a batch should wait for more items, and starts the timer that bounds that.
func (e *entry) filling() bool {
	if e.batchWait == 0 || e.overdue || e.run.closing.Err() != nil {
		return false
	}
	waiting := 0
	for i := range e.lanes.Len() {
		waiting += (*e.lanes.At(i)).Waiting()
	}
	if waiting == 0 || waiting >= e.batch {
		return false
	}
	if e.stopTimer == nil {
		engine, timer := e.run.engine, e.timers
		e.stopTimer = engine.clock.AfterFunc(e.batchWait, func() {
			engine.mu.Lock()
			defer engine.unlock()
			if timer == e.timers { // else it fired as it was being stopped
				e.overdue = true
				e.offer(engine.clock.Now())
			}
		})
	}
	return true
}

// take makes a call of what is ready, or returns nil if nothing still is.
func (e *entry) take(worker int, now time.Time) *call {
	if e.inFlight >= e.concurrency || e.filling() {
		return nil
	}
	if e.stopTimer != nil {
		e.stopTimer()
		e.stopTimer = nil
		e.timers++
	}
	c := reuse(&e.spare)
	c.entry = e
	e.inFlight++ // first, because settling a flow can come back here
	for e.lanes.Len() > 0 && c.items < e.batch && (len(c.parts) == 0 || e.step.Kind == flowunit.Map) {
		l := e.nextLane(worker)
		if l.queued = false; l.ready() {
			c.add(l, now)
			if worker != noWorker && e.step.Kind == flowunit.FreeStream {
				l.flow.worker = worker
			}
		} else {
			l.flow.settle(now)
		}
	}
	e.overdue = e.overdue && e.lanes.Len() > 0 // what is left behind has had its wait
	if len(c.parts) == 0 {
		e.spare = append(e.spare, c)
		e.inFlight--
		return nil
	}
	for _, p := range c.parts {
		p.lane.enqueue()
		for _, ed := range e.in {
			p.lane.flow.lanes[ed.from.index].consider(now)
		}
	}
	if !e.waits {
		e.offer(now)
	}
	return c
}

// noWorker is the worker of a call that waits, and of a stream that has none yet.
const noWorker = 0

// nextLane takes the lane whose turn it is, unless the worker has a stream of
// its own close behind: a decoder that changes cores loses a fifth of its speed.
// To stay fair, a lane is passed over no more often than there are workers.
func (e *entry) nextLane(worker int) *lane {
	workers := e.run.engine.workers
	for i := range min(e.lanes.Len(), workers) {
		l := *e.lanes.At(i)
		if worker == noWorker || l.flow.worker == worker || l.flow.worker == noWorker || l.passed >= workers {
			for ; i > 0; i-- {
				ahead := *e.lanes.At(i - 1)
				ahead.passed++
				*e.lanes.At(i) = ahead
			}
			*e.lanes.At(0) = l
			break
		}
	}
	l := e.lanes.Pop()
	l.passed = 0
	return l
}

func reuse[T any](spare *[]*T) *T {
	n := len(*spare) - 1
	if n < 0 {
		return new(T)
	}
	value := (*spare)[n]
	*spare = (*spare)[:n]
	return value
}
