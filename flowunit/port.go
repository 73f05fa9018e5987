package flowunit

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/stream"
)

// Port describes an [In] or [Out] field. The tag `port` names it (by default,
// the field's name in lower case). On an input, `device:"cpu"` asks for the
// payload on the host whatever the node's device, and `device:"any"` leaves it where it is.
type Port struct {
	Name   string
	Type   reflect.Type
	Device device.Kind

	field []int
}

// Accepts reports whether an input takes values of a type: its own, or one that implements it.
func (p Port) Accepts(t reflect.Type) bool {
	return t == p.Type || p.Type.Kind() == reflect.Interface && t.Implements(p.Type)
}

// AnyDevice is the [Port.Device] of an input whose payload is not moved.
const AnyDevice device.Kind = "any"

type portField interface {
	describe() (payload reflect.Type, input bool)
	setIndex(int)
}

func (d *Definition) addPort(field reflect.StructField, kind portField) error {
	payload, input := kind.describe()
	port := Port{Name: field.Tag.Get("port"), Type: payload, Device: device.Kind(field.Tag.Get("device")), field: field.Index}
	if port.Name == "" {
		port.Name = strings.ToLower(field.Name)
	}
	ports := &d.Outputs
	if input {
		ports = &d.Inputs
	}
	if slices.ContainsFunc(*ports, func(p Port) bool { return p.Name == port.Name }) {
		return fmt.Errorf("there is already a port %q", port.Name)
	}
	*ports = append(*ports, port)
	return nil
}

// In is an input port that carries values of T.
type In[T any] struct{ index int }

func (*In[T]) describe() (reflect.Type, bool) { return reflect.TypeFor[T](), true }
func (p *In[T]) setIndex(index int)           { p.index = index }

// Get returns the item's value on this port. It is shared: read-only, and valid for the call.
func (p In[T]) Get(item Item) T {
	value, _ := item.input(p.index).Payload().(T) // the checker has compared the types; a nil interface is zero
	return value
}

// Writable returns a value that the unit may change and then put on an output.
// It is a copy only if the payload is shared, also with a library. T must be a
// [device.Payload], or have a method Clone() T, which is then always called.
func (p In[T]) Writable(item Item) (T, error) {
	buffer := item.input(p.index)
	if value, ok := buffer.Payload().(interface{ Clone() T }); ok {
		return value.Clone(), nil
	}
	own, err := buffer.Writable(context.Background())
	*buffer = own
	if err != nil {
		return *new(T), err
	}
	return own.Payload().(T), nil
}

// Keep holds the item's value beyond the call. The unit must release it.
func (p In[T]) Keep(item Item) Kept[T] { return Kept[T]{item.input(p.index).Share()} }

// Kept is a checked handle on a value that a unit holds between calls.
type Kept[T any] struct{ buffer stream.Buffer }

// Get returns the value. After Release, it fails the stream.
func (k Kept[T]) Get() T {
	value, _ := k.buffer.Payload().(T) // a nil interface is zero
	return value
}

// Release ends the handle. Releasing the zero value does nothing.
func (k Kept[T]) Release() { k.buffer.Release() }

// Out is an output port that carries values of T.
type Out[T any] struct{ index int }

func (*Out[T]) describe() (reflect.Type, bool) { return reflect.TypeFor[T](), false }
func (p *Out[T]) setIndex(index int)           { p.index = index }

// Put gives a result of the item. The value is new, and the engine's from now
// on, or one of the item's inputs. For a value from [In.Keep], use [Out.PutKept].
func (p Out[T]) Put(item Item, value T) { p.PutWhen(item, value, nil) }

// PutWhen is Put for a value that a device is still writing until ready is over.
func (p Out[T]) PutWhen(item Item, value T, ready device.Event) {
	s := item.checked()
	buffer := s.owner(value)
	if buffer.IsZero() {
		buffer = stream.NewBuffer(value, ready)
	} else {
		buffer = buffer.Share()
	}
	s.results = append(s.results, result{p.index, s.header.Stamp, buffer})
}

// PutKept gives a kept value as a result of the item. The unit still has to release its handle.
func (p Out[T]) PutKept(item Item, kept Kept[T]) {
	s := item.checked()
	s.results = append(s.results, result{p.index, s.header.Stamp, kept.buffer.Share()})
}
