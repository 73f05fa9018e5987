package ort

// #include "api.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/internal/onnx"
	"github.com/frameloom/frameloom/media"
)

// mostShapes is how many shapes of input a session remembers: enough for every size of a batch.
const mostShapes = 64

// Run reads inputs where they lie, on dev, and returns finished outputs there, which the caller releases.
// Outputs whose shapes are not known beforehand, as in the first call, come by way of the host.
func (s *Session) Run(dev device.Device, inputs []media.Tensor) ([]media.Tensor, error) {
	if len(inputs)+len(s.outputs) != len(s.names) {
		return nil, fmt.Errorf("it takes %d inputs, but got %d", len(s.names)-len(s.outputs), len(inputs))
	}
	expected := s.expect(inputs)
	outputs, err := s.run(dev, inputs, expected)
	if err != nil && expected != nil && !errors.Is(err, device.ErrFull) {
		if outputs, err = s.run(dev, inputs, nil); err == nil && !fit(expected, outputs) {
			s.varies.Store(true)
		}
	} else if err == nil && expected == nil {
		s.remember(inputs, outputs)
	}
	return outputs, err
}

func fit(want []media.Shape, tensors []media.Tensor) bool {
	return slices.EqualFunc(want, tensors, func(shape media.Shape, t media.Tensor) bool { return slices.Equal(shape, t.Shape) })
}

func (s *Session) expect(inputs []media.Tensor) []media.Shape {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.seen, func(call shapes) bool { return fit(call.inputs, inputs) }); i >= 0 && !s.varies.Load() {
		return s.seen[i].outputs
	}
	return nil
}

func (s *Session) remember(inputs, outputs []media.Tensor) {
	shapesOf := func(tensors []media.Tensor) (list []media.Shape) {
		for _, t := range tensors {
			list = append(list, t.Shape)
		}
		return list
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen = append(s.seen[max(0, len(s.seen)+1-mostShapes):], shapes{shapesOf(inputs), shapesOf(outputs)})
}

func (s *Session) run(dev device.Device, inputs []media.Tensor, expected []media.Shape) (_ []media.Tensor, err error) {
	var pins runtime.Pinner
	tensors := make([]C.fl_ort_tensor, len(s.names))
	results := media.Tensors{List: make([]media.Tensor, len(s.outputs))}
	defer func() {
		C.fl_ort_free_values(&tensors[0], C.size_t(len(tensors)))
		if pins.Unpin(); err != nil {
			results.Release()
		}
	}()
	for i, shape := range expected {
		if results.List[i], err = media.NewTensor(dev, s.outputs[i].Element, shape); err != nil {
			return nil, err
		}
	}
	for i, t := range slices.Concat(inputs, results.List[:len(expected)]) {
		if err := s.give(&tensors[i], t, &pins); err != nil {
			return nil, err
		}
	}
	if err := check(C.fl_ort_run(s.native, s.memory, s.names.array(), &tensors[0], C.size_t(len(inputs)), C.size_t(len(s.outputs)))); err != nil {
		return nil, err
	}
	for i := len(expected); i < len(s.outputs); i++ {
		if results.List[i], err = fetch(dev, &tensors[len(inputs)+i]); err != nil {
			return nil, err
		}
	}
	return results.List, nil
}

func (s *Session) give(to *C.fl_ort_tensor, t media.Tensor, pins *runtime.Pinner) error {
	if len(t.Shape) > len(to.dims) {
		return fmt.Errorf("a tensor has %d axes, past the limit of %d", len(t.Shape), len(to.dims))
	}
	to.given, to.element, to.rank, to.size = 1, C.uint(onnx.Code(t.Element)), C.size_t(len(t.Shape)), C.size_t(t.Size)
	for axis, length := range t.Shape {
		to.dims[axis] = C.int64_t(length)
	}
	switch {
	case t.Size == 0:
	case s.address != nil && t.Bytes == nil:
		to.address = C.uintptr_t(s.address(t.Memory))
	case s.address == nil && t.Bytes != nil:
		pins.Pin(&t.Bytes[0])
		to.address = C.uintptr_t(uintptr(unsafe.Pointer(&t.Bytes[0])))
	default:
		return errors.New("a tensor lies on another device than the model")
	}
	return nil
}

// fetch copies an output that the runtime has allocated, which it does on the host. The caller releases it, also after an error.
func fetch(dev device.Device, made *C.fl_ort_tensor) (media.Tensor, error) {
	element, shape := onnx.ElementOf(uint64(made.element)), make(media.Shape, made.rank)
	if element.Size() == 0 {
		return media.Tensor{}, fmt.Errorf("outputs of %s are not supported", element)
	}
	for axis := range shape {
		shape[axis] = int(made.dims[axis])
	}
	tensor, err := media.NewTensor(dev, element, shape)
	if err != nil || tensor.Size == 0 {
		return tensor, err
	}
	event, err := dev.Copy(tensor.Memory, device.Memory{Size: tensor.Size, Bytes: unsafe.Slice((*byte)(made.made), tensor.Size)})
	if err == nil && event != nil {
		err = event.Wait(context.Background())
	}
	return tensor, err
}
