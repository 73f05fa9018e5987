package ort_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unsafe"

	_ "github.com/yalue/onnxruntime_go" // its module has Microsoft's header

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/device/cpu"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/onnx"
	"github.com/frameloom/frameloom/internal/onnx/onnxtest"
	"github.com/frameloom/frameloom/internal/ort"
	"github.com/frameloom/frameloom/media"
)

func TestDeclarationsMatchTheHeader(t *testing.T) {
	module := strings.TrimSpace(string(fixture.Output(t, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/yalue/onnxruntime_go")))
	source := fixture.Write(t, filepath.Join(t.TempDir(), "check.c"), `
#include <onnxruntime_c_api.h>
#include "api.h"
#define FUNCTION(place, result, name, parameters) \
	_Static_assert(offsetof(OrtApi, name) == place * sizeof(void *), "place of " #name); \
	_Static_assert(__builtin_types_compatible_p(__typeof__(((OrtApi *)0)->name), result(*) parameters), "type of " #name);
FL_ORT_FUNCTIONS(FUNCTION)
#define CONSTANT(name, value) _Static_assert(name == value, #name);
FL_ORT_CONSTANTS(CONSTANT)
_Static_assert(offsetof(OrtApiBase, GetApi) == offsetof(fl_ort_base, GetApi), "GetApi");
_Static_assert(offsetof(OrtApiBase, GetVersionString) == offsetof(fl_ort_base, GetVersionString), "GetVersionString");
`)
	fixture.Output(t, "cc", "-fsyntax-only", "-I.", "-I"+module, source)
}

// hidden is a device whose memory the runtime can reach only by its address.
type hidden struct {
	device.Device
	copies int
}

func (h *hidden) Alloc(size int) (device.Memory, error) {
	block, err := h.Device.Alloc(size)
	block.Device, block.Handle, block.Bytes = h, block.Bytes, nil
	return block, err
}

func (h *hidden) Copy(dst, src device.Memory) (device.Event, error) {
	h.copies++
	copy(dst.Handle.([]byte), src.Bytes)
	return nil, nil
}

func floats(m device.Memory) []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(&m.Handle.([]byte)[m.Offset])), m.Size/4)
}

func square(t *testing.T, settings ort.Settings) (*ort.Session, error) {
	var b onnxtest.Builder
	x := b.Input("x", media.Float32, -1)
	b.Output("y", b.Op("Mul", x, x), media.Float32, -1)
	data := fixture.Read(t, b.Save(t))
	model, err := onnx.Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	return ort.NewSession(data, model.Inputs, model.Outputs, settings)
}

func TestTensorsStayOnTheirDevice(t *testing.T) {
	dev := &hidden{Device: cpu.New()}
	address := func(m device.Memory) uintptr { return uintptr(unsafe.Pointer(&floats(m)[0])) }
	session, err := square(t, ort.Settings{Memory: ort.Memory{Address: address}})
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	block, _ := dev.Alloc(16)
	copy(floats(block), []float32{1, 2, 3, 4})
	for _, count := range []int{2, 3, 2, 3, 2} {
		outputs, err := session.Run(dev, []media.Tensor{{Memory: block.Part(4, 4*count), Element: media.Float32, Shape: media.Shape{count}}})
		if err != nil || !slices.Equal(floats(outputs[0].Memory), []float32{4, 9, 16}[:count]) {
			t.Fatal(outputs, err)
		}
		outputs[0].Release()
	}
	if block.Release(); dev.copies != 2 || dev.InUse() != 0 {
		t.Errorf("%d copies for two shapes, and %d bytes in use", dev.copies, dev.InUse())
	}
	onHost, _ := media.NewTensor(cpu.New(), media.Float32, media.Shape{1})
	if _, err := session.Run(dev, []media.Tensor{onHost}); err == nil || !strings.Contains(err.Error(), "another device") {
		t.Errorf("a tensor of the host: %v", err)
	}
}

func TestAModelNeverFallsBackToTheCPU(t *testing.T) {
	cases := map[string]string{"AbacusExecutionProvider": "Unknown provider"}
	if all, _ := ort.Providers(); !slices.Contains(all, ort.CUDA) {
		cases["AzureExecutionProvider"] = "takes none of its layers"
		cases[ort.CUDA], cases[ort.TensorRT] = "not enabled", "not enabled"
		if err := ort.LoadTensorRT(); err == nil || !strings.Contains(err.Error(), "make gpu-runtime") {
			t.Errorf("the CPU build gives %v", err)
		}
	}
	for name, want := range cases {
		if _, err := square(t, ort.Settings{Providers: []ort.Provider{{Name: name}}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}
