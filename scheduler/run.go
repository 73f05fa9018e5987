package scheduler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/suggest"
	"github.com/frameloom/frameloom/stream"
)

// ErrSurplus is in the error of a run whose inputs were not fed equally often.
var ErrSurplus = errors.New("the inputs were not fed equally often")

// RunOptions say what a run is called, and which results the host gets.
type RunOptions struct {
	// Name and Meta are those of the run's stream. The default name is "run" and a number.
	Name string
	Meta any
	// Outputs are output ports of the graph, or any "node" or "node.port". The default is the graph's output ports.
	Outputs []string
	// Independent has each output arrive by itself, instead of matched with the others.
	Independent bool
	// Receive, if set, gets the results one at a time, on a goroutine that may block. Otherwise range over [Run.Results].
	Receive func(Result)
	// Limit is the most results that wait for the host before the graph does. The default is that of the edge to the graph's output, else 64.
	Limit int
}

// Run is a stream that a host program feeds through a graph's input ports.
// Runs share the graph's nodes, models and batches, and are otherwise independent.
type Run struct {
	graph *Graph
	flow  *flow
	ctx   context.Context
	// cancel also frees the context.
	cancel  context.CancelFunc
	results chan Result
	taken   chan struct{}
	done    chan struct{}
	err     error

	// Guarded by the engine's mutex:
	room     sync.Cond
	fed      []int64
	failures failures
	cutShort error
}

// NewRun starts a run of a graph that has input ports. Cancelling ctx cancels the run.
func (g *Graph) NewRun(ctx context.Context, options RunOptions) (*Run, error) {
	if g.plan.Input == nil {
		return nil, flowunit.Invalid(errors.New("the graph has no input ports, so a host cannot feed it"))
	}
	s := g.entryOf[g.plan.Input].source
	r := &Run{graph: g, done: make(chan struct{}), fed: make([]int64, len(g.plan.Input.Outputs))}
	r.room.L = &g.engine.mu
	receivers, err := r.receivers(s, options)
	if err != nil {
		return nil, flowunit.Invalid(err)
	}
	r.ctx, r.cancel = context.WithCancel(ctx)
	err = g.engine.control(func(now time.Duration) error {
		if g.closing.Err() != nil {
			return flowunit.ErrClosed
		}
		g.stats.Streams++
		st := &stream.Stream{Name: cmp.Or(options.Name, fmt.Sprint("run ", g.stats.Streams)), Meta: options.Meta}
		r.flow = s.newFlow(st, receivers, now)
		r.flow.run = r
		r.send(flowunit.AllPorts, stream.Item{Header: stream.Header{Kind: stream.Start}}, now)
		s.changed(now)
		return nil
	})
	if err != nil {
		r.cancel()
		return nil, err
	}
	context.AfterFunc(r.ctx, r.abandon)
	return r, nil
}

// send puts an item of the host's on the edges of an input port.
func (r *Run) send(port int, item stream.Item, now time.Duration) {
	f := r.flow
	item.Stream, item.Arrival = f.stream, now
	f.begin()
	f.lanes[0].send(&flowunit.Emission{Port: port, Item: item}, now)
	f.lanes[0].sent(now)
	f.progress(now)
	f.settle(now)
}

// Feed gives an input port its next value, which is the engine's from then on, unless Feed fails.
// It does not wait for results, only, until ctx ends, for room on the port's edges.
func (r *Run) Feed(ctx context.Context, input string, value any) error {
	return r.FeedAt(ctx, input, value, 0)
}

// FeedAt is Feed for a value with a time, such as a frame that is to be encoded.
func (r *Run) FeedAt(ctx context.Context, input string, value any, at time.Duration) error {
	port, err := r.port(input, value)
	if err != nil {
		return err
	}
	e, host := r.graph.engine, &r.flow.lanes[0]
	e.mu.Lock()
	defer e.unlock()
	if !host.ended && host.fullEdgeOf(port) != nil {
		defer context.AfterFunc(ctx, func() {
			e.mu.Lock()
			defer e.mu.Unlock()
			r.room.Broadcast()
		})()
		for !host.ended && host.fullEdgeOf(port) != nil {
			if err := ctx.Err(); err != nil {
				return err
			}
			if r.jammed() {
				r.flow.giveUp(e.clock.Now())
				break
			}
			r.room.Wait()
		}
	}
	if host.ended {
		return cmp.Or(r.flow.stopped, errors.New("the run's inputs have been closed"))
	}
	header := stream.Header{Lineage: stream.Lineage{Index: r.fed[port]}, Stamp: stream.Stamp{Frame: r.fed[port], Time: at}}
	r.fed[port]++
	r.send(port, stream.Item{Header: header, Buffer: stream.NewBuffer(value)}, e.clock.Now())
	return nil
}

// jammed reports whether the run is at rest with no room at any input.
func (r *Run) jammed() bool {
	for port := range r.fed {
		if r.flow.active > 0 || r.flow.lanes[0].fullEdgeOf(port) == nil {
			return false
		}
	}
	return !r.flow.awaitsAbroad()
}

func (r *Run) port(input string, value any) (int, error) {
	ports := r.graph.plan.Input.Outputs
	i := slices.IndexFunc(ports, func(p flowunit.Port) bool { return p.Name == input })
	if i < 0 {
		var names []string
		for _, port := range ports {
			names = append(names, port.Name)
		}
		return 0, fmt.Errorf("the graph has no input %q%s", input, suggest.Hint(input, names))
	}
	switch v := reflect.ValueOf(value); {
	case value == nil || v.Kind() == reflect.Pointer && v.IsNil():
		return 0, fmt.Errorf("the input %s cannot be fed nil", input)
	case isReleased(value):
		return 0, fmt.Errorf("the value for the input %s has been released: once fed, it is the engine's", input)
	case !ports[i].Accepts(v.Type()):
		return 0, fmt.Errorf("the input %s takes %s, not %s", input, ports[i].Type, v.Type())
	}
	return i, nil
}

func isReleased(value any) bool {
	payload, ok := value.(device.Payload)
	return ok && payload.Device() == nil
}

// Close ends the run's inputs; what has been fed is still worked on. It returns at once; call Wait.
func (r *Run) Close() {
	e := r.graph.engine
	e.mu.Lock()
	defer e.unlock()
	var err error
	if slices.Min(r.fed) != slices.Max(r.fed) {
		var counts []string
		for i, port := range r.graph.plan.Input.Outputs {
			counts = append(counts, fmt.Sprintf("%s got %d", port.Name, r.fed[i]))
		}
		err = &stream.Error{Node: "input", Stream: r.flow.stream.Name, Err: fmt.Errorf("%w: %s", ErrSurplus, strings.Join(counts, ", "))}
	}
	r.end(err, e.clock.Now())
}

// end sends the end of the run's stream, unless that has been sent.
func (r *Run) end(why error, now time.Duration) {
	if !r.flow.lanes[0].ended {
		if why == flowunit.ErrClosed { //nolint:errorlint // not a failure that it is a part of
			r.cutShort = why
		}
		r.send(flowunit.AllPorts, stream.Item{Header: stream.Header{Kind: stream.End, Stamp: stream.Stamp{Frame: slices.Min(r.fed)}, Err: why}}, now)
		r.room.Broadcast()
	}
}

// Cancel discards the run's queued work, and leaves other runs alone. It returns at once; call Wait.
func (r *Run) Cancel() {
	r.cancel()
	r.abandon()
}

func (r *Run) abandon() {
	e, f := r.graph.engine, r.flow
	e.mu.Lock()
	defer e.unlock()
	if f.source.flows[f] {
		f.cancelled = r.ctx.Err()
		f.stop(f.cancelled, e.clock.Now())
	}
}

func (r *Run) finish() {
	r.err = errors.Join(cmp.Or(r.ctx.Err(), r.graph.ctx.Err(), r.cutShort), r.failures.err())
	r.cancel()
	close(r.done)
}

// Wait waits until the run has ended and the host has had its results. Its error holds the first of an item
// or of the stream, the context's if it was cancelled, and [flowunit.ErrClosed] if the graph was closed before it.
func (r *Run) Wait() error {
	<-r.done
	return r.err
}
