package ort

// #include "api.h"
import "C"

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/internal/onnx"
	"github.com/frameloom/frameloom/media"
)

// Settings say where a model runs. With only Dir, that is the CPU.
type Settings struct {
	// Dir holds the model's external weights, if it has any.
	Dir string
	// Providers are offered each layer in order, before the CPU. The first must take some.
	Providers []Provider
	// Memory is where the tensors of every call lie.
	Memory Memory
}

// Memory describes a device's memory to the runtime. The zero value is the host's.
type Memory struct {
	// Name is the runtime's for that kind of memory, such as Cuda.
	Name    string
	Ordinal int
	Address func(device.Memory) uintptr
}

// Session is a loaded model. Calls may overlap, and each uses no thread of the CPU but its caller's.
type Session struct {
	native  *C.OrtSession
	memory  *C.OrtMemoryInfo
	address func(device.Memory) uintptr
	names   texts // of the inputs, then the outputs
	outputs []onnx.Value

	// seen has the shapes of recent calls. With them, another call of that shape
	// writes straight into pooled memory, unless outputs have been seen to vary.
	mu     sync.Mutex
	seen   []shapes
	varies atomic.Bool
}

type shapes struct{ inputs, outputs []media.Shape }

// NewSession loads a model.
func NewSession(model []byte, inputs, outputs []onnx.Value, settings Settings) (*Session, error) {
	if _, err := Load(); err != nil {
		return nil, err
	}
	s := &Session{outputs: outputs, address: settings.Memory.Address}
	for _, value := range slices.Concat(inputs, outputs) {
		s.names.add(value.Name)
	}
	if err := s.open(model, settings); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Session) open(model []byte, settings Settings) error {
	var (
		kept    texts
		options *C.OrtSessionOptions
		native  *C.OrtSession
		memory  *C.OrtMemoryInfo
	)
	defer func() {
		s.native, s.memory = native, memory
		C.fl_ort_free_options(options)
		kept.free()
	}()
	if err := check(C.fl_ort_new_options(&options)); err != nil {
		return err
	}
	config := map[string]string{"session.model_external_initializers_file_folder_path": settings.Dir}
	if len(settings.Providers) > 0 {
		config["session.record_ep_graph_assignment_info"] = "1"
	}
	for key, value := range config {
		if err := check(C.fl_ort_configure(options, kept.add(key), kept.add(value))); err != nil {
			return err
		}
	}
	for _, provider := range settings.Providers {
		if err := addProvider(options, provider); err != nil {
			return err
		}
	}
	if err := check(C.fl_ort_new_session(unsafe.Pointer(&model[0]), C.size_t(len(model)), options, &native)); err != nil {
		return err
	}
	if len(settings.Providers) > 0 {
		var uses C.int
		name := settings.Providers[0].Name
		if err := check(C.fl_ort_uses(native, kept.add(name), &uses)); err != nil {
			return err
		} else if uses == 0 {
			return fmt.Errorf("ONNX Runtime's %s takes none of its layers; choose another device or engine", name)
		}
	}
	return check(C.fl_ort_new_memory(kept.add(cmp.Or(settings.Memory.Name, "Cpu")), C.int(settings.Memory.Ordinal), &memory))
}

func tryProvider(provider Provider) error {
	var options *C.OrtSessionOptions
	defer func() { C.fl_ort_free_options(options) }()
	if err := check(C.fl_ort_new_options(&options)); err != nil {
		return err
	}
	return addProvider(options, provider)
}

func addProvider(options *C.OrtSessionOptions, provider Provider) error {
	if provider.Name == CPU { // it is always there, and last
		return nil
	}
	var name, keys, values texts
	defer name.free()
	defer keys.free()
	defer values.free()
	for key, value := range provider.Options {
		keys.add(key)
		values.add(value)
	}
	return check(C.fl_ort_add_provider(options, name.add(provider.Name), keys.array(), values.array(), C.size_t(len(keys))))
}

// Close frees the session, once no call is running.
func (s *Session) Close() error {
	C.fl_ort_free_session(s.native, s.memory)
	s.native, s.memory = nil, nil
	s.names.free()
	return nil
}
