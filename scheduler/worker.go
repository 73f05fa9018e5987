package scheduler

import (
	"fmt"
	"runtime"
	"sync"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/stream"
)

// crew is the shared workers, or one pinned thread, and what waits for them.
type crew struct {
	ready readySet
	wake  sync.Cond
	hooks stream.Queue[func()] // of a pinned thread
}

type worker struct {
	number int
	name   string
}

// noWorker is the number of a pinned thread, of a call that waits, and of a stream that has no worker yet.
const noWorker = 0

func (e *Engine) work(c *crew, w worker) {
	// Libraries keep state for each thread, and a thread tends to stay with its core's caches.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	e.mu.Lock()
	defer e.mu.Unlock()
	now := e.clock.Now()
	var again *entry
	for !e.closed || len(e.graphs) > 0 {
		if c.hooks.Len() > 0 {
			hook := c.hooks.Pop()
			e.unlock()
			hook()
			e.mu.Lock()
			continue
		}
		next := c.ready.pop(now, again)
		again = nil
		if next == nil {
			e.wakeWorker()
			c.wake.Wait()
			now = e.clock.Now()
			continue
		}
		if call := next.take(w.number, now); call != nil {
			e.unlock()
			now = call.run(w.name)
			e.mu.Lock()
			// With workers to spare, a decoder is what they all wait for, so it keeps its worker while it has room.
			if next.decodes && len(next.source.flows) < e.workers {
				again = next
			}
			call.finish(now)
		}
	}
}

// crewOf returns the crew of a thread, starting that if it is new. Hold the mutex.
func (e *Engine) crewOf(thread int) *crew {
	if thread == graphs.NoThread {
		return &e.shared
	}
	if e.threads[thread] == nil {
		c := &crew{}
		c.wake.L, e.threads[thread] = &e.mu, c
		e.running.Go(func() { e.work(c, worker{noWorker, fmt.Sprint("thread ", thread)}) })
	}
	return e.threads[thread]
}

func (e *Engine) wakeAll() {
	e.shared.wake.Broadcast()
	for _, c := range e.threads {
		c.wake.Signal()
	}
}

// node is what the entry points of one unit share.
type node struct {
	*flowunit.Instance
	name    string
	site    site
	setting *flowunit.Node
	engine  *Engine
	entries []*entry
	// thread, that of the first entry point that is pinned, also has the hooks called.
	thread int

	hooking sync.Mutex
	closed  bool

	// Guarded by the engine's mutex:
	busy   int
	paused chan struct{} // while a hook waits or runs; it gets a value when no call is in flight
}

// free reports whether the unit may be called now.
func (n *node) free() bool { return n.paused == nil && (n.busy == 0 || n.Concurrent) }

// hook calls one of the unit's hooks, between its calls and on its thread.
func (n *node) hook(do func() error) (err error) {
	n.hooking.Lock()
	defer n.hooking.Unlock()
	if n.closed {
		return flowunit.ErrClosed
	}
	e, quiet := n.engine, make(chan struct{}, 1)
	e.mu.Lock()
	if n.paused = quiet; n.busy == 0 {
		quiet <- struct{}{}
	}
	e.mu.Unlock()
	<-quiet
	if n.thread == graphs.NoThread {
		err = do()
	} else {
		e.mu.Lock()
		c := e.crewOf(n.thread)
		c.hooks.Push(func() { err = do(); quiet <- struct{}{} })
		c.wake.Signal()
		e.mu.Unlock()
		<-quiet
	}
	e.mu.Lock()
	defer e.unlock()
	n.paused = nil
	for _, entry := range n.entries {
		entry.offer(e.clock.Now())
	}
	return err
}
