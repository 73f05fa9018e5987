package scheduler_test

import (
	"io"
	"slices"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/stream"
)

// unit is a unit of any kind, made of functions. Structs that embed it give it ports.
type unit struct {
	rig  *rig
	node *flowunit.Node
	ins  []*flowunit.In[*box]
	outs []*flowunit.Out[*box]
	// graph is the unit's node in the graph.
	graph *graphs.Node

	process step
	// start, if set, makes the steps of one stream.
	start   func(*stream.Stream) (process, end step, err error)
	open    func(*flowunit.Node) error
	streams []string
	list    func()
	plan    func(flowunit.Plan) ([]*stream.Stream, error)
	closing error
}

type step func(c call) error

// call is an item with its unit's ports.
type call struct {
	flowunit.Item
	*unit
	parts []int // in a collapse
}

func (c call) stream() string { return c.Source().Name }
func (c call) in() *box       { return c.ins[0].Get(c.Item) }

// sum adds up the inputs.
func (c call) sum() (sum int) {
	for _, part := range c.parts {
		sum += part
	}
	for i := 0; c.parts == nil && i < len(c.ins); i++ {
		sum += c.ins[i].Get(c.Item).value()
	}
	return sum
}

// all gives the values that a condition took from an input.
func (c call) all(port int) (values []int) {
	for _, b := range c.ins[port].All(c.Item) {
		values = append(values, b.value())
	}
	return values
}

// putOn gives a new box on one output.
func (c call) putOn(port, n int) error {
	c.outs[port].Put(c.Item, c.rig.box(c.Device(), n))
	return nil
}

// put gives a new box on every output.
func (c call) put(n int) error {
	for _, out := range c.outs {
		out.Put(c.Item, c.rig.box(c.Device(), n))
	}
	return nil
}

func relay(c call) error { return c.put(c.sum()) }

func collect(c call) error {
	c.rig.record(c.node.Name+"/"+c.stream(), c.sum())
	return nil
}

// when takes another step for some values.
func when(then, otherwise step, values ...int) step {
	return func(c call) error {
		if slices.Contains(values, c.sum()) {
			return then(c)
		}
		return otherwise(c)
	}
}

func skip(c call) error  { c.Skip(); return nil }
func fail(call) error    { return errBad }
func explode(call) error { panic("boom") }

// gated waits for a gate to open, or the run to be cancelled.
func gated(gate <-chan struct{}, then step) step {
	return func(c call) error {
		select {
		case <-gate:
		case <-c.node.Context.Done():
		}
		return then(c)
	}
}

// holding finishes each item with then, depth items later.
func holding(depth int, then step) func(*stream.Stream) (step, step, error) {
	return func(*stream.Stream) (step, step, error) {
		var held []call
		drain := func(keep int) {
			for ; len(held) > keep; held = held[1:] {
				if err := then(held[0]); err != nil {
					held[0].Fail(err)
				}
				held[0].Finish()
			}
		}
		return func(c call) error {
			c.Hold()
			held = append(held, c)
			drain(depth)
			return nil
		}, func(call) error { drain(0); return nil }, nil
	}
}

func (u *unit) Open(node *flowunit.Node) error {
	u.node = node
	u.rig.live.Add(1)
	if u.open != nil {
		return u.open(node)
	}
	return nil
}

func (u *unit) Close() error {
	u.rig.live.Add(-1)
	return u.closing
}

func (u *unit) List() (streams []*stream.Stream, _ error) {
	if u.list != nil {
		u.list()
	}
	for _, name := range u.streams {
		streams = append(streams, &stream.Stream{Name: name})
	}
	return streams, nil
}

func (u *unit) Plan(plan flowunit.Plan) ([]*stream.Stream, error) {
	if u.plan != nil {
		return u.plan(plan)
	}
	return nil, nil
}

func (u *unit) Process(item flowunit.Item) error { return u.process(call{Item: item, unit: u}) }

// Collapse calls process with the parts' values in the call.
func (u *unit) Collapse(whole flowunit.Item, parts []flowunit.Item) error {
	values := []int{}
	for _, part := range parts {
		values = append(values, call{Item: part, unit: u}.sum())
	}
	return u.process(call{whole, u, values})
}

func (u *unit) Start(s *stream.Stream) (flowunit.Processor, error) {
	state := &state{unit: u, process: u.process}
	if u.start != nil {
		var err error
		if state.process, state.end, err = u.start(s); err != nil {
			return nil, err
		}
	}
	u.rig.live.Add(1)
	return state, nil
}

type state struct {
	unit         *unit
	process, end step
}

func (s *state) Process(item flowunit.Item) error { return s.process(call{Item: item, unit: s.unit}) }

func (s *state) End(item flowunit.Item) error {
	r := s.unit.rig
	r.mu.Lock()
	r.ends[s.unit.node.Name+"/"+item.Source().Name] = item.Err()
	r.mu.Unlock()
	if s.end != nil {
		return s.end(call{Item: item, unit: s.unit})
	}
	return nil
}

func (s *state) Close() error {
	s.unit.rig.live.Add(-1)
	return nil
}

type (
	in  = flowunit.In[*box]
	out = flowunit.Out[*box]
)

func (r *rig) add(name string, spec flowunit.Spec, value any, u *unit, process step) *unit {
	u.rig, u.process, u.graph = r, process, r.AddValue(name, spec, value)
	return u
}

// source gives 0, 1, 2 and so on, on each stream, and records what it gave.
func (r *rig) source(name string, length int, streams ...string) *unit {
	u := &struct {
		unit
		Out out
	}{}
	u.outs, u.streams = []*out{&u.Out}, streams
	spec := flowunit.Spec{Kind: flowunit.Source, Tuning: flowunit.Tuning{Streams: len(streams)}}
	return r.add(name, spec, u, &u.unit, counter(length))
}

func counter(length int) step {
	return func(c call) error {
		n := int(c.Stamp().Frame)
		if n == length {
			return io.EOF
		}
		c.rig.record(c.node.Name+"/"+c.stream(), n)
		return c.put(n)
	}
}

func (r *rig) pipe(name string, spec flowunit.Spec, process step) *unit {
	u := &struct {
		unit
		In  in
		Out out
	}{}
	u.ins, u.outs = []*in{&u.In}, []*out{&u.Out}
	return r.add(name, spec, u, &u.unit, process)
}

func (r *rig) fork(name string, spec flowunit.Spec, process step) *unit {
	u := &struct {
		unit
		In         in
		Out, Other out
	}{}
	u.ins, u.outs = []*in{&u.In}, []*out{&u.Out, &u.Other}
	return r.add(name, spec, u, &u.unit, process)
}

func (r *rig) join(name string, spec flowunit.Spec, process step) *unit {
	u := &struct {
		unit
		In, B in
		Out   out
	}{}
	u.ins, u.outs = []*in{&u.In, &u.B}, []*out{&u.Out}
	return r.add(name, spec, u, &u.unit, process)
}

func (r *rig) sink(name string, spec flowunit.Spec, process step) *unit {
	u := &struct {
		unit
		In in
	}{}
	u.ins = []*in{&u.In}
	return r.add(name, spec, u, &u.unit, process)
}

// batcher is a map that gets whole batches.
type batcher struct {
	unit
	In  in
	Out out

	before func([]flowunit.Item)
	key    func(call) any
}

func (r *rig) batcher(name string, spec flowunit.Spec, process step) *batcher {
	b := &batcher{}
	b.ins, b.outs = []*in{&b.In}, []*out{&b.Out}
	b.before = func(items []flowunit.Item) { r.record(name+" sizes", len(items)) }
	r.add(name, spec, b, &b.unit, process)
	return b
}

func (b *batcher) BatchKey(item flowunit.Item) any {
	if b.key == nil {
		return nil
	}
	return b.key(call{Item: item, unit: &b.unit})
}

func (b *batcher) ProcessBatch(items []flowunit.Item) error {
	b.before(items)
	for _, item := range items {
		if err := b.Process(item); err != nil {
			item.Fail(err)
		}
	}
	return nil
}
