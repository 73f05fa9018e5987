package flowunit

import (
	"errors"
	"fmt"
	"io"

	"github.com/frameloom/frameloom/stream"
)

// State is what an entry point of a source or stream unit keeps for one source
// stream, whose sub-streams follow each other. The zero value is ready.
type State struct {
	processor Processor
	// held is the items that are not finished, and all that came after the first of them.
	held stream.Queue[*slot]
	// next is the index of the next result on each output of a source or free stream unit.
	next []int64
}

func (e *Entry) runStream(call *Call, w *Work, tuple *stream.Tuple) {
	var err error
	switch own := tuple.Stream.Depth == e.StreamDepth; {
	case tuple.Stream.Depth < e.StreamDepth:
		w.pass(&tuple.Header)
	case own && tuple.Kind == stream.Start:
		err = e.start(call, w, call.newSlot(e, tuple))
	case own && tuple.Kind == stream.End:
		e.end(call, w, call.newSlot(e, tuple))
	default:
		err = e.step(call, w, e.admit(call, tuple))
	}
	if err != nil {
		w.abort(&tuple.Header, e.StreamDepth, stream.Merge(err, e.forget(call, w, &tuple.Header)))
	}
}

func (e *Entry) start(call *Call, w *Work, s *slot) error {
	defer call.free(s)
	err := e.guard(func() error {
		processor, err := e.handler.(Starter).Start(s.header.Stream)
		if err == nil {
			w.State.processor = processor
		}
		return err
	})
	if err != nil {
		return e.blameUnlessStopped(s, err)
	}
	w.State.next = append(w.State.next[:0], make([]int64, len(e.Outputs))...)
	w.pass(&s.header)
	return nil
}

// blameUnlessStopped does not count it as a failure when a source gives up because the graph stops.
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

func (e *Entry) step(call *Call, w *Work, s *slot) error {
	if s.called {
		s.stopping, s.current = w.Stopping, true
		e.process(w.State.processor, s)
		s.current = false
		w.Later, s.later = append(w.Later, s.later...), s.later[:0]
	}
	if e.Kind != Stream {
		defer call.free(s)
		return e.emitMany(call, w, s)
	}
	if s.again && s.err == nil && len(s.results) > 0 {
		s.err = errors.New("a stream unit owes one result or one skip an item, but gave a result for a rescheduled call")
	}
	// Neither has a place to wait in, behind the items that are held.
	if s.again || s.err != nil && isFatal(s.err) {
		defer call.free(s)
		err := e.emitFinished(call, w)
		if s.err != nil {
			err = stream.Merge(err, e.blame(s, s.err))
		}
		return err
	}
	w.State.held.Push(s)
	return e.emitFinished(call, w)
}

func (e *Entry) emitFinished(call *Call, w *Work) error {
	for held := &w.State.held; held.Len() > 0 && !(*held.At(0)).held; {
		s := held.Pop()
		err := e.emitOne(call, w, s)
		call.free(s)
		if err != nil {
			return err
		}
	}
	return nil
}

// emitMany numbers the results of a source or free stream unit, and then its error.
func (e *Entry) emitMany(call *Call, w *Work, s *slot) error {
	next := w.State.next
	header := stream.Header{Kind: stream.Data, Lineage: s.header.Lineage, Stamp: s.header.Stamp}
	s.await()
	s.seal()
	for i := range s.results {
		r := &s.results[i]
		if s.spoilt {
			r.buffer.Release()
			continue
		}
		out := w.emit(r.port, &header, r.buffer)
		out.Index, out.Stamp = next[r.port], r.stamp
		next[r.port]++
	}
	s.results = s.results[:0]

	switch {
	case s.err == nil && (s.called || s.header.Kind != stream.Failed):
		if s.called && len(next) == 0 {
			w.pass(&header)
		}
		return nil
	case s.err == nil:
		header.Err = s.header.Err
	case e.Kind == Source && s.err == io.EOF: //nolint:errorlint // a wrapped EOF is a failure
		header.Kind, header.Index = stream.End, 0
		e.end(call, w, call.newSlot(e, &stream.Tuple{Header: header}))
		return nil
	case isFatal(s.err) || e.gaveUp(s.err):
		return e.blameUnlessStopped(s, s.err)
	default:
		header.Err = e.blame(s, s.err)
	}
	header.Kind, header.Count = stream.Failed, 1
	if len(next) == 0 {
		w.pass(&header)
	}
	for port := range next {
		w.emit(port, &header, stream.Buffer{}).Index = next[port]
		next[port]++
	}
	return nil
}

func (e *Entry) end(call *Call, w *Work, s *slot) {
	defer call.free(s)
	var err error
	failure := e.move(call, s)
	if ender, ok := w.State.processor.(Ender); ok && failure == nil {
		failure = e.guard(func() error { return ender.End(s.item()) })
	}
	if e.Kind == Stream {
		err = e.emitFinished(call, w)
		if open := w.State.held.Len(); failure == nil && err == nil && s.header.Err == nil && open > 0 {
			failure = fmt.Errorf("a stream unit owes one result or one skip an item, but still held %d at the end", open)
		}
		if failure == nil && len(s.results) > 0 {
			failure = errors.New("a stream unit owes one result or one skip an item, but gave a result for the end")
		}
	} else {
		err = e.emitMany(call, w, s)
	}
	if failure != nil {
		err = stream.Merge(err, e.blame(s, failure))
	}
	s.header.Err = stream.Merge(stream.Merge(s.header.Err, err), e.forget(call, w, &s.header))
	w.pass(&s.header)
	w.Cut = s.header.Stream
}

// forget closes a stream's processor and releases what it held.
func (e *Entry) forget(call *Call, w *Work, at *stream.Header) error {
	state := w.State
	if e.stateless {
		return nil
	}
	var err error
	if closer, ok := state.processor.(io.Closer); ok {
		err = e.guard(closer.Close)
	}
	state.processor = nil
	for state.held.Len() > 0 {
		s := state.held.Pop()
		w.lose(s.header.Err)
		call.free(s)
	}
	if err != nil {
		return e.blame(&slot{header: *at}, err)
	}
	return nil
}
