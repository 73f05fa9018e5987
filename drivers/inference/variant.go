package inference

import (
	"errors"
	"slices"
	"sync"

	"golang.org/x/sys/cpu"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/internal/onnx"
	"github.com/frameloom/frameloom/internal/openvino"
	"github.com/frameloom/frameloom/internal/ort"
	"github.com/frameloom/frameloom/media"
)

// Engine is a runtime.
type Engine string

// The engines.
const (
	ONNXRuntime Engine = "onnxruntime"
	OpenVINO    Engine = "openvino"
	// TensorRT is ONNX Runtime with that provider.
	TensorRT Engine = "tensorrt"
	// Native is Frameloom's own, for YOLOX on the CPU. See [Model.WantScores].
	Native Engine = "native"
)

// Version loads the engine's library, and returns its version.
func (e Engine) Version() (string, error) {
	switch e {
	case OpenVINO:
		return openvino.Load()
	case Native:
		return nativeVersion()
	}
	return ort.Load()
}

// Precision is the arithmetic of a model's layers.
type Precision string

// The precisions. OpenVINO and the native engine have BF16, and OpenVINO and TensorRT have F16.
const (
	F32  Precision = "f32"
	F16  Precision = "f16"
	BF16 Precision = "bf16"
)

// HasBF16 reports whether this CPU computes in [BF16] natively.
func HasBF16() bool { return cpu.X86.HasAVX512BF16 || cpu.X86.HasAMXBF16 }

// Variant is one way to load a model.
type Variant struct {
	Engine    Engine
	Precision Precision
	// Input, unless zero, replaces the last three axes of the first input, which must have four.
	Input [3]int
	// Folded leaves out YOLOX's first slicing step; Input is then the shape after it.
	Folded bool
	// Device names where it runs, unless that is the CPU.
	Device string
}

// Exact is the model as exported: its own shape, 32-bit, on ONNX Runtime.
var Exact = Variant{Engine: ONNXRuntime, Precision: F32}

// Directed is a [media.Tensors] note that chooses the variant for its item.
type Directed interface {
	Variant() Variant
}

// session is what the engines have in common. Calls may overlap.
type session interface {
	Run(dev device.Device, inputs []media.Tensor) ([]media.Tensor, error)
	Close() error
}

type loaded struct {
	once sync.Once
	// inUse is held for reading during calls.
	inUse   sync.RWMutex
	session session
	inputs  []onnx.Value
	err     error
}

var errUnloaded = errors.New("it has been unloaded")

func (l *loaded) close() error {
	l.once.Do(func() {})
	l.inUse.Lock()
	defer l.inUse.Unlock()
	session := l.session
	l.session, l.err = nil, errUnloaded
	if session == nil {
		return nil
	}
	return session.Close()
}

// use returns a variant, loading it on first use. Unless it fails, call inUse.RUnlock.
func (m *Model) use(variant Variant) (*loaded, error) {
	m.mu.Lock()
	l := m.sessions[variant]
	if l == nil {
		l = &loaded{}
		m.sessions[variant] = l
	}
	m.mu.Unlock()
	l.once.Do(func() { l.err = m.load(variant, l) })
	l.inUse.RLock()
	if err := l.err; err != nil {
		l.inUse.RUnlock()
		return nil, m.blame(err)
	}
	return l, nil
}

func (m *Model) load(variant Variant, l *loaded) error {
	var edit onnx.Edit
	if variant.Input != [3]int{} {
		if len(m.Inputs[0].Shape) != 4 || variant.Folded && !m.Folds() {
			return errors.New("its input cannot be changed that way")
		}
		edit = onnx.Edit{Shape: slices.Concat(m.Inputs[0].Shape[:1], variant.Input[:]), Fold: variant.Folded}
	}
	data, inputs, outputs := m.Rewrite(edit)
	s, err := m.open(variant, data, inputs, outputs)
	if err == nil {
		l.session, l.inputs = s, inputs
	}
	return err
}

func (m *Model) open(variant Variant, data []byte, inputs, outputs []onnx.Value) (session, error) {
	if variant.Engine == Native {
		return m.openNative(variant, data)
	}
	if variant.Engine == OpenVINO {
		if len(m.External) > 0 {
			return nil, errors.New("a model with external weights runs on ONNX Runtime only")
		}
		return m.compile(variant, data, len(outputs))
	}
	settings, err := m.ortSettings(variant, inputs)
	if err != nil {
		return nil, err
	}
	return ort.NewSession(data, inputs, outputs, settings)
}

// Load loads a variant now, if it is not yet, so that its first call need not.
func (m *Model) Load(variant Variant) error {
	l, err := m.use(variant)
	if err == nil {
		l.inUse.RUnlock()
	}
	return err
}

// Unload frees a variant after the calls that are running.
func (m *Model) Unload(variant Variant) error {
	m.mu.Lock()
	l := m.sessions[variant]
	delete(m.sessions, variant)
	m.mu.Unlock()
	if l == nil {
		return nil
	}
	return l.close()
}
