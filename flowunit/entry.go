package flowunit

import (
	"errors"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/stream"
)

// Entry is a way into an open unit, and the thing that the scheduler schedules.
// It calls the unit, holds it to its count rule and confines its failures.
type Entry struct {
	*Instance
	// targets is the device of each input; nil leaves a payload where it is.
	targets []device.Device
	copied  func(from, to device.Device, bytes int)
	errors  prometheus.Counter
}

// Work is one source stream's share of a call.
type Work struct {
	Tuples []stream.Tuple
	// State belongs to the stream at this entry point. A map leaves it alone.
	State *State
	// Ended says that this entry point has ended the stream; input is then discarded.
	Ended bool
	// Out is what the call gives, in order.
	Out []Emission

	slots []*slot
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

	items, rest []Item
}

// Entry returns the entry point of an open instance whose inputs go to targets.
func (in *Instance) Entry(targets []device.Device) *Entry {
	set := in.node.Metrics
	return &Entry{
		Instance: in, targets: targets, errors: set.NodeErrors.WithLabelValues(in.node.Name),
		copied: func(from, to device.Device, bytes int) {
			set.CopyBytes.WithLabelValues(from.Name(), to.Name()).Add(float64(bytes))
		},
	}
}

// Run consumes the tuples of each work and fills its Out.
func (e *Entry) Run(call *Call) {
	if e.Kind == Map {
		e.runMap(call)
		return
	}
	for _, w := range call.Works {
		for i := range w.Tuples {
			e.runStream(w, &w.Tuples[i])
		}
	}
}

// admit wraps a tuple, and moves its inputs if the unit is to see it.
func (e *Entry) admit(tuple *stream.Tuple) *slot {
	s := newSlot(tuple)
	for i, buffer := range s.inputs {
		if e.targets[i] == nil {
			continue
		}
		// A payload's CopyTo may be its author's code.
		if err := e.guard(func() error { return buffer.MoveTo(e.node.Context, e.targets[i], e.copied) }); err != nil {
			s.header.Kind, s.header.Err = stream.Failed, e.blame(s, err)
			break
		}
	}
	s.called = s.header.Kind == stream.Data || s.header.Kind == stream.Failed && e.SeesErrors
	return s
}

// blame gives an error the names of the node and the stream, unless it is the one that the item came with.
func (e *Entry) blame(s *slot, err error) error {
	if s.header.Err != nil && errors.Is(err, s.header.Err) {
		return s.header.Err
	}
	e.errors.Inc()
	return &stream.Error{Node: e.node.Name, Stream: s.header.Root().Name, Err: err}
}

func isFatal(err error) bool {
	_, fatal := errors.AsType[fatalError](err)
	return fatal
}

// emitOne gives the one result, gap or error that a map or stream unit owes
// for an item. It returns the error, if any, that ends the stream instead.
func (e *Entry) emitOne(w *Work, s *slot) error {
	header := s.header
	if s.called && s.err == nil && !s.skipped {
		s.err = e.checkCount(s)
	}
	switch {
	case !s.called:
	case isFatal(s.err):
		return e.blame(s, s.err)
	case s.err != nil:
		header.Kind, header.Err = stream.Failed, e.blame(s, s.err)
	case s.skipped:
		header.Kind, header.Count, header.Err = stream.Gap, 1, nil
	default:
		header.Kind, header.Err = stream.Data, nil
		if len(e.Outputs) == 0 {
			break
		}
		for _, r := range s.results {
			header.Stamp = r.stamp
			w.Out = append(w.Out, Emission{r.port, stream.Item{Header: header, Buffer: r.buffer}})
		}
		s.results = s.results[:0]
		return nil
	}
	w.pass(header)
	return nil
}

func (e *Entry) checkCount(s *slot) error {
	for port := range e.Outputs {
		count := 0
		for _, r := range s.results {
			if r.port == port {
				count++
			}
		}
		if count != 1 {
			return Fatal(fmt.Errorf("a %s unit owes one result or one skip an item, but gave %d results on %q", e.Kind, count, e.Outputs[port].Name))
		}
	}
	return nil
}

func (w *Work) pass(header stream.Header) {
	w.Out = append(w.Out, Emission{AllPorts, stream.Item{Header: header}})
}

// abort ends the source stream at this entry point.
func (w *Work) abort(at stream.Header, err error) {
	if at.Kind == stream.Start {
		w.pass(at) // a join downstream matches starts too
	}
	w.pass(stream.Header{Kind: stream.End, Lineage: stream.Lineage{Stream: at.Root()}, Stamp: at.Stamp, Err: err})
	w.Ended = true
}
