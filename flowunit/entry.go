package flowunit

import (
	"errors"
	"time"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/stream"
)

// Entry is an entry point of an open unit, and the thing that the scheduler schedules.
// It calls the unit, holds it to its count rule and confines its failures.
type Entry struct {
	*Point
	// StreamDepth is that of the streams which the unit has state for, and which its failures end.
	StreamDepth int

	depth int // of the streams whose items the unit sees; all else passes by
	// targets is the devices of each input, which share the streams; none leaves a payload where it is.
	targets   [][]device.Device
	copied    func(from, to device.Device, bytes int)
	stateless bool
	expands   bool
	collapses bool
	processor Processor
	batcher   BatchProcessor
}

// Work is one source stream's share of a call.
type Work struct {
	Tuples []stream.Tuple
	// State belongs to the source stream at this entry point. A stateless kind leaves it alone.
	State *State
	// Cut is the latest stream that this entry point has ended early; what is left of it is discarded.
	Cut *stream.Stream
	// Cancelled, if set, ends the source stream without calling the unit.
	Cancelled error
	// Stopping is that of [Item.Stopping].
	Stopping <-chan struct{}

	// Out is what the call gives, in order.
	Out []Emission
	// Later is the calls that the unit has asked for, and Reports the errors that go no further.
	Later   []Delayed
	Reports []error

	slots []*slot
}

// Delayed is a call that is to come after a delay.
type Delayed struct {
	Delay time.Duration
	stream.Tuple
}

// AllPorts is the [Emission.Port] of what takes every output. A sink emits a
// [stream.Data] without a buffer there for each item that it has finished.
const AllPorts = -1

// Emission is an item on its way out of a port.
type Emission struct {
	Port int
	stream.Item
}

// Call is the scratch space of one call, reused for the next.
type Call struct {
	Works []*Work
	// Place picks the call's device, where several share the streams.
	Place int
	// If Now is set, Copying adds up the time spent moving inputs.
	Now     func() time.Duration
	Copying time.Duration

	items, rest []Item
	spare       []*slot
	counts      []int
}

// Entry returns the entry point, once its unit is open. Its inputs go to targets, and belong to streams of a depth.
func (p *Point) Entry(targets [][]device.Device, depth int) *Entry {
	set := p.node.Metrics
	e := &Entry{
		Point: p, StreamDepth: depth, depth: depth, targets: targets, stateless: p.Kind.Stateless(), expands: p.Kind == Expand,
		copied: func(from, to device.Device, bytes int) {
			set.CopyBytes.WithLabelValues(from.Name(), to.Name()).Add(float64(bytes))
		},
	}
	switch {
	case p.Kind == Collapse:
		e.StreamDepth, e.collapses = depth-1, true
		collapser := p.handler.(Collapser)
		e.processor = ProcessFunc(func(whole Item) error { return collapser.Collapse(whole, whole.slot.parts) })
	case e.stateless:
		e.processor, _ = p.handler.(Processor)
		e.batcher, _ = p.handler.(BatchProcessor)
	}
	if p.PerSource && p.Kind != FreeStream {
		e.StreamDepth = 0
	}
	return e
}

// Run consumes the tuples of each work and fills in what comes of them.
func (e *Entry) Run(call *Call) {
	cancelled := e.node.Context.Err()
	for _, w := range call.Works {
		if cancelled != nil {
			w.Cancelled = cancelled
		}
		for i := 0; i < len(w.Tuples); i++ {
			switch tuple := &w.Tuples[i]; {
			case w.Cut != nil && tuple.Stream.Within(w.Cut) && (w.Cancelled == nil || w.Cut.Depth == 0):
				tuple.Release()
				w.lose(tuple.Err)
			case w.Cancelled != nil:
				tuple.Release()
				w.abort(&tuple.Header, 0, stream.Merge(w.Cancelled, e.forget(call, w, &tuple.Header)))
			case !e.stateless:
				if e.runStream(call, w, tuple); len(e.Inputs) == 0 && (w.Cut != nil || len(w.Later) > 0) {
					w.Tuples = w.Tuples[:i+1] // a source that has ended, or asked for a pause, is prompted no further
				}
			case e.collapses && tuple.Stream.Depth == e.depth:
				s, used := e.gather(call, w, w.Tuples[i:])
				i += used - 1
				e.runOne(call, w, s)
			case e.batcher == nil:
				e.runOne(call, w, e.admit(call, tuple))
			default:
				w.slots = append(w.slots, e.admit(call, tuple))
			}
		}
	}
	if e.batcher != nil {
		e.runBatch(call)
	}
}

// admit wraps a tuple, and moves its inputs if the unit is to see it.
func (e *Entry) admit(call *Call, tuple *stream.Tuple) *slot {
	s := call.newSlot(e, tuple)
	if err := e.move(call, s); err != nil {
		s.header.Kind, s.header.Count, s.header.Err = stream.Failed, 1, e.blame(s, err)
	}
	switch header := &s.header; {
	case header.Kind == stream.Data:
		s.called = true
	case header.Err == nil || !e.SeesErrors:
	case e.PerSource && len(e.Outputs) == 0 && header.Kind == stream.End && header.Stream.Depth > 0:
		header.Kind, header.Count, s.called = stream.Failed, 1, true // to this sink, a sub-stream cut short is a failed item
	case header.Kind == stream.Failed:
		// An error from outside an expand has no place within it to be mended in, but a sink can still take note of it.
		s.called = header.Stream.Depth == e.depth || e.PerSource && len(e.Outputs) == 0
	}
	return s
}

func (e *Entry) move(call *Call, s *slot) error {
	port, left := -1, 0
	for _, buffer := range s.inputs {
		for ; left == 0; left = s.countOn(port) {
			port++
		}
		left--
		targets := e.targets[port]
		if targets == nil {
			continue
		}
		if target := pick(targets, call.Place); !buffer.InPlace(target) {
			if err := e.copy(call, buffer, target); err != nil {
				return err
			}
		}
	}
	return nil
}

func pick(devices []device.Device, place int) device.Device {
	if len(devices) == 1 {
		return devices[0]
	}
	return devices[place%len(devices)]
}

func (s *slot) countOn(port int) int {
	if len(s.counts) == 0 {
		return 1
	}
	return s.counts[port]
}

func (e *Entry) copy(call *Call, buffer stream.Buffer, target device.Device) error {
	if call.Now != nil {
		start := call.Now()
		defer func() { call.Copying += call.Now() - start }()
	}
	// A payload's CopyTo may be its author's code.
	return e.guard(func() error { return buffer.MoveTo(e.node.Context, target, e.copied) })
}

func (e *Entry) process(processor Processor, s *slot) {
	if err := e.guard(func() error { return processor.Process(s.item()) }); err != nil {
		s.err, s.held = err, false
	}
}

// blame gives an error the names of the node and the stream, unless it is the one that the item came with.
func (e *Entry) blame(s *slot, err error) error {
	if s.header.Err != nil && errors.Is(err, s.header.Err) {
		return s.header.Err
	}
	e.node.Metrics.NodeErrors.WithLabelValues(e.node.Name).Inc()
	return &stream.Error{Node: e.node.Name, Stream: s.header.Stream.Name, Err: err}
}

// lose reports the error, if any, of an item that goes no further.
func (w *Work) lose(err error) {
	if err != nil {
		w.Reports = append(w.Reports, err)
	}
}

// emit adds an item for the caller to change.
func (w *Work) emit(port int, header *stream.Header, buffer stream.Buffer) *Emission {
	if len(w.Out) == cap(w.Out) {
		w.Out = append(w.Out, Emission{})[:len(w.Out)]
	}
	w.Out = w.Out[:len(w.Out)+1]
	out := &w.Out[len(w.Out)-1]
	out.Port, out.Header, out.Buffer = port, *header, buffer
	return out
}

func (w *Work) pass(header *stream.Header) *Emission {
	return w.emit(AllPorts, header, stream.Buffer{})
}

// abort ends the stream of a depth that an item lies in, at this entry point.
func (w *Work) abort(at *stream.Header, depth int, err error) {
	w.Cut = at.Stream.At(depth)
	if at.Kind == stream.Start && at.Stream == w.Cut {
		w.pass(at) // a join downstream matches starts too
	}
	w.pass(&stream.Header{Kind: stream.End, Lineage: stream.Lineage{Stream: w.Cut}, Stamp: at.Stamp, Err: err})
}
