// Package onnxtest builds small ONNX models for tests.
package onnxtest

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/frameloom/frameloom/internal/onnx"
	"github.com/frameloom/frameloom/media"
)

// Builder collects a graph. Its methods return the name of the value that they add.
type Builder struct {
	graph, model onnx.Message
	values       int
}

func (b *Builder) name() string {
	b.values++
	return fmt.Sprint("v", b.values)
}

// Input declares an input; -1 is a free axis.
func (b *Builder) Input(name string, element media.Element, shape ...int) string {
	b.graph = b.graph.Bytes(11, onnx.EncodeValue(onnx.Value{Name: name, Element: element, Shape: shape}))
	return name
}

// Output gives a value out under a name. With no shape, it declares none.
func (b *Builder) Output(name, value string, element media.Element, shape ...int) {
	b.graph = b.graph.Bytes(1, onnx.EncodeNode("Identity", []string{value}, []string{name}))
	b.graph = b.graph.Bytes(12, onnx.EncodeValue(onnx.Value{Name: name, Element: element, Shape: shape}))
}

// Op adds an operation. Each argument is the name of an input, or an attribute.
func (b *Builder) Op(op string, arguments ...any) string {
	var (
		inputs     []string
		attributes []onnx.Message
	)
	for _, argument := range arguments {
		if attribute, ok := argument.(onnx.Message); ok {
			attributes = append(attributes, attribute)
		} else {
			inputs = append(inputs, argument.(string))
		}
	}
	outputs := []string{b.name()}
	if op == "TopK" {
		outputs = append(outputs, b.name())
	}
	b.graph = b.graph.Bytes(1, onnx.EncodeNode(op, inputs, outputs, attributes...))
	return outputs[0]
}

// Cast adds a conversion.
func (b *Builder) Cast(value string, to media.Element) string {
	return b.Op("Cast", value, onnx.EncodeInt("to", onnx.Code(to)))
}

// Ints encodes an attribute that is a list of integers.
func Ints(name string, values ...int) onnx.Message {
	return onnx.Message{}.Text(1, name).Int(8, values...).Int(20, 7)
}

// Floats adds a constant.
func (b *Builder) Floats(values []float32, shape ...int) string {
	return b.constant(media.Float32, values, shape)
}

// Int64s adds a constant with one axis.
func (b *Builder) Int64s(values ...int64) string {
	return b.constant(media.Int64, values, []int{len(values)})
}

func (b *Builder) constant(element media.Element, values any, shape []int) string {
	raw, _ := binary.Append(nil, binary.LittleEndian, values) // they are slices of numbers
	name := b.name()
	b.graph = b.graph.Bytes(5, onnx.Message{}.Int(1, shape...).Int(2, onnx.Code(element)).Text(8, name).Bytes(9, raw))
	return name
}

// External adds a float32 constant that is the whole of a file beside the model.
func (b *Builder) External(file string, shape ...int) string {
	name := b.name()
	tensor := onnx.Message{}.Int(1, shape...).Int(2, onnx.Code(media.Float32)).Text(8, name)
	b.graph = b.graph.Bytes(5, tensor.Bytes(13, onnx.Message{}.Text(1, "location").Text(2, file)).Int(14, 1))
	return name
}

// Metadata adds a key and its value.
func (b *Builder) Metadata(key, value string) {
	b.model = b.model.Bytes(14, onnx.Message{}.Text(1, key).Text(2, value))
}

// Save writes the model as model.onnx in a folder of its own, and returns its path.
func (b *Builder) Save(t testing.TB) string {
	t.Helper()
	const irVersion, opset = 8, 13
	path := filepath.Join(t.TempDir(), "model.onnx")
	model := b.model.Int(1, irVersion).Bytes(8, onnx.Message{}.Int(2, opset)).Bytes(7, b.graph.Text(2, "test"))
	if err := os.WriteFile(path, model, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}
