package scheduler_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/scheduler"
	"github.com/frameloom/frameloom/stream"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	errBad = errors.New("bad")

	mapKind    = flowunit.Spec{Kind: flowunit.Map}
	streamKind = flowunit.Spec{Kind: flowunit.Stream}
	freeKind   = flowunit.Spec{Kind: flowunit.FreeStream}
	// waiting is for a unit that a test blocks.
	waiting = flowunit.Spec{Kind: flowunit.Stream, Concurrent: true, Tuning: flowunit.Tuning{Waits: true}}
)

// endless is the length of a stream that never ends.
const endless = -1

// rig builds and runs a graph of test units, and accounts for every payload.
type rig struct {
	graphs.Graph
	t       testing.TB
	options scheduler.Options
	engine  *scheduler.Engine
	live    atomic.Int64 // payloads, open nodes and stream states

	mu     sync.Mutex
	got    map[string][]int // by "sink/stream"
	ends   map[string]error
	log    []string
	errors []*stream.Error
}

// inRig runs a test in a bubble, where synctest.Wait waits until the graph can
// do no more and a deadlock fails at once. Afterwards nothing may be left.
func inRig(t *testing.T, workers int, test func(r *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, got: map[string][]int{}, ends: map[string]error{}}
		r.options = scheduler.Options{Workers: workers, Log: slog.New(slog.DiscardHandler)}
		defer func() {
			if r.engine == nil {
				return
			}
			r.engine.Close()
			if live, bytes := r.live.Load(), r.metric("device_memory_bytes"); live != 0 || bytes != 0 {
				t.Errorf("%d things and %v bytes were not released", live, bytes)
			}
		}()
		test(r)
	})
}

// plan checks the graph so far, and starts a new one.
func (r *rig) plan(chains ...string) *graphs.Plan {
	r.t.Helper()
	r.Connect(chains...)
	plan, err := r.Check(nil)
	if err != nil {
		r.t.Fatal(err)
	}
	r.Graph = graphs.Graph{}
	return plan
}

func (r *rig) tryStart(plan *graphs.Plan) (*scheduler.Graph, error) {
	if r.engine == nil {
		r.engine = scheduler.NewEngine(r.options)
	}
	return r.engine.Start(context.Background(), plan, func(err *stream.Error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.errors = append(r.errors, err)
	})
}

func (r *rig) start(chains ...string) *scheduler.Graph {
	r.t.Helper()
	run, err := r.tryStart(r.plan(chains...))
	if err != nil {
		r.t.Fatal(err)
	}
	return run
}

func (r *rig) finish(run *scheduler.Graph) {
	r.t.Helper()
	if err := run.Wait(); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) run(chains ...string) {
	r.t.Helper()
	r.finish(r.start(chains...))
}

func (r *rig) note(event string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.log = append(r.log, event)
}

func (r *rig) record(key string, n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.got[key] = append(r.got[key], n)
}

func (r *rig) want(key string, want ...int) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if got := r.got[key]; !slices.Equal(got, want) {
		r.t.Errorf("%s got %v, want %v", key, got, want)
	}
}

func (r *rig) wantLog(want string) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if got := strings.Join(r.log, ", "); got != want {
		r.t.Errorf("got %q, want %q", got, want)
	}
}

func (r *rig) wantError(err error, parts ...string) {
	r.t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			r.t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func equal[T comparable](r *rig, what string, got, want T) {
	r.t.Helper()
	if got != want {
		r.t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// metric sums a metric over its labels; a histogram gives its number of samples.
func (r *rig) metric(name string) (sum float64) {
	families, err := r.engine.Metrics().Gather()
	if err != nil {
		r.t.Fatal(err)
	}
	for _, family := range families {
		if family.GetName() != "frameloom_"+name {
			continue
		}
		for _, m := range family.GetMetric() {
			sum += m.GetGauge().GetValue() + m.GetCounter().GetValue() + float64(m.GetHistogram().GetSampleCount())
		}
	}
	return sum
}

func upTo(n int) []int {
	list := make([]int, n)
	for i := range list {
		list[i] = i
	}
	return list
}

// box is a number with pooled memory. It notices a use after release, and a second release.
type box struct {
	device.Memory
	n    int
	live *atomic.Int64
}

func (r *rig) box(on device.Device, n int) *box {
	block, err := on.Alloc(8)
	if err != nil {
		panic(err)
	}
	r.live.Add(1)
	return &box{block, n, &r.live}
}

func (b *box) value() int {
	if b.Memory.Device == nil {
		panic("the box has been released")
	}
	return b.n
}

func (b *box) Device() device.Device { return b.Memory.Device }
func (b *box) Size() int             { return b.Memory.Size }
func (b *box) ReadOnly() bool        { return b.Borrowed }

func (b *box) Release() {
	b.value()
	b.live.Add(-1)
	b.Memory.Release()
}

func (b *box) CopyTo(dst device.Device) (device.Payload, device.Event, error) {
	block, event, err := b.Memory.CopyTo(dst)
	if err != nil {
		return nil, nil, err
	}
	b.live.Add(1)
	return &box{block, b.value(), b.live}, event, nil
}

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
}

func (c call) stream() string { return c.Source().Name }
func (c call) in() *box       { return c.ins[0].Get(c.Item) }

// sum adds up the inputs.
func (c call) sum() (sum int) {
	for _, in := range c.ins {
		sum += in.Get(c.Item).value()
	}
	return sum
}

// put gives a new box on every output.
func (c call) put(n int) error {
	for _, out := range c.outs {
		out.Put(c.Item, c.rig.box(c.node.Device, n))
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

func (u *unit) Process(item flowunit.Item) error { return u.process(call{item, u}) }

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

func (s *state) Process(item flowunit.Item) error { return s.process(call{item, s.unit}) }

func (s *state) End(item flowunit.Item) error {
	r := s.unit.rig
	r.mu.Lock()
	r.ends[s.unit.node.Name+"/"+item.Source().Name] = item.Err()
	r.mu.Unlock()
	if s.end != nil {
		return s.end(call{item, s.unit})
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
	return r.add(name, spec, u, &u.unit, func(c call) error {
		n := int(c.Stamp().Frame)
		if n == length {
			return io.EOF
		}
		r.record(name+"/"+c.stream(), n)
		return c.put(n)
	})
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

func (r *rig) fork(name string, spec flowunit.Spec, process step) {
	u := &struct {
		unit
		In         in
		Out, Other out
	}{}
	u.ins, u.outs = []*in{&u.In}, []*out{&u.Out, &u.Other}
	r.add(name, spec, u, &u.unit, process)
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
	return b.key(call{item, &b.unit})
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
