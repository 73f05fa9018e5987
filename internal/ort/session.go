package ort

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"unsafe"

	onnxruntime "github.com/yalue/onnxruntime_go"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/internal/onnx"
	"github.com/frameloom/frameloom/media"
)

// Session is a loaded model. Calls may overlap, and each runs on its caller's thread alone.
type Session struct {
	native  *onnxruntime.DynamicAdvancedSession
	outputs []onnx.Value
	// last has the shapes of the latest call. With them, the next call of that
	// shape writes into pooled memory, unless outputs have been seen to vary.
	last   atomic.Pointer[shapes]
	varies atomic.Bool
}

type shapes struct{ inputs, outputs []media.Shape }

// NewSession loads a model whose external weights, if any, are in dir.
func NewSession(model []byte, dir string, inputs, outputs []onnx.Value) (*Session, error) {
	if _, err := Load(); err != nil {
		return nil, err
	}
	options, err := onnxruntime.NewSessionOptions()
	if err != nil {
		return nil, err
	}
	defer options.Destroy() //nolint:errcheck // it fails only when done twice
	if err := errors.Join(
		options.SetIntraOpNumThreads(1), options.SetInterOpNumThreads(1),
		options.AddSessionConfigEntry("session.model_external_initializers_file_folder_path", dir),
	); err != nil {
		return nil, err
	}
	native, err := onnxruntime.NewDynamicAdvancedSessionWithONNXData(model, names(inputs), names(outputs), options)
	if err != nil {
		return nil, plain(err)
	}
	return &Session{native: native, outputs: outputs}, nil
}

func names(values []onnx.Value) []string {
	list := make([]string, len(values))
	for i, value := range values {
		list[i] = value.Name
	}
	return list
}

// Run returns the outputs, which the caller releases.
func (s *Session) Run(host device.Device, inputs []media.Tensor) ([]media.Tensor, error) {
	same := func(shape media.Shape, t media.Tensor) bool { return slices.Equal(shape, t.Shape) }
	last := s.last.Load()
	if last == nil || s.varies.Load() || !slices.EqualFunc(last.inputs, inputs, same) {
		return s.run(host, inputs, nil)
	}
	outputs, err := s.run(host, inputs, last.outputs)
	if err != nil {
		if outputs, err = s.run(host, inputs, nil); err == nil {
			s.varies.Store(true)
		}
	}
	return outputs, err
}

func (s *Session) run(host device.Device, inputs []media.Tensor, expected []media.Shape) (_ []media.Tensor, err error) {
	values := make([]onnxruntime.Value, len(inputs)+len(s.outputs))
	in, out := values[:len(inputs)], values[len(inputs):]
	results := media.Tensors{List: make([]media.Tensor, len(out))}
	defer func() {
		for _, value := range values {
			if value != nil {
				_ = value.Destroy() // it only frees
			}
		}
		if err != nil {
			results.Release()
		}
	}()
	for i, input := range inputs {
		if in[i], err = wrap(input); err != nil {
			return nil, err
		}
	}
	for i, shape := range expected {
		if results.List[i], err = media.NewTensor(host, s.outputs[i].Element, shape); err != nil {
			return nil, err
		}
		if out[i], err = wrap(results.List[i]); err != nil {
			return nil, err
		}
	}
	if err := s.native.Run(in, out); err != nil {
		return nil, plain(err)
	}
	if expected != nil {
		return results.List, nil
	}
	seen := &shapes{}
	for _, input := range inputs {
		seen.inputs = append(seen.inputs, input.Shape)
	}
	for i, value := range out {
		if results.List[i], err = unwrap(host, value); err != nil {
			return nil, err
		}
		seen.outputs = append(seen.outputs, results.List[i].Shape)
	}
	s.last.Store(seen)
	return results.List, nil
}

func wrap(t media.Tensor) (onnxruntime.Value, error) {
	shape := make(onnxruntime.Shape, len(t.Shape))
	for i, length := range t.Shape {
		shape[i] = int64(length)
	}
	value, err := onnxruntime.NewCustomDataTensor(shape, t.Bytes, onnxruntime.TensorElementDataType(onnx.Code(t.Element)))
	if err != nil {
		return nil, err
	}
	return value, nil
}

// unwrap takes over the Go memory into which the binding has copied an output.
func unwrap(host device.Device, value onnxruntime.Value) (media.Tensor, error) {
	tensor := media.Tensor{Element: onnx.ElementOf(uint64(value.DataType()))}
	for _, length := range value.GetShape() {
		tensor.Shape = append(tensor.Shape, int(length))
	}
	for _, data := range []func(onnxruntime.Value) ([]byte, bool){
		bytesOf[float32], bytesOf[float64], bytesOf[uint8], bytesOf[int8], bytesOf[int32], bytesOf[int64], bytesOf[bool],
	} {
		if bytes, ok := data(value); ok {
			tensor.Memory = device.Borrow(host, bytes, nil)
			return tensor, nil
		}
	}
	return tensor, fmt.Errorf("outputs of %s are not supported", tensor.Element)
}

func bytesOf[T onnxruntime.TensorData](value onnxruntime.Value) ([]byte, bool) {
	tensor, ok := value.(*onnxruntime.Tensor[T])
	if !ok {
		return nil, false
	}
	data := tensor.GetData()
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(data))), len(data)*int(unsafe.Sizeof(*new(T)))), true
}

// Close frees the session, once no call is running.
func (s *Session) Close() error { return s.native.Destroy() }
