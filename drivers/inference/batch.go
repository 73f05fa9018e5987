package inference

import (
	"context"
	"errors"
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
// fixed batch is filled up with repeats. Inputs and results lie on dev; the caller releases the results.
func (m *Model) Run(variant Variant, dev device.Device, items ...*media.Tensors) ([]*media.Tensors, error) {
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
		if results, err = runBatch(l.session, dev, batch, size, results); err != nil {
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
func runBatch(s session, dev device.Device, batch []*media.Tensors, size int, results []*media.Tensors) (_ []*media.Tensors, err error) {
	if size == 1 {
		outputs, err := s.Run(dev, batch[0].List)
		return append(results, &media.Tensors{List: outputs, Note: batch[0].Note}), err
	}
	var inputs, outputs media.Tensors
	copies := copier{dev: dev}
	defer func() {
		err = errors.Join(err, copies.wait())
		inputs.Release()
		outputs.Release()
	}()
	for i, first := range batch[0].List {
		stacked, err := media.NewTensor(dev, first.Element, slices.Concat([]int{size}, first.Shape[1:]))
		if err != nil {
			return results, err
		}
		inputs.List = append(inputs.List, stacked)
		for n := range size {
			copies.start(stacked.Part(n*first.Size, first.Size), batch[n%len(batch)].List[i].Memory)
		}
	}
	// The runtime has a queue of its own, which does not wait for the device's.
	if err := copies.wait(); err != nil {
		return results, err
	}
	if outputs.List, err = s.Run(dev, inputs.List); err != nil {
		return results, err
	}
	for n, item := range batch {
		result := &media.Tensors{Note: item.Note}
		results = append(results, result)
		for _, output := range outputs.List {
			if len(output.Shape) == 0 || output.Shape[0] != size {
				return results, fmt.Errorf("an output of shape %s cannot be shared out among a batch of %d", output.Shape, size)
			}
			part, err := media.NewTensor(dev, output.Element, slices.Concat([]int{1}, output.Shape[1:]))
			if err != nil {
				return results, err
			}
			result.List = append(result.List, part)
			copies.start(part.Memory, output.Part(n*part.Size, part.Size))
		}
	}
	return results, nil
}

// copier begins copies within a device, and keeps the first error.
type copier struct {
	dev    device.Device
	events []device.Event
	err    error
}

func (c *copier) start(dst, src device.Memory) {
	if c.err != nil || dst.Size == 0 {
		return
	}
	var event device.Event
	if event, c.err = c.dev.Copy(dst, src); event != nil {
		c.events = append(c.events, event)
	}
}

// wait returns once no copy touches its blocks any more.
func (c *copier) wait() error {
	err := c.err
	for _, event := range c.events {
		if failed := event.Wait(context.Background()); err == nil {
			err = failed
		}
	}
	c.events, c.err = nil, nil
	return err
}
