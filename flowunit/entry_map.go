package flowunit

import (
	"slices"

	"github.com/frameloom/frameloom/stream"
)

// runOne takes an item through a stateless unit that has no batches.
func (e *Entry) runOne(call *Call, w *Work, s *slot) {
	if s.called {
		e.process(e.processor, s)
	}
	if err := e.emitOne(call, w, s); err != nil {
		w.abort(&s.header, e.StreamDepth, err)
	}
	call.free(s)
}

// gather makes one item of the sub-stream that the tuples begin with, and says how many of them that took.
func (e *Entry) gather(call *Call, w *Work, tuples []stream.Tuple) (whole *slot, used int) {
	start := &tuples[0]
	whole = call.newSlot(e, start)
	whole.header.Kind, whole.header.Lineage, whole.whole, whole.called = stream.Data, start.Stream.Parent, start.Stream.Whole, true
	for used = 1; tuples[used].Kind != stream.End; used++ {
		part := e.admit(call, &tuples[used])
		if part.called {
			whole.parts = append(whole.parts, part.item())
			continue
		}
		w.lose(part.header.Err)
		call.free(part)
	}
	end := &tuples[used]
	if end.Err != nil {
		whole.header.Kind, whole.header.Count, whole.header.Err, whole.called = stream.Failed, 1, end.Err, false
	}
	if end.Stream == start.Stream { // else an outer stream was cut short, and its end is still to be passed on
		used++
	}
	return whole, used
}

func (e *Entry) runBatch(call *Call) {
	call.items = call.items[:0]
	for _, w := range call.Works {
		for _, s := range w.slots {
			if s.called {
				call.items = append(call.items, s.item())
			}
		}
	}
	for len(call.items) > 0 {
		if err := e.guard(func() error { e.splitByKey(call); return nil }); err != nil {
			// Alone, each item needs no key, and only the bad one fails.
			call.items, call.rest = call.items[:1], append(call.rest[:0], call.items[1:]...)
		}
		e.processBatch(call.items)
		call.items, call.rest = call.rest, call.items[:0]
	}
	for _, w := range call.Works {
		for _, s := range w.slots {
			if !s.header.Stream.Within(w.Cut) {
				if err := e.emitOne(call, w, s); err != nil {
					w.abort(&s.header, e.StreamDepth, err)
				}
			} else {
				w.lose(s.header.Err)
			}
			call.free(s)
		}
		w.slots = w.slots[:0]
	}
}

// splitByKey leaves the first item's batch-mates in items, and puts the others in rest.
func (e *Entry) splitByKey(call *Call) {
	call.rest = call.rest[:0]
	keyer, ok := e.handler.(BatchKeyer)
	if !ok || len(call.items) == 1 {
		return
	}
	key := keyer.BatchKey(call.items[0])
	for _, item := range call.items[1:] {
		if keyer.BatchKey(item) != key {
			call.rest = append(call.rest, item)
		}
	}
	call.items = slices.DeleteFunc(call.items, func(item Item) bool { return slices.Contains(call.rest, item) })
}

func (e *Entry) processBatch(items []Item) {
	for _, item := range items {
		item.slot.retried = len(items) > 1
	}
	err := e.guard(func() error { return e.batcher.ProcessBatch(items) })
	switch {
	case err == nil:
	case len(items) == 1:
		items[0].slot.err = err
	default:
		for i, item := range items {
			item.slot.reset()
			e.processBatch(items[i : i+1])
		}
	}
}
