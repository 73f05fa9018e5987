package flowunit

import "github.com/frameloom/frameloom/device"

// Out is an output port that carries values of T. See [Port] for its tags.
type Out[T any] struct{ binding }

// Put gives a result of the item. The value is new, and the engine's from now on, or
// one that the unit may read now: an input of any item that is valid, or a value that it keeps.
func (p Out[T]) Put(item Item, value T) { p.PutWhen(item, value, nil) }

// PutWhen is Put for a value that a device is still writing until ready is over. The engine
// waits for that before it passes the value on or releases the inputs, and fails the item if it fails.
func (p Out[T]) PutWhen(item Item, value T, ready device.Event) {
	s := item.checked()
	p.check(s)
	if ready != nil {
		s.events = append(s.events, ready)
	}
	buffer := s.buffer(value)
	s.addResult(p.index).buffer = buffer
}

// Forward gives the item's value on an input as a result, unchanged. It is the cheapest way to pass one on.
func (p Out[T]) Forward(item Item, from In[T]) {
	s := item.checked()
	p.check(s)
	input := from.first(s)
	s.addResult(p.index).input = input
}
