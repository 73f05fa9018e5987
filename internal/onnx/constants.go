package onnx

import (
	"encoding/binary"
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/frameloom/frameloom/media"
)

// Integers returns a small int64 constant, or nil.
func (m *Model) Integers(name string) []int64 { return m.integers[name] }

// Floats returns a float32 constant that lies in the file and is not empty, or nil.
func (m *Model) Floats(name string) (values []float32, shape media.Shape) {
	var r reader
	message := m.constants[name]
	for f := range r.fields(message) {
		if f.number == tensorRaw || f.number == tensorFloats {
			values = make([]float32, len(f.bytes)/4)
			for i := range values {
				values[i] = math.Float32frombits(binary.LittleEndian.Uint32(f.bytes[4*i:]))
			}
		}
	}
	shape, left := r.ints(message, tensorDims), len(values)
	for _, length := range shape {
		if length <= 0 || left%length != 0 {
			return nil, nil
		}
		left /= length
	}
	if left != 1 || ElementOf(r.find(message, tensorElement).varint) != media.Float32 {
		return nil, nil
	}
	return values, shape
}

// Ints returns an attribute of one integer or several, or nil.
func (n *Node) Ints(name string) []int {
	var r reader
	return append(r.ints(n.attributes[name], attributeInt), r.ints(n.attributes[name], attributeInts)...)
}

// Int returns the first of [Node.Ints], if there is one.
func (n *Node) Int(name string, otherwise int) int { return append(n.Ints(name), otherwise)[0] }

// Text returns a string attribute.
func (n *Node) Text(name string) string {
	return string(new(reader).find(n.attributes[name], attributeText).bytes)
}

// ints reads a repeated field, packed or not.
func (r *reader) ints(message []byte, number protowire.Number) (values []int) {
	for f := range r.fields(message) {
		if f.number == number && f.bytes == nil {
			values = append(values, int(f.varint))
		}
		for rest := f.bytes; f.number == number && len(rest) > 0; {
			value, size := protowire.ConsumeVarint(rest)
			if size < 0 {
				break
			}
			values, rest = append(values, int(value)), rest[size:]
		}
	}
	return values
}
