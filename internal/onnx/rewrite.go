package onnx

import (
	"maps"
	"math"
	"slices"

	"github.com/frameloom/frameloom/media"
)

// Edit is a change to a model's first input.
type Edit struct {
	// Shape, if set, replaces the input's. The shapes that the file stores of other values are dropped,
	// and a YOLO grid that is baked in is cut down to a smaller input.
	Shape media.Shape
	// Fold, which needs a Shape, cuts the steps that [Model.Folds] finds: the input is then what they would give.
	Fold bool
}

// Rewrite returns the file with an edit made, and with float16 outputs cast to
// float32. The inputs and outputs that it returns are in the original order.
func (m *Model) Rewrite(edit Edit) (data []byte, inputs, outputs []Value) {
	inputs, outputs = slices.Clone(m.Inputs), slices.Clone(m.Outputs)
	var cut []*Node
	if edit.Shape != nil {
		inputs[0].Shape = edit.Shape
	}
	size := sides(edit.Shape)
	if edit.Fold {
		cut, size = m.folding(), size.Mul(2)
		inputs[0].Name = cut[0].Outputs[0]
	}
	changed := m.regrid(sides(m.Inputs[0].Shape), size)
	var added Message
	for i := range outputs {
		output := &outputs[i]
		if edit.Shape != nil {
			output.Shape = nil
		}
		if output.Element == media.Float16 {
			half := output.Name
			output.Name, output.Element = half+"/float32", media.Float32
			added = added.Bytes(graphNode, EncodeNode("Cast", []string{half}, []string{output.Name}, EncodeInt("to", Code(media.Float32))))
		}
	}
	if edit.Shape == nil && added == nil {
		return m.data, inputs, outputs
	}
	for _, output := range outputs {
		added = added.Bytes(graphOutput, EncodeValue(output))
	}

	var r reader
	graph, nodes := make(Message, 0, len(m.data)+len(added)+1024), m.Nodes
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		const tensor = 4
		value := Message{}.Text(attributeName, "value").Bytes(attributeTensor, changed[name]).Int(attributeType, tensor)
		graph = graph.Bytes(graphNode, EncodeNode("Constant", nil, []string{name}, value))
	}
	replaced := func(name string) bool { return changed[name] != nil }
	var model Message
	for part := range r.fields(m.data) {
		if part.number != modelGraph {
			model = append(model, part.whole...)
			continue
		}
		for f := range r.fields(part.bytes) {
			keep := f.number != graphOutput && f.number != graphValueInfo
			switch f.number {
			case graphNode:
				keep, nodes = !slices.Contains(cut, nodes[0]) && !slices.ContainsFunc(nodes[0].Outputs, replaced), nodes[1:]
			case graphInitializer:
				keep = !replaced(string(r.find(f.bytes, tensorName).bytes))
			case graphInput: // old files list their constants here too
				keep = !replaced(readValue(&r, f.bytes).Name)
			}
			if f.number == graphInput && readValue(&r, f.bytes).Name == m.Inputs[0].Name {
				graph = graph.Bytes(graphInput, EncodeValue(inputs[0]))
			} else if keep {
				graph = append(graph, f.whole...)
			}
		}
	}
	return model.Bytes(modelGraph, append(graph, added...)), inputs, outputs
}

// Folds reports whether the model begins as YOLOX does, by slicing each 2x2
// block of its input into channels: top left, bottom left, top right, bottom right.
func (m *Model) Folds() bool { return m.folding() != nil }

// folding returns the Concat that ends those steps, and then the Slices.
func (m *Model) folding() []*Node {
	first := slices.IndexFunc(m.Nodes, func(n *Node) bool { return n.Op == "Concat" })
	if first < 0 || m.Nodes[first].Int("axis", 0) != 1 || len(m.Nodes[first].Inputs) != 4 || len(m.Nodes[first].Outputs) != 1 {
		return nil
	}
	steps := []*Node{m.Nodes[first]}
	inner := []string{m.Inputs[0].Name}
	for block, name := range steps[0].Inputs {
		want := map[int64]int64{2: int64(block % 2), 3: int64(block / 2)} // the start along each axis
		for len(want) > 0 {
			node := m.producers[name]
			if node == nil || !m.takesEveryOther(node, want) {
				return nil
			}
			steps, inner, name = append(steps, node), append(inner, name), node.Inputs[0]
		}
		if name != m.Inputs[0].Name {
			return nil
		}
	}
	for _, node := range m.Nodes {
		if !slices.Contains(steps, node) && slices.ContainsFunc(node.Inputs, func(name string) bool { return slices.Contains(inner, name) }) {
			return nil
		}
	}
	return steps
}

// takesEveryOther reports whether node slices with step 2 from the wanted starts, and strikes those axes out.
func (m *Model) takesEveryOther(node *Node, want map[int64]int64) bool {
	if node.Op != "Slice" || len(node.Inputs) != 5 {
		return false
	}
	starts, ends, axes, steps := m.integers[node.Inputs[1]], m.integers[node.Inputs[2]], m.integers[node.Inputs[3]], m.integers[node.Inputs[4]]
	if n := len(axes); n == 0 || len(starts) != n || len(ends) != n || len(steps) != n {
		return false
	}
	for i, axis := range axes {
		if start, ok := want[axis]; !ok || starts[i] != start || ends[i] < math.MaxInt32 || steps[i] != 2 {
			return false
		}
		delete(want, axis)
	}
	return true
}

// EncodeValue encodes the declaration of an input or output.
func EncodeValue(v Value) Message {
	tensor := Message{}.Int(typeElement, Code(v.Element))
	if v.Shape != nil {
		var shape Message
		for _, length := range v.Shape {
			var axis Message
			if length >= 0 {
				axis = axis.Int(axisLength, length)
			}
			shape = shape.Bytes(shapeAxis, axis)
		}
		tensor = tensor.Bytes(typeShape, shape)
	}
	return Message{}.Text(valueName, v.Name).Bytes(valueType, Message{}.Bytes(typeTensor, tensor))
}

// EncodeNode encodes an operation.
func EncodeNode(op string, inputs, outputs []string, attributes ...Message) Message {
	node := Message{}.Text(nodeInput, inputs...).Text(nodeOutput, outputs...).Text(nodeOp, op)
	for _, attribute := range attributes {
		node = node.Bytes(nodeAttribute, attribute)
	}
	return node
}

// EncodeInt encodes an integer attribute.
func EncodeInt(name string, value int) Message {
	const integer = 2
	return Message{}.Text(attributeName, name).Int(attributeInt, value).Int(attributeType, integer)
}
