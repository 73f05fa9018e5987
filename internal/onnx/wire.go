package onnx

import (
	"errors"
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

// Field numbers of onnx.proto, as MESSAGEField.
const (
	modelGraph, modelMetadata = 7, 14

	graphNode, graphInitializer, graphInput, graphOutput, graphValueInfo = 1, 5, 11, 12, 13

	nodeInput, nodeOutput, nodeOp, nodeAttribute = 1, 2, 4, 5

	attributeName, attributeInt, attributeText, attributeTensor, attributeInts, attributeType = 1, 3, 4, 5, 8, 20

	tensorDims, tensorElement, tensorFloats, tensorInt64s, tensorName, tensorRaw, tensorExternal = 1, 2, 4, 7, 8, 9, 13

	valueName, valueType               = 1, 2
	typeTensor, typeElement, typeShape = 1, 1, 2
	shapeAxis, axisLength              = 1, 1
	entryKey, entryValue               = 1, 2
)

var errMalformed = errors.New("it is not an ONNX model, or was cut short")

type field struct {
	number protowire.Number
	whole  []byte // with its tag
	bytes  []byte
	varint uint64
}

// reader walks messages, and remembers whether any was malformed.
type reader struct{ err error }

func (r *reader) fields(message []byte) iter.Seq[field] {
	return func(yield func(field) bool) {
		for rest := message; len(rest) > 0; {
			number, kind, size := protowire.ConsumeField(rest)
			if size < 0 {
				r.err = errMalformed
				return
			}
			f := field{number: number, whole: rest[:size]}
			_, _, tag := protowire.ConsumeTag(rest)
			switch kind {
			case protowire.BytesType:
				f.bytes, _ = protowire.ConsumeBytes(rest[tag:])
			case protowire.VarintType:
				f.varint, _ = protowire.ConsumeVarint(rest[tag:])
			}
			if rest = rest[size:]; !yield(f) {
				return
			}
		}
	}
}

// find returns the first field of that number, which is zero if there is none.
func (r *reader) find(message []byte, number protowire.Number) field {
	for f := range r.fields(message) {
		if f.number == number {
			return f
		}
	}
	return field{}
}

// Message is an encoded protocol buffer message, built a field at a time.
type Message []byte

// Bytes adds a string, bytes or message field.
func (m Message) Bytes(number protowire.Number, value []byte) Message {
	return protowire.AppendBytes(protowire.AppendTag(m, number, protowire.BytesType), value)
}

// Text adds a string field for each value.
func (m Message) Text(number protowire.Number, values ...string) Message {
	for _, value := range values {
		m = m.Bytes(number, []byte(value))
	}
	return m
}

// Int adds an integer field for each value.
func (m Message) Int(number protowire.Number, values ...int) Message {
	for _, value := range values {
		m = protowire.AppendVarint(protowire.AppendTag(m, number, protowire.VarintType), uint64(value))
	}
	return m
}
