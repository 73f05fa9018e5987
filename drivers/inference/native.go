package inference

import (
	"errors"
	"fmt"

	"golang.org/x/sys/cpu"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/internal/convnet"
	"github.com/frameloom/frameloom/internal/onnx"
	"github.com/frameloom/frameloom/media"
)

// NativePrecisions lists those that the [Native] engine has on this CPU, the fastest first.
func NativePrecisions() (list []Precision) {
	for _, precision := range []Precision{BF16, F32} {
		if precision.kernels() != nil {
			list = append(list, precision)
		}
	}
	return list
}

// HasMatrixUnit reports whether this CPU has AMX, which OpenVINO uses and the [Native] engine does not.
func HasMatrixUnit() bool { return cpu.X86.HasAMXBF16 }

func (p Precision) kernels() *convnet.Kernels {
	return map[Precision]*convnet.Kernels{BF16: convnet.BF16, F32: convnet.F32}[p]
}

// WantScores says that rows with an objectness of least or more will be read. The [Native] engine works out
// only the rows that somebody has asked for this way.
func (m *Model) WantScores(least float32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.least = min(m.least, least)
}

type nativeSession struct {
	model *Model
	net   *convnet.Net
}

func (m *Model) openNative(variant Variant, data []byte) (session, error) {
	kernels := variant.Precision.kernels()
	if kernels == nil {
		return nil, fmt.Errorf("the native engine has no %s on this CPU", variant.Precision)
	}
	edited, err := onnx.Parse(data)
	if err != nil {
		return nil, err
	}
	net, err := convnet.New(edited, kernels)
	return nativeSession{m, net}, err
}

func (s nativeSession) Run(dev device.Device, inputs []media.Tensor) ([]media.Tensor, error) {
	output, err := media.NewTensor(dev, media.Float32, s.net.Shape())
	if err != nil {
		return nil, err
	}
	s.model.mu.Lock()
	least := s.model.least
	s.model.mu.Unlock()
	if err := s.net.Run(media.Values[float32](output), media.Values[float32](inputs[0]), least); err != nil {
		output.Release()
		return nil, err
	}
	return []media.Tensor{output}, nil
}

func (nativeSession) Close() error { return nil }

func nativeVersion() (string, error) {
	if len(NativePrecisions()) == 0 {
		return "", errors.New("the native engine needs an x86 CPU with AVX2")
	}
	return convnet.Version, nil
}
