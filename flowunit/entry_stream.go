package flowunit

import (
	"errors"
	"fmt"
	"io"

	"github.com/frameloom/frameloom/stream"
)

// State is what an entry point of a source or stream unit keeps for one stream. The zero value is ready.
type State struct {
	processor Processor
	// held is the items that are not finished, and all that came after the first of them.
	held stream.Queue[*slot]
	// next is the index of the next result on each output of a source or free stream unit.
	next []int64
}

func (e *Entry) runStream(w *Work, tuple *stream.Tuple) {
	if w.Ended {
		tuple.Release()
		return
	}
	at := tuple.Header
	err := e.node.Context.Err()
	switch {
	case err != nil:
		tuple.Release()
	case at.Kind == stream.Start:
		err = e.start(w, newSlot(tuple))
	case at.Kind == stream.End:
		err = e.end(w, newSlot(tuple))
	default:
		err = e.step(w, e.admit(tuple))
	}
	if err != nil {
		w.abort(at, stream.Merge(err, e.forget(w.State, at)))
	}
}

func (e *Entry) start(w *Work, s *slot) error {
	defer s.free()
	err := e.guard(func() error {
		processor, err := e.Unit.(Starter).Start(s.header.Stream)
		if err == nil {
			w.State.processor = processor
		}
		return err
	})
	if err != nil {
		return e.blameUnlessStopped(s, err)
	}
	w.State.next = make([]int64, len(e.Outputs))
	w.pass(s.header)
	return nil
}

// blameUnlessStopped does not count it as a failure when a source gives up because the run stops.
func (e *Entry) blameUnlessStopped(s *slot, err error) error {
	if e.gaveUp(err) {
		return ErrClosed
	}
	return e.blame(s, err)
}

func (e *Entry) gaveUp(err error) bool {
	stopped := e.node.Closing.Err()
	return e.Kind == Source && stopped != nil && errors.Is(err, stopped)
}

// ErrClosed is the [Item.Err] at the end of a stream that was cut short because its run was closed.
var ErrClosed = errors.New("the run was closed")

func (e *Entry) step(w *Work, s *slot) error {
	if s.called {
		e.process(w.State.processor, s)
	}
	if e.Kind != Stream {
		defer s.free()
		return e.emitMany(w, s)
	}
	if isFatal(s.err) { // it must not wait its turn behind held items, while the unit is called on
		defer s.free()
		return stream.Merge(e.emitFinished(w), e.blame(s, s.err))
	}
	w.State.held.Push(s)
	return e.emitFinished(w)
}

func (e *Entry) emitFinished(w *Work) error {
	for held := &w.State.held; held.Len() > 0 && !(*held.At(0)).held; {
		s := held.Pop()
		err := e.emitOne(w, s)
		s.free()
		if err != nil {
			return err
		}
	}
	return nil
}

// emitMany numbers the results of a source or free stream unit, and then its error.
func (e *Entry) emitMany(w *Work, s *slot) error {
	next := w.State.next
	header := stream.Header{Kind: stream.Data, Lineage: s.header.Lineage}
	for _, r := range s.results {
		header.Index, header.Stamp = next[r.port], r.stamp
		next[r.port]++
		w.Out = append(w.Out, Emission{r.port, stream.Item{Header: header, Buffer: r.buffer}})
	}
	s.results = s.results[:0]

	switch {
	case s.err == nil && (s.called || s.header.Kind != stream.Failed):
		return nil
	case s.err == nil:
		header.Err = s.header.Err
	case e.Kind == Source && s.err == io.EOF: //nolint:errorlint // a wrapped EOF is a failure
		return e.end(w, newSlot(&stream.Tuple{Header: stream.Header{Kind: stream.End, Lineage: stream.Lineage{Stream: s.header.Stream}, Stamp: s.header.Stamp}}))
	case isFatal(s.err) || e.gaveUp(s.err):
		return e.blameUnlessStopped(s, s.err)
	default:
		header.Err = e.blame(s, s.err)
	}
	header.Kind, header.Stamp = stream.Failed, s.header.Stamp
	if len(next) == 0 {
		w.pass(header)
	}
	for port := range next {
		header.Index = next[port]
		next[port]++
		w.Out = append(w.Out, Emission{port, stream.Item{Header: header}})
	}
	return nil
}

func (e *Entry) end(w *Work, s *slot) error {
	defer s.free()
	var failure, err error
	if ender, ok := w.State.processor.(Ender); ok {
		failure = e.guard(func() error { return ender.End(s.item()) })
	}
	if e.Kind == Stream {
		err = e.emitFinished(w)
		if open := w.State.held.Len(); failure == nil && err == nil && s.header.Err == nil && open > 0 {
			failure = fmt.Errorf("a stream unit owes one result or one skip an item, but still held %d at the end", open)
		}
		if failure == nil && len(s.results) > 0 {
			failure = errors.New("a stream unit owes one result or one skip an item, but gave a result for the end")
		}
	} else {
		err = e.emitMany(w, s)
	}
	if failure != nil {
		err = stream.Merge(err, e.blame(s, failure))
	}
	s.header.Err = stream.Merge(stream.Merge(s.header.Err, err), e.forget(w.State, s.header))
	w.pass(s.header)
	w.Ended = true
	return nil
}

// forget closes a stream's processor and releases what it held.
func (e *Entry) forget(state *State, at stream.Header) error {
	var err error
	if closer, ok := state.processor.(io.Closer); ok {
		err = e.guard(closer.Close)
	}
	state.processor = nil
	for state.held.Len() > 0 {
		state.held.Pop().free()
	}
	if err != nil {
		return e.blame(&slot{header: at}, err)
	}
	return nil
}
