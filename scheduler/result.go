package scheduler

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/stream"
)

// Result is what a run's outputs gave for one item. An item that any of them skipped gives none.
type Result struct {
	// Values has each output's value under the name that it was asked for by. They are
	// on the host and read-only, and a frame or a tensor is valid only until the next result.
	Values map[string]any
	// Err, if set, stands in the place of the values.
	Err error
	stream.Lineage
	stream.Stamp

	item flowunit.Item
	from *receiver
}

// Keep holds one of the values for longer, until it is released.
func (r Result) Keep(output string) flowunit.Kept[any] {
	return r.from.In[slices.Index(r.from.names, output)].Keep(r.item)
}

// receiver is the sink that hands outputs to a run's host.
type receiver struct {
	In flowunit.Ins[any]

	names   []string
	receive func(Result)
}

func (r *receiver) Start(*stream.Stream) (flowunit.Processor, error) { return r, nil }

func (r *receiver) Process(item flowunit.Item) error {
	result := Result{Err: item.Err(), Lineage: item.Lineage(), Stamp: item.Stamp(), item: item, from: r}
	if result.Err == nil {
		result.Values = make(map[string]any, len(r.names))
		for i, name := range r.names {
			result.Values[name] = r.In[i].Get(item)
		}
	}
	r.receive(result)
	return result.Err
}

var receiverSpec = flowunit.Spec{Name: "host", Kind: flowunit.Stream, SeesErrors: true, PerSource: true, Tuning: flowunit.Tuning{Waits: true}}

// receivers makes the entry points that lead the chosen outputs to the host.
func (r *Run) receivers(s *source, options RunOptions) (entries []*entry, err error) {
	g, names, receive := r.graph, options.Outputs, options.Receive
	if names == nil {
		names = g.plan.OutputNames()
	}
	if receive == nil {
		r.results, r.taken, receive = make(chan Result), make(chan struct{}), r.handOver
	}
	together := max(1, len(names))
	if options.Independent {
		together = 1
	}
	var shared *node // so that they are called one at a time
	for names := range slices.Chunk(names, together) {
		step, err := g.watcher(&receiver{names: names, receive: receive}, max(0, options.Limit))
		if err != nil {
			return nil, err
		}
		n := g.newNode([]*graphs.Step{step})
		host, _ := g.engine.devices.find(string(device.CPU), true) // it is always there
		if err := g.settle(n, step, host); err != nil {
			return nil, err
		}
		if err := n.Open(n.setting); err != nil {
			return nil, err
		}
		shared = cmp.Or(shared, n)
		e, err := g.newEntry(step, shared, s)
		if err != nil {
			return nil, err
		}
		e.index, entries = len(s.entries)+len(entries), append(entries, e)
	}
	return entries, nil
}

func (g *Graph) watcher(sink *receiver, limit int) (*graphs.Step, error) {
	outputs := make([]graphs.Output, len(sink.names))
	for i, name := range sink.names {
		var err error
		if outputs[i], err = g.plan.Output(name); err != nil {
			return nil, err
		}
		if from := outputs[i].From.Source; from != g.plan.Input {
			return nil, fmt.Errorf("the output %s has the streams of %s, not those of runs; observe it instead", name, from.Name)
		}
	}
	instance, err := flowunit.Adopt(receiverSpec, sink)
	if err != nil {
		return nil, err
	}
	step, err := graphs.Watcher(instance, outputs...)
	if err != nil {
		return nil, fmt.Errorf("the outputs can only arrive independently: %w", err)
	}
	for i, name := range sink.names {
		link := &step.Links[i]
		exit, _ := g.plan.Exit(name)
		if link.Limit = cmp.Or(limit, exit.Limit, 64); exit.Overflow == "drop_oldest" {
			link.Drops, link.Group = graphs.DropsAll, -1 // no edge of the graph's has that
		}
	}
	return step, nil
}

func (r *Run) handOver(result Result) {
	select {
	case r.results <- result:
		<-r.taken
	case <-r.ctx.Done():
	case <-r.graph.ctx.Done():
	}
}

// Results gives the results of a run that has no [RunOptions.Receive], in order, until it
// has ended. A loop that is left early can be begun again; until then, the run waits.
func (r *Run) Results() iter.Seq[Result] {
	return func(yield func(Result) bool) {
		for more := true; more; {
			select {
			case result := <-r.results:
				func() {
					defer func() { r.taken <- struct{}{} }()
					more = yield(result)
				}()
			case <-r.done:
				return
			}
		}
	}
}
