// Package onnx reads the header and the graph of an ONNX file, and rewrites its ends.
package onnx

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/frameloom/frameloom/media"
)

// Model is a parsed file.
type Model struct {
	Metadata        map[string]string
	Inputs, Outputs []Value
	Nodes           []*Node
	// External lists the files, relative to the model's folder, that hold weights.
	External []string

	data      []byte
	producers map[string]*Node
	constants map[string][]byte
	integers  map[string][]int64 // the small int64 constants
}

// Value is an input or output. Its Shape is nil if even the number of axes is unknown.
type Value struct {
	Name    string
	Element media.Element
	Shape   media.Shape
}

func (v Value) String() string {
	if v.Shape == nil {
		return fmt.Sprintf("%s %s", v.Name, v.Element)
	}
	return fmt.Sprintf("%s %s %s", v.Name, v.Element, v.Shape)
}

// Node is one operation.
type Node struct {
	Op              string
	Inputs, Outputs []string
	attributes      map[string][]byte
}

var elements = []media.Element{
	1: media.Float32, 2: media.Uint8, 3: media.Int8, 6: media.Int32, 7: media.Int64, 9: media.Bool, 10: media.Float16, 11: media.Float64,
}

// Code is ONNX's number for an element type.
func Code(element media.Element) int { return slices.Index(elements, element) }

// ElementOf is the reverse of [Code]. The result's Size is 0 for a type that tensors cannot have.
func ElementOf(code uint64) media.Element {
	if code < uint64(len(elements)) && elements[code] != "" {
		return elements[code]
	}
	return media.Element(fmt.Sprintf("ONNX type %d", code))
}

// Parse reads a model, which keeps data.
func Parse(data []byte) (*Model, error) {
	m := &Model{Metadata: map[string]string{}, data: data, producers: map[string]*Node{}, constants: map[string][]byte{}, integers: map[string][]int64{}}
	var r reader
	for f := range r.fields(data) {
		switch f.number {
		case modelGraph:
			m.readGraph(&r, f.bytes)
		case modelMetadata:
			m.Metadata[string(r.find(f.bytes, entryKey).bytes)] = string(r.find(f.bytes, entryValue).bytes)
		}
	}
	if r.err != nil || len(m.Inputs) == 0 || len(m.Outputs) == 0 {
		return nil, errMalformed
	}
	return m, nil
}

func (m *Model) readGraph(r *reader, graph []byte) {
	weights := map[string]bool{}
	for f := range r.fields(graph) {
		switch f.number {
		case graphNode:
			m.readNode(r, f.bytes)
		case graphInitializer:
			name := string(r.find(f.bytes, tensorName).bytes)
			weights[name] = true
			m.readTensor(r, name, f.bytes)
		case graphInput:
			m.Inputs = append(m.Inputs, readValue(r, f.bytes))
		case graphOutput:
			m.Outputs = append(m.Outputs, readValue(r, f.bytes))
		}
	}
	// Old files list their weights among the inputs.
	m.Inputs = slices.DeleteFunc(m.Inputs, func(v Value) bool { return weights[v.Name] })
}

func (m *Model) readNode(r *reader, message []byte) {
	node := &Node{attributes: map[string][]byte{}}
	for f := range r.fields(message) {
		switch f.number {
		case nodeInput:
			node.Inputs = append(node.Inputs, string(f.bytes))
		case nodeOutput:
			node.Outputs = append(node.Outputs, string(f.bytes))
			m.producers[string(f.bytes)] = node
		case nodeOp:
			node.Op = string(f.bytes)
		case nodeAttribute:
			node.attributes[string(r.find(f.bytes, attributeName).bytes)] = f.bytes
		}
	}
	if node.Op == "Constant" && len(node.Outputs) == 1 {
		m.readTensor(r, node.Outputs[0], r.find(node.attributes["value"], attributeTensor).bytes)
	}
	m.Nodes = append(m.Nodes, node)
}

func (m *Model) readTensor(r *reader, name string, message []byte) {
	const small = 64
	m.constants[name] = message
	integers := ElementOf(r.find(message, tensorElement).varint) == media.Int64
	for f := range r.fields(message) {
		switch {
		case f.number == tensorExternal && string(r.find(f.bytes, entryKey).bytes) == "location":
			if file := string(r.find(f.bytes, entryValue).bytes); !slices.Contains(m.External, file) {
				m.External = append(m.External, file)
			}
		case !integers || len(f.bytes) > small:
		case f.number == tensorRaw:
			for rest := f.bytes; len(rest) >= 8; rest = rest[8:] {
				m.integers[name] = append(m.integers[name], int64(binary.LittleEndian.Uint64(rest)))
			}
		case f.number == tensorInt64s:
			for _, value := range r.ints(f.whole, tensorInt64s) {
				m.integers[name] = append(m.integers[name], int64(value))
			}
		}
	}
}

func readValue(r *reader, message []byte) Value {
	tensor := r.find(r.find(message, valueType).bytes, typeTensor).bytes
	value := Value{Name: string(r.find(message, valueName).bytes), Element: ElementOf(r.find(tensor, typeElement).varint)}
	if shape := r.find(tensor, typeShape); shape.whole != nil {
		value.Shape = media.Shape{}
		for axis := range r.fields(shape.bytes) {
			length := int(r.find(axis.bytes, axisLength).varint)
			if length <= 0 {
				length = -1
			}
			value.Shape = append(value.Shape, length)
		}
	}
	return value
}

// Giver returns the node that gives a value, or nil.
func (m *Model) Giver(name string) *Node { return m.producers[name] }

// Producer returns the node that gives a value, seeing through casts, or nil.
func (m *Model) Producer(name string) *Node {
	node := m.producers[name]
	for range 8 {
		if node == nil || len(node.Inputs) == 0 || !slices.Contains([]string{"Cast", "Identity", "QuantizeLinear", "DequantizeLinear"}, node.Op) {
			break
		}
		node = m.producers[node.Inputs[0]]
	}
	return node
}

// Uses reports whether any node has one of the operations.
func (m *Model) Uses(ops ...string) bool {
	return slices.ContainsFunc(m.Nodes, func(n *Node) bool { return slices.Contains(ops, n.Op) })
}

// LastSteps returns the operations on the data between the last layers with weights and an output.
func (m *Model) LastSteps(output string) map[string]bool {
	ops, seen := map[string]bool{}, map[*Node]bool{}
	for names := []string{output}; len(names) > 0; names = names[1:] {
		node := m.producers[names[0]]
		if node == nil || seen[node] || len(node.Inputs) == 0 {
			continue
		}
		seen[node] = true
		switch node.Op {
		case "Conv", "ConvInteger", "QLinearConv", "MatMul", "Gemm", "Shape":
		case "Reshape", "Slice", "Expand": // their other inputs are sizes, not data
			ops[node.Op], names = true, append(names, node.Inputs[0])
		default:
			ops[node.Op], names = true, append(names, node.Inputs...)
		}
	}
	return ops
}
