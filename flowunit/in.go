package flowunit

import (
	"errors"
	"fmt"
	"slices"

	"github.com/frameloom/frameloom/stream"
)

// In is an input port that carries values of T. See [Port] for its tags.
type In[T any] struct{ binding }

var errOtherEntry = errors.New("a port was used with an item of another entry point or node")

// span returns where a port's buffers lie among those of a tuple.
func (b binding) span(buffers int, counts []int) (from, to int) {
	if len(counts) == 0 {
		return min(b.index, buffers), min(b.index+1, buffers)
	}
	for _, n := range counts[:b.index] {
		from += n
	}
	return from, from + counts[b.index]
}

// first returns the place of the port's first buffer among the item's inputs.
func (b binding) first(s *slot) int {
	if b.point == nil {
		panic(errors.New("an input that is not connected was used"))
	}
	b.check(s)
	from, to := b.span(len(s.inputs), s.counts)
	if from == to {
		panic(fmt.Errorf("this item has no inputs on %q: it is an error, an end or a whole sub-stream, or a condition took nothing there, which In.All allows for", b.point.Inputs[b.index].Name))
	}
	return from
}

func (b binding) check(s *slot) {
	if b.point != s.entry.Point {
		panic(errOtherEntry)
	}
}

// Connected reports whether the graph has an edge to this port, as an optional one need not.
func (p In[T]) Connected() bool { return p.point != nil }

// Get returns the item's value on this port, or zero if that is not connected.
// The value is shared: read-only, and valid for the call.
func (p In[T]) Get(item Item) (value T) {
	if s := item.checked(); p.point != nil {
		value, _ = s.inputs[p.first(s)].Payload().(T) // the checker has compared the types; a nil interface is zero
	}
	return value
}

// All returns the values that a [Spec.When] took from this port, oldest first, or that it left over for the end hook.
func (p In[T]) All(item Item) []T {
	s := item.checked()
	if p.point == nil {
		return nil
	}
	p.check(s)
	from, to := p.span(len(s.inputs), s.counts)
	values := make([]T, to-from)
	for i := range values {
		values[i], _ = s.inputs[from+i].Payload().(T)
	}
	return values
}

// Writable returns a value that the unit may change and then put on an output.
// It is a copy only if the payload is shared, also with a library, or if its batch may be tried again. T must be a
// [device.Payload], or have a method Clone() T, which is then always called.
func (p In[T]) Writable(item Item) (T, error) {
	s := item.checked()
	buffer := &s.inputs[p.first(s)]
	if value, ok := buffer.Payload().(interface{ Clone() T }); ok {
		return value.Clone(), nil
	}
	s.shareForwarded()
	for i := len(s.originals); s.retried && i < len(s.inputs); i++ {
		s.originals = append(s.originals, s.inputs[i].Share())
	}
	own, err := buffer.Writable()
	*buffer = own
	if err != nil {
		return *new(T), err
	}
	s.written = append(s.written, own.Payload())
	return own.Payload().(T), nil
}

// Keep holds the item's value beyond the call. The unit must release it.
func (p In[T]) Keep(item Item) Kept[T] {
	s := item.checked()
	return Kept[T]{s.inputs[p.first(s)].Share()}
}

// Set replaces this port's input in a call that has been rescheduled. The value is new, or one of the item's inputs.
func (p In[T]) Set(later Later, value T) {
	s := later.item.checked()
	p.check(s)
	tuple := &s.later[later.index].Tuple
	for len(tuple.Counts) < len(p.point.Inputs) {
		tuple.Counts = append(tuple.Counts, min(1, len(tuple.Buffers)))
	}
	from, to := p.span(len(tuple.Buffers), tuple.Counts)
	buffer := s.buffer(value)
	for _, old := range tuple.Buffers[from:to] {
		old.Release()
	}
	tuple.Buffers, tuple.Counts[p.index] = slices.Replace(tuple.Buffers, from, to, buffer), 1
}

// Kept is a checked handle on a value that a unit holds between calls.
type Kept[T any] struct{ buffer stream.Buffer }

// Get returns the value. After Release, it fails the stream.
func (k Kept[T]) Get() T {
	value, _ := k.buffer.Payload().(T) // a nil interface is zero
	return value
}

// Shared reports whether anybody else holds the value too.
func (k Kept[T]) Shared() bool { return !k.buffer.Sole() }

// Release ends the handle. Releasing the zero value does nothing.
func (k Kept[T]) Release() { k.buffer.Release() }
