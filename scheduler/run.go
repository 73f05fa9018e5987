package scheduler

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/stream"
)

// Run is a graph that has been started.
type Run struct {
	engine  *Engine
	opened  []*graphs.Step
	entries []*entry
	sources []*source
	onError func(*stream.Error)

	ctx, closing  context.Context
	cancel, close context.CancelFunc
	notify        chan struct{} // there are errors to deliver, or the run is idle
	done          chan struct{}
	err           error

	// Guarded by the engine's mutex:
	stats  Stats
	errors []*stream.Error
	idle   bool
}

// Stats is how far a run has come.
type Stats struct {
	// Streams is the number listed. Of those, Skipped had all their results from
	// an earlier run, and Finished have ended in this one, well or not.
	Streams, Skipped, Finished int
	Errors                     int
	Nodes                      []NodeStats
}

// NodeStats is the work that a node has done.
type NodeStats struct {
	Name  string
	Items int64
	Busy  time.Duration
}

// Start opens a plan's nodes and starts its sources. If it fails, every node is
// closed and nothing has been written. Cancelling ctx cancels the run.
//
// onError gets each error of an item or a stream once, from one goroutine. If it is nil, they are logged.
func (e *Engine) Start(ctx context.Context, plan *graphs.Plan, onError func(*stream.Error)) (*Run, error) {
	r := &Run{engine: e, onError: onError, notify: make(chan struct{}, 1), done: make(chan struct{})}
	if onError == nil {
		r.onError = func(err *stream.Error) { e.log.Error(err.Err.Error(), "source", err.Stream, "node", err.Node) }
	}
	r.ctx, r.cancel = context.WithCancel(ctx)
	r.closing, r.close = context.WithCancel(r.ctx)
	err := r.open(plan)
	if err == nil {
		err = r.launch()
	}
	if err != nil {
		return nil, errors.Join(err, r.closeNodes())
	}
	return r, nil
}

func (r *Run) launch() error {
	e := r.engine
	e.mu.Lock()
	defer e.unlock()
	if e.closed {
		return errors.New("the engine is closed")
	}
	e.runs[r] = true
	e.running.Go(r.supervise)
	for _, s := range r.sources {
		s.admit(e.clock.Now())
	}
	r.finishIfIdle()
	return nil
}

// supervise does all that must happen outside the mutex and the workers: it
// delivers errors, passes on a close or cancel, and closes the nodes at the end.
func (r *Run) supervise() {
	e := r.engine
	closing := r.closing.Done()
	var first error
	for idle := false; !idle; {
		select {
		case <-closing:
			closing = nil
			r.stopSources()
		case <-r.notify:
		}
		e.mu.Lock()
		errs := r.errors
		r.errors, idle = nil, r.idle
		e.mu.Unlock()
		for _, err := range errs {
			if r.onError(err); first == nil {
				first = err
			}
		}
	}
	if more := r.Stats().Errors - 1; more > 0 {
		first = fmt.Errorf("%w, and %d more errors", first, more)
	}
	r.err = errors.Join(r.ctx.Err(), first, r.closeNodes())
	e.mu.Lock()
	delete(e.runs, r)
	e.wake.Broadcast()
	e.mu.Unlock()
	close(r.done)
}

func (r *Run) stopSources() {
	e := r.engine
	e.mu.Lock()
	defer e.unlock()
	now := e.clock.Now()
	for _, s := range r.sources {
		for f := range s.flows {
			f.stop(flowunit.ErrClosed, now)
		}
	}
	for _, en := range r.entries {
		en.offer(now) // batches stop waiting to fill
	}
}

func (r *Run) closeNodes() error {
	defer r.cancel()
	var errs []error
	for _, step := range slices.Backward(r.opened) {
		if err := step.Close(); err != nil {
			errs = append(errs, &NodeError{step.Name, err})
		}
	}
	return errors.Join(errs...)
}

func (r *Run) report(err *stream.Error) {
	r.stats.Errors++
	r.errors = append(r.errors, err)
	r.signal()
}

func (r *Run) finishIfIdle() {
	if r.idle = !slices.ContainsFunc(r.sources, func(s *source) bool { return len(s.flows) > 0 }); r.idle {
		r.signal()
	}
}

func (r *Run) signal() {
	select {
	case r.notify <- struct{}{}:
	default:
	}
}

// Close stops the sources and lets queued work finish. Streams that it cuts
// short end with [flowunit.ErrClosed]. It returns at once; call Wait.
func (r *Run) Close() { r.close() }

// Cancel discards queued work; calls in flight finish. It returns at once; call Wait.
func (r *Run) Cancel() { r.cancel() }

// Done is closed once the run has ended and released everything.
func (r *Run) Done() <-chan struct{} { return r.done }

// Wait waits for Done. Its error holds the first error of an item or stream,
// those of closing the nodes, and the context's if the run was cancelled.
func (r *Run) Wait() error {
	<-r.done
	return r.err
}

// Stats returns the figures so far.
func (r *Run) Stats() Stats {
	r.engine.mu.Lock()
	defer r.engine.mu.Unlock()
	stats := r.stats
	for _, e := range r.entries {
		if !e.step.Observer {
			stats.Nodes = append(stats.Nodes, e.stats)
		}
	}
	return stats
}
