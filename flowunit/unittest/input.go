package unittest

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/flowunit"
)

// Input is the list for one of a unit's input ports.
type Input struct {
	port   string
	rows   [][]any // one value each, unless they are sub-streams
	nested bool
	wholes []any
	feeder func([][]*value) any
}

// In gives a port one value an item. The unit gets a copy of a frame or a tensor, which so stays the
// caller's and may be on any device, such as cpu.New(). Any other [device.Releaser] is released when the test ends.
func In[T any](port string, values ...T) Input {
	rows := make([][]T, len(values))
	for i := range values {
		rows[i] = values[i : i+1]
	}
	input := Parts(port, rows...)
	input.nested = false
	return input
}

// Parts gives a port one sub-stream an item, as an expand would.
func Parts[T any](port string, subStreams ...[]T) Input {
	input := Input{port: port, nested: true, feeder: func(rows [][]*value) any { return &feeder[T]{rows: rows} }}
	for _, parts := range subStreams {
		row := make([]any, len(parts))
		for i, part := range parts {
			row[i] = part
		}
		input.rows = append(input.rows, row)
	}
	return input
}

// Wholes is what [flowunit.Item.Whole] gives for each sub-stream of [Parts].
func Wholes(wholes ...any) Input { return Input{wholes: wholes} }

// value is one input, and what tells whether the unit has misused it.
type value struct {
	name    string
	payload any
	before  snapshot
	fed     bool
	// kept makes the payload shared, as a second consumer would, and keeps it valid.
	kept flowunit.Kept[any]
}

func newValue(name string, payload any, host device.Device) (*value, error) {
	if v := reflect.ValueOf(payload); payload == nil || v.Kind() == reflect.Pointer && v.IsNil() {
		return nil, errors.New(name + " is nil")
	}
	if movable, ok := payload.(device.Payload); ok {
		own, ready, err := movable.CopyTo(host)
		if err == nil && ready != nil {
			err = ready.Wait(context.Background())
		}
		if err != nil {
			return nil, fmt.Errorf("copying %s: %w", name, err)
		}
		payload = own
	}
	return &value{name: name, payload: payload, before: snapshotOf(payload)}, nil
}

// release gives the value up, and reports whether somebody else still has a handle on it.
func (v *value) release() (leaked bool) {
	if releaser, ok := v.payload.(device.Releaser); ok && !v.fed {
		releaser.Release()
	}
	if v.kept == (flowunit.Kept[any]{}) {
		return false
	}
	defer v.kept.Release()
	return v.kept.Shared()
}

// place is where a value lies in the lists.
type place struct{ row, part int }

// feeder gives one port its values, with the type that the checker is to see.
type feeder[T any] struct {
	In  flowunit.In[place]
	Out flowunit.Out[T]

	rows [][]*value
}

func (f *feeder[T]) Process(item flowunit.Item) error {
	at := f.In.Get(item)
	if at.row >= len(f.rows) {
		item.Skip()
		return nil
	}
	v := f.rows[at.row][at.part]
	v.fed = true
	f.Out.Put(item, v.payload.(T))
	return nil
}

// keeper is the second consumer of a feeder's values, which come to it in order.
type keeper struct {
	In flowunit.In[any] `device:"any"`

	values []*value
}

func (k *keeper) Process(item flowunit.Item) error {
	k.values[0].kept, k.values = k.In.Keep(item), k.values[1:]
	return nil
}
