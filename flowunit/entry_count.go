package flowunit

import (
	"fmt"

	"github.com/frameloom/frameloom/stream"
)

// emitOne gives what a unit with a count rule owes for an item: its results, a
// gap or an error. It returns the error, if any, that ends the stream instead.
func (e *Entry) emitOne(call *Call, w *Work, s *slot) error {
	if s.await(); s.called && s.err == nil && !s.skipped && (len(s.results) != 1 || len(e.Outputs) != 1) {
		s.err = Fatal(e.checkCount(call, s))
	}
	switch {
	case !s.called:
		w.pass(&s.header)
	case s.err != nil && isFatal(s.err):
		return e.blame(s, s.err)
	case s.err != nil:
		err := e.blame(s, s.err)
		out := w.pass(&s.header)
		out.Kind, out.Count, out.Err = stream.Failed, 1, err
	case s.skipped:
		out := w.pass(&s.header)
		out.Kind, out.Count, out.Err = stream.Gap, 1, nil
	default:
		if s.header.Kind != stream.Data { // the unit has recovered
			s.header.Kind, s.header.Count, s.header.Err = stream.Data, 0, nil
		}
		e.emitResults(call, w, s)
	}
	return nil
}

func (e *Entry) emitResults(call *Call, w *Work, s *slot) {
	s.seal()
	switch {
	case len(e.Outputs) == 0:
		w.pass(&s.header)
		return
	case e.expands:
		sub := stream.Header{Kind: stream.Start, Lineage: stream.Lineage{Stream: s.header.Expand(s.whole)}, Stamp: s.header.Stamp}
		w.pass(&sub)
		next := call.zeros(len(e.Outputs))
		for _, r := range s.results {
			out := w.emit(r.port, &sub, r.buffer)
			out.Kind, out.Index, out.Stamp = stream.Data, int64(next[r.port]), r.stamp
			out.Part = next[r.port]
			next[r.port]++
		}
		w.pass(&sub).Kind = stream.End
	default:
		for i := range s.results {
			r := &s.results[i]
			w.emit(r.port, &s.header, r.buffer).Stamp = r.stamp
		}
		for port := 0; len(s.results) < len(e.Outputs) && port < len(e.Outputs); port++ {
			if e.Outputs[port].Branch != e.Outputs[s.results[0].port].Branch {
				out := w.emit(port, &s.header, stream.Buffer{})
				out.Kind, out.Count = stream.Gap, 1
			}
		}
	}
	s.results = s.results[:0]
}

func (c *Call) zeros(n int) []int {
	c.counts = append(c.counts[:0], make([]int, n)...)
	return c.counts
}

func (e *Entry) checkCount(call *Call, s *slot) error {
	counts := call.zeros(len(e.Outputs))
	for _, r := range s.results {
		counts[r.port]++
	}
	for i, port := range e.Outputs {
		want, rule := 1, "one result or one skip an item"
		switch e.Kind {
		case Expand:
			want, rule = counts[0], "as many results on each output"
		case Condition:
			if rule = "each item on exactly one branch, or a skip"; len(s.results) > 0 && port.Branch != e.Outputs[s.results[0].port].Branch {
				want = 0
			}
		}
		if counts[i] != want {
			return fmt.Errorf("%s owes %s, but gave %d results on %q", e.Kind.unit(), rule, counts[i], port.Name)
		}
	}
	return nil
}
