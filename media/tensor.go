package media

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/frameloom/frameloom/device"
)

// Element is the type of a tensor's values.
type Element string

// The element types.
const (
	Float32 Element = "float32"
	Float16 Element = "float16"
	Float64 Element = "float64"
	Uint8   Element = "uint8"
	Int8    Element = "int8"
	Int32   Element = "int32"
	Int64   Element = "int64"
	Bool    Element = "bool"
)

// Size is the bytes in one value, or 0 for an unknown type.
func (e Element) Size() int {
	switch e {
	case Uint8, Int8, Bool:
		return 1
	case Float16:
		return 2
	case Float32, Int32:
		return 4
	case Float64, Int64:
		return 8
	}
	return 0
}

// Shape is the length of each axis. In a model's header, -1 is a free one.
type Shape []int

// String gives a shape as 1x3x416x416, with ? for a free axis.
func (s Shape) String() string {
	axes := make([]string, len(s))
	for i, n := range s {
		if axes[i] = "?"; n >= 0 {
			axes[i] = strconv.Itoa(n)
		}
	}
	return strings.Join(axes, "x")
}

// Count is the number of values, or -1 if an axis is free or the number is absurd.
func (s Shape) Count() int {
	count := 1
	for _, n := range s {
		if n < 0 || n > 0 && count > math.MaxInt/8/n {
			return -1
		}
		count *= n
	}
	return count
}

// Tensor is a dense array in row-major order.
type Tensor struct {
	device.Memory
	Element Element
	Shape   Shape
}

// NewTensor allocates a tensor, which may hold old data.
func NewTensor(dev device.Device, element Element, shape Shape) (Tensor, error) {
	if element.Size() == 0 || shape.Count() < 0 {
		return Tensor{}, fmt.Errorf("cannot make a %s tensor of shape %s", element, shape)
	}
	block, err := dev.Alloc(shape.Count() * element.Size())
	return Tensor{block, element, shape}, err
}

// Values views a host tensor's memory as values of T, without copying or converting.
func Values[T float32 | float64 | uint16 | int16 | int32 | int64 | uint8 | int8](t Tensor) []T {
	return samples[T](t.Bytes)
}

// Tensors is the inputs or the outputs of a model for one item, in the model's order.
type Tensors struct {
	List []Tensor
	// Note is what the maker of a model's inputs tells the reader of its
	// outputs, such as where the picture lies. Inference passes it on.
	Note any
}

// Device implements [device.Payload].
func (t *Tensors) Device() device.Device {
	if len(t.List) == 0 {
		return nil
	}
	return t.List[0].Device
}

// Size implements [device.Payload].
func (t *Tensors) Size() int {
	size := 0
	for _, tensor := range t.List {
		size += tensor.Size
	}
	return size
}

// ReadOnly implements [device.Payload].
func (t *Tensors) ReadOnly() bool {
	return slices.ContainsFunc(t.List, func(tensor Tensor) bool { return tensor.Borrowed })
}

// Release implements [device.Payload].
func (t *Tensors) Release() {
	for i := range t.List {
		t.List[i].Release()
	}
}

// CopyTo implements [device.Payload].
func (t *Tensors) CopyTo(dst device.Device) (device.Payload, device.Event, error) {
	clone := &Tensors{List: slices.Clone(t.List), Note: t.Note}
	blocks := make([]*device.Memory, len(clone.List))
	for i := range blocks {
		blocks[i] = &clone.List[i].Memory
	}
	event, err := copyBlocks(dst, blocks...)
	if err != nil {
		return nil, nil, err
	}
	return clone, event, nil
}
