package scheduler

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/suggest"
	"github.com/frameloom/frameloom/scheduler/event"
	"github.com/frameloom/frameloom/stream"
)

// Graph is a plan that has been started. It ends when its sources have, or, if it has input ports or an endless source, when it is closed.
type Graph struct {
	engine  *Engine
	plan    *graphs.Plan
	nodes   []*node
	entries []*entry
	entryOf map[*graphs.Step]*entry
	sources []*source
	places  int  // the most devices that share a node's streams
	crossed bool // an edge leads from one source to another
	onError func(*stream.Error)

	ctx, closing  context.Context
	cancel, close context.CancelFunc
	notify        chan struct{} // there is something to deliver, or the graph is idle
	done          chan struct{}
	err           error

	// Guarded by the engine's mutex:
	stats                    Stats
	errors, warnings         []*stream.Error
	cameras                  []*stream.Stream // those that it had when it was closed
	watchdog                 *event.Timer
	active                   int // flows that are not at rest
	launched, stopping, idle bool
}

// Stats is how far a graph has come.
type Stats struct {
	// Streams is the number listed or added. Of those, Skipped had all their results
	// from an earlier time, and Finished have ended, well or not.
	Streams, Skipped, Finished int
	Errors                     int
	Nodes                      []NodeStats
}

// NodeStats is the work that a node has done.
type NodeStats struct {
	Name, Device string
	Items        int64
	// Busy is the time of its calls together. If it Waits, most of that is not the CPU's.
	Busy  time.Duration
	Waits bool
	// Queued is the buffers on its edges now, over all streams.
	Queued int
}

// Start opens a plan's nodes and starts its sources. If it fails, every node is
// closed and nothing has been written. Cancelling ctx cancels the graph.
//
// onError gets each error of an item or a stream once, from one goroutine. If it is nil, they are logged.
// While 10,000 wait for it, further ones are only counted.
func (e *Engine) Start(ctx context.Context, plan *graphs.Plan, onError func(*stream.Error)) (*Graph, error) {
	g := &Graph{
		engine: e, plan: plan, entryOf: map[*graphs.Step]*entry{}, onError: onError,
		notify: make(chan struct{}, 1), done: make(chan struct{}), watchdog: e.loop.NewTimer(),
	}
	if onError == nil {
		g.onError = func(err *stream.Error) { e.log.Error(err.Err.Error(), "source", err.Stream, "node", err.Node) }
	}
	g.ctx, g.cancel = context.WithCancel(ctx)
	g.closing, g.close = context.WithCancel(g.ctx)
	e.mu.Lock()
	closed := e.closed
	if !closed {
		e.graphs[g] = true // which keeps the workers until it has left
	}
	e.mu.Unlock()
	if closed {
		g.cancel()
		return nil, errors.New("the engine is closed")
	}
	if err := g.open(); err != nil {
		g.close()
		return nil, errors.Join(err, g.leave())
	}
	e.running.Go(g.supervise)
	return g, e.control(func(now time.Duration) error {
		g.launched = true
		g.active++ // no source is taken for stuck before the others have begun
		for _, s := range g.sources {
			s.admit(now)
		}
		g.active--
		return nil
	})
}

// supervise does all that must happen outside the mutex and the workers: it
// delivers errors, and closes the nodes at the end.
func (g *Graph) supervise() {
	e := g.engine
	// Not here, where a slow onError would hold it up.
	defer context.AfterFunc(g.closing, func() { e.loop.Post(task(g.stopSources)) })()
	var failed failures
	for idle := false; !idle; {
		<-g.notify
		e.mu.Lock()
		errs, warnings := g.errors, g.warnings
		g.errors, g.warnings, idle = nil, nil, g.idle
		e.mu.Unlock()
		for _, warning := range warnings {
			e.log.Warn(fmt.Sprintf("no progress for %s: %v", Patience, warning))
		}
		for _, err := range errs {
			g.onError(err)
			failed.add(err)
		}
	}
	failed.more = max(0, g.Stats().Errors-1)
	g.err = errors.Join(g.ctx.Err(), failed.err(), g.leave())
	close(g.done)
}

// failures keeps the first of some errors, and counts the rest.
type failures struct {
	first error
	more  int
}

func (f *failures) add(err *stream.Error) {
	if f.first == nil {
		f.first = err
	} else {
		f.more++
	}
}

func (f *failures) err() error {
	if f.more > 0 {
		return fmt.Errorf("%w, and %d more errors", f.first, f.more)
	}
	return f.first
}

func (g *Graph) stopSources(now time.Duration) {
	if g.stopping = true; g.idle {
		return
	}
	g.active++ // no flow is taken for stuck while they are being stopped
	g.cameras = g.liveStreams()
	for _, s := range g.sources {
		for name := range s.restarts {
			s.cancelRestart(name)
		}
		for f := range s.flows {
			f.stop(flowunit.ErrClosed, now)
		}
	}
	for _, s := range g.sources {
		s.changed(now)
	}
	g.active--
}

// leave closes the nodes, last first, and takes the graph from its engine.
func (g *Graph) leave() error {
	var errs []error
	for _, n := range slices.Backward(g.nodes) {
		if err := n.hook(func() error { n.closed = true; return n.Close() }); err != nil {
			errs = append(errs, &NodeError{n.name, err})
		}
	}
	g.cancel()
	e := g.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	g.watchdog.Stop()
	delete(e.graphs, g)
	e.forgetCameras(g.cameras)
	e.wakeAll()
	return errors.Join(errs...)
}

// mostUntold bounds the errors that wait for onError.
const mostUntold = 10_000

func (g *Graph) report(err *stream.Error) {
	if g.stats.Errors++; len(g.errors) < mostUntold {
		g.errors = append(g.errors, err)
		g.signal()
	}
}

func (g *Graph) finishIfIdle() {
	if !slices.ContainsFunc(g.sources, func(s *source) bool { return !s.exhausted() }) {
		g.idle = true
		g.signal()
	}
}

func (g *Graph) signal() {
	select {
	case g.notify <- struct{}{}:
	default:
	}
}

func (g *Graph) node(name string) (*node, error) {
	var names []string
	for _, n := range g.nodes {
		if names = append(names, n.name); n.name == name {
			return n, nil
		}
	}
	return nil, fmt.Errorf("there is no node %q%s", name, suggest.Hint(name, names))
}

// Reset waits until a node is between calls, and has its unit's reset hook called.
func (g *Graph) Reset(node string) error {
	n, err := g.node(node)
	if err != nil {
		return err
	}
	if err := n.hook(n.Reset); err != nil {
		return &NodeError{node, err}
	}
	return nil
}

// Close stops the sources and lets queued work finish. Streams that it cuts
// short end with [flowunit.ErrClosed]. It returns at once; call Wait.
func (g *Graph) Close() { g.close() }

// Cancel discards queued work; calls in flight finish. It returns at once; call Wait.
func (g *Graph) Cancel() { g.cancel() }

// Done is closed once the graph has ended and released everything.
func (g *Graph) Done() <-chan struct{} { return g.done }

// Wait waits for Done. Its error holds the first error of an item or stream,
// those of closing the nodes, and the context's if the graph was cancelled.
func (g *Graph) Wait() error {
	<-g.done
	return g.err
}

// Stats returns the figures so far.
func (g *Graph) Stats() Stats {
	g.engine.mu.Lock()
	defer g.engine.mu.Unlock()
	stats := g.stats
	for _, e := range g.entries {
		if e.step.Role == graphs.Written {
			node := e.stats
			node.Waits = e.crew == nil
			for _, ed := range e.in {
				node.Queued += ed.length()
			}
			stats.Nodes = append(stats.Nodes, node)
		}
	}
	return stats
}
