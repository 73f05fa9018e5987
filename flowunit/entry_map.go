package flowunit

import "slices"

func (e *Entry) runMap(call *Call) {
	cancelled := e.node.Context.Err()
	call.items = call.items[:0]
	for _, w := range call.Works {
		for i := range w.Tuples {
			tuple := &w.Tuples[i]
			if cancelled != nil && !w.Ended {
				w.abort(tuple.Header, cancelled)
			}
			if w.Ended {
				tuple.Release()
				continue
			}
			s := e.admit(tuple)
			if w.slots = append(w.slots, s); s.called {
				call.items = append(call.items, s.item())
			}
		}
	}
	e.callMap(call)
	for _, w := range call.Works {
		for _, s := range w.slots {
			if !w.Ended {
				if err := e.emitOne(w, s); err != nil {
					w.abort(s.header, err)
				}
			}
			s.free()
		}
		w.slots = w.slots[:0]
	}
}

func (e *Entry) callMap(call *Call) {
	batcher, ok := e.Unit.(BatchProcessor)
	if !ok {
		for _, item := range call.items {
			e.process(e.Unit.(Processor), item.slot)
		}
		return
	}
	for len(call.items) > 0 {
		if err := e.guard(func() error { e.splitByKey(call); return nil }); err != nil {
			// Alone, each item needs no key, and only the bad one fails.
			call.items, call.rest = call.items[:1], append(call.rest[:0], call.items[1:]...)
		}
		e.processBatch(batcher, call.items)
		call.items, call.rest = call.rest, call.items[:0]
	}
}

// splitByKey leaves the first item's batch-mates in items, and puts the others in rest.
func (e *Entry) splitByKey(call *Call) {
	call.rest = call.rest[:0]
	keyer, ok := e.Unit.(BatchKeyer)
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

func (e *Entry) processBatch(batcher BatchProcessor, items []Item) {
	err := e.guard(func() error { return batcher.ProcessBatch(items) })
	switch {
	case err == nil:
	case len(items) == 1:
		items[0].slot.err = err
	default:
		for i, item := range items {
			item.slot.reset()
			e.processBatch(batcher, items[i:i+1])
		}
	}
}

func (e *Entry) process(processor Processor, s *slot) {
	if err := e.guard(func() error { return processor.Process(s.item()) }); err != nil {
		s.err, s.held = err, false
	}
}
