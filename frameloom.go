// Package frameloom runs graphs of flowunits inside a Go program.
//
// Load or build a graph with package graphs, check it, say what to [Observe],
// and [Run] it. Import the drivers package for the built-in units:
//
//	import _ "github.com/frameloom/frameloom/drivers"
//
// A program that runs several graphs, or wants their metrics or a graceful
// close, keeps one [Engine] and starts each plan on it. A started graph with
// input ports takes any number of runs: see [scheduler.Graph.NewRun].
package frameloom

import (
	"context"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/scheduler"
	"github.com/frameloom/frameloom/stream"
)

type (
	// Engine is the workers, devices, loaded models and metrics that graphs share.
	Engine = scheduler.Engine
	// Options configure an engine.
	Options = scheduler.Options
	// RunOptions say which results a host gets of a run that it feeds.
	RunOptions = scheduler.RunOptions
	// Result is what such a run's outputs gave for one item.
	Result = scheduler.Result
)

// NewEngine starts an engine. Close it when done.
func NewEngine(options Options) *Engine { return scheduler.NewEngine(options) }

// Run runs a plan to its end on an engine of its own, logging the errors of
// items and streams, and returns what [scheduler.Graph.Wait] does.
func Run(ctx context.Context, plan *graphs.Plan) error {
	engine := NewEngine(Options{})
	defer engine.Close()
	graph, err := engine.Start(ctx, plan, nil)
	if err != nil {
		return err
	}
	return graph.Wait()
}

// Observer is told what leaves an output, in order within each stream. Its
// functions may be nil. They are called one at a time, on a worker, so they should be quick.
type Observer[T any] struct {
	// Item gets each value, which is read-only and valid for the call.
	Item func(item flowunit.Item, value T)
	// End is called last for each stream, with nil if that ran to its end.
	// Once the graph is cancelled, it is not called.
	End func(source *stream.Stream, err error)
}

// Observe attaches an observer to the output "node" or "node.port" of a plan that has not started.
func Observe[T any](plan *graphs.Plan, output string, observer Observer[T]) error {
	port, err := plan.Output(output)
	if err != nil {
		return err
	}
	return ObservePort(plan, port, observer)
}

// ObservePort is Observe for a port that was found among the plan's steps.
func ObservePort[T any](plan *graphs.Plan, port graphs.Output, observer Observer[T]) error {
	sink, err := flowunit.Adopt(flowunit.Spec{Name: "observer", Kind: flowunit.Stream, PerSource: true}, &observing[T]{observer: observer})
	if err != nil {
		return err
	}
	return plan.Observe(sink, port)
}

type observing[T any] struct {
	In       flowunit.In[T]
	observer Observer[T]
}

func (o *observing[T]) Start(*stream.Stream) (flowunit.Processor, error) { return o, nil }

func (o *observing[T]) Process(item flowunit.Item) error {
	if o.observer.Item != nil {
		o.observer.Item(item, o.In.Get(item))
	}
	return nil
}

func (o *observing[T]) End(item flowunit.Item) error {
	if o.observer.End != nil {
		o.observer.End(item.Source(), item.Err())
	}
	return nil
}
