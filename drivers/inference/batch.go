package inference

import (
	"fmt"
	"slices"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/internal/onnx"
	"github.com/frameloom/frameloom/media"
)

// Batch is the length of the first axis of the model's first input, or -1 if that is free.
func (m *Model) Batch() int {
	if shape := m.Inputs[0].Shape; len(shape) > 0 {
		return shape[0]
	}
	return 1
}

// Run gives the outputs for each item's inputs, which must have the same shapes.
// Items with a first axis of 1 are stacked as the model's batch axis allows, and a
// fixed batch is filled up with zeros. The caller releases the results.
func (m *Model) Run(variant Variant, host device.Device, items ...*media.Tensors) ([]*media.Tensors, error) {
	l, err := m.use(variant)
	if err != nil {
		return nil, err
	}
	defer l.inUse.RUnlock()
	stacks, err := checkInputs(l.inputs, items[0].List)
	if err != nil {
		return nil, m.blame(err)
	}
	size := 1
	if stacks {
		if size = m.Batch(); size < 0 {
			size = len(items)
		}
	}
	results := make([]*media.Tensors, 0, len(items))
	for batch := range slices.Chunk(items, size) {
		if results, err = runBatch(l.session, host, batch, size, results); err != nil {
			for _, result := range results {
				result.Release()
			}
			return nil, m.blame(err)
		}
	}
	return results, nil
}

// checkInputs reports whether tensors that fit the model can be stacked.
func checkInputs(want []onnx.Value, got []media.Tensor) (stacks bool, err error) {
	if len(got) != len(want) {
		return false, fmt.Errorf("it takes %d inputs, but got %d", len(want), len(got))
	}
	stacks = true
	for i, tensor := range got {
		one := len(tensor.Shape) > 0 && tensor.Shape[0] == 1
		fits := tensor.Element == want[i].Element && (want[i].Shape == nil || len(tensor.Shape) == len(want[i].Shape))
		for axis, length := range want[i].Shape {
			fits = fits && (length < 0 || length == tensor.Shape[axis] || axis == 0 && one)
		}
		if !fits {
			return false, fmt.Errorf("it takes %s, but got %s %s", want[i], tensor.Element, tensor.Shape)
		}
		stacks = stacks && one
	}
	return stacks, nil
}

// runBatch appends to results, also when it fails.
func runBatch(s session, host device.Device, batch []*media.Tensors, size int, results []*media.Tensors) ([]*media.Tensors, error) {
	if size == 1 {
		outputs, err := s.Run(host, batch[0].List)
		return append(results, &media.Tensors{List: outputs, Note: batch[0].Note}), err
	}
	var inputs, outputs media.Tensors
	defer inputs.Release()
	defer outputs.Release()
	for i, first := range batch[0].List {
		stacked, err := media.NewTensor(host, first.Element, slices.Concat([]int{size}, first.Shape[1:]))
		if err != nil {
			return results, err
		}
		inputs.List = append(inputs.List, stacked)
		rest := stacked.Bytes
		for _, item := range batch {
			rest = rest[copy(rest, item.List[i].Bytes):]
		}
		clear(rest)
	}
	var err error
	if outputs.List, err = s.Run(host, inputs.List); err != nil {
		return results, err
	}
	for n, item := range batch {
		result := &media.Tensors{Note: item.Note}
		results = append(results, result)
		for _, output := range outputs.List {
			if len(output.Shape) == 0 || output.Shape[0] != size {
				return results, fmt.Errorf("an output of shape %s cannot be shared out among a batch of %d", output.Shape, size)
			}
			part, err := media.NewTensor(host, output.Element, slices.Concat([]int{1}, output.Shape[1:]))
			if err != nil {
				return results, err
			}
			copy(part.Bytes, output.Bytes[n*part.Size:])
			result.List = append(result.List, part)
		}
	}
	return results, nil
}
