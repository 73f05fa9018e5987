package scheduler

import (
	"time"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/metrics"
	"github.com/frameloom/frameloom/scheduler/event"
	"github.com/frameloom/frameloom/stream"
)

// entry is an entry point of a running graph.
type entry struct {
	unit   *flowunit.Entry
	step   *graphs.Step
	node   *node
	engine *Engine
	graph  *Graph
	source *source
	crew   *crew // nil if its calls wait, and so need no worker
	index  int   // of its lane in a flow
	layout stream.Layout
	// out has the edges to entry points of the same source, and abroad those to another's slots.
	in, out, abroad []*edge

	// entrances are the devices that it brings data to, and reached those that data has been to by then.
	entrances [][]device.Device
	reached   []device.Device
	places    int // the most devices that share its streams

	priority, batch, concurrency int
	batchWait                    time.Duration
	burst                        int
	stateless, decodes, sink     bool

	// The rest is guarded by the engine's mutex.
	readyLink
	lanes    stream.Queue[*lane] // those that are ready, in turn
	inFlight int
	cost     time.Duration // of an item, in the latest call; 0 before the first
	stats    NodeStats
	// At an entrance, the bytes of the largest inputs and result of an item so far.
	largestIn, largestOut int

	processTime, batchSize *metrics.Histogram

	// While a batch fills, the timer counts until it is due.
	timer *event.Timer
	due   time.Duration
}

type edge struct {
	graphs.Link
	name     string
	from, to *entry
	port     int // the consumer's
	limit    int

	// kept, on an edge between sources, is the items for streams that have not begun; dry says that no more will come.
	kept stream.Queue[stream.Item]
	dry  bool
}

func (e *entry) mayCall(now time.Duration) bool {
	return e.inFlight < e.concurrency && e.node.free() && (e.batchWait == 0 || !e.filling(now))
}

// offer puts the entry point up for a call if it has a ready lane and a free slot.
func (e *entry) offer(now time.Duration) {
	for e.lanes.Len() > 0 && !e.listed && e.mayCall(now) {
		if e.crew != nil {
			if e.crew.ready.push(e, now); e.crew != &e.engine.shared {
				e.crew.wake.Signal()
			}
			return
		}
		if c := e.take(noWorker, now); c != nil {
			go c.runWaiting()
		}
	}
}

// filling reports whether a batch should wait for more items, and starts the timer that bounds that.
func (e *entry) filling(now time.Duration) bool {
	waiting, due := 0, now+e.batchWait
	for i := 0; i < e.lanes.Len() && waiting < e.batch; i++ {
		l := *e.lanes.At(i)
		if l.flow.stopped != nil {
			return false
		}
		if waiting += l.waiting(); l.fed {
			due = min(due, l.fedAt+e.batchWait)
		}
	}
	if waiting == 0 || waiting >= e.batch || due <= now {
		return false
	}
	if due < e.due {
		e.timer.Stop()
	}
	e.due = due
	e.timer.SoftReset(due-now, task(e.offer))
	return true
}

// take makes a call of what is ready, or returns nil if nothing still is.
func (e *entry) take(worker int, now time.Duration) *call {
	if !e.mayCall(now) {
		return nil
	}
	if e.batchWait > 0 {
		e.timer.Stop()
	}
	c := reuse(&e.engine.calls)
	c.entry, c.most = e, e.batch
	e.inFlight++ // first, because settling a flow can come back here
	e.node.busy++
	for e.lanes.Len() > 0 && c.items < c.most && (len(c.parts) == 0 || e.stateless) {
		l := e.nextLane(worker, c)
		if l == nil {
			break
		}
		if l.pulls != nil && l.ready() {
			l.pull(now)
		}
		if l.inTurn = false; l.hasOwnInput() && l.unblocked() && !l.crowdedOut() {
			c.add(l, now)
			if worker != noWorker && e.decodes {
				l.flow.worker = worker
			}
		} else {
			e.engine.crowd.busy -= e.frees()
			l.flow.settle(now)
		}
	}
	if len(c.parts) == 0 {
		c.retire(now)
		return nil
	}
	if e.entrances != nil && e.frees() > 0 {
		c.reserved = c.parts[0].lane.need(c.items)
		e.engine.crowd.reserved += c.reserved
	}
	for _, p := range c.parts {
		p.lane.enqueue(now)
		p.lane.madeRoom(now)
	}
	if e.crew != nil {
		e.offer(now)
	}
	return c
}

// burstTime is about the longest that an entry point works through items in one turn.
const burstTime = 50 * time.Microsecond

// most is how many items a lane may give a call. A quick unit on long edges
// gets a burst of them, one at a time, so that they share the cost of scheduling.
func (e *entry) most(l *lane, c *call) int {
	if e.burst <= 1 || e.cost == 0 {
		c.most = l.fitting(c.most)
		return max(1, c.most-c.items)
	}
	most := min(e.burst, int(burstTime/e.cost))
	for _, ed := range l.out {
		waiting, _ := l.flow.lanes[ed.to.index].in.Load(ed.port)
		most = min(most, ed.limit-waiting)
	}
	return max(1, most)
}

// nextLane takes the lane whose turn it is, unless the worker has a stream of
// its own close behind: a decoder that changes cores loses a fifth of its speed.
// To stay fair, a lane is passed over no more often than there are workers.
// A batch that has begun takes only streams of its own device, so there may be none.
func (e *entry) nextLane(worker int, c *call) *lane {
	if e.places > 1 && len(c.parts) > 0 {
		for i := range e.lanes.Len() {
			if l := *e.lanes.At(i); l.flow.place == c.Place {
				e.lanes.Remove(i)
				return l
			}
		}
		return nil
	}
	workers := e.engine.workers
	for i := range min(e.lanes.Len(), workers) {
		l := *e.lanes.At(i)
		if worker == noWorker || l.flow.worker == worker || l.flow.worker == noWorker || l.passed >= workers {
			for ahead := range i {
				(*e.lanes.At(ahead)).passed++
			}
			e.lanes.Remove(i)
			l.passed = 0
			return l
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
