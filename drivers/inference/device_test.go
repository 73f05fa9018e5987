package inference

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/device/cpu"
	"github.com/frameloom/frameloom/internal/cuda/cudatest"
	"github.com/frameloom/frameloom/internal/devicetest"
	"github.com/frameloom/frameloom/internal/onnx"
	"github.com/frameloom/frameloom/internal/onnx/onnxtest"
	"github.com/frameloom/frameloom/internal/ort"
	"github.com/frameloom/frameloom/media"
)

func moved(t *testing.T, from *media.Tensors, to device.Device) *media.Tensors {
	t.Helper()
	clone, event, err := from.CopyTo(to)
	if err == nil && event != nil {
		err = event.Wait(context.Background())
	}
	if err != nil {
		t.Fatal(err)
	}
	return clone.(*media.Tensors)
}

// echo is a session that gives its inputs back, and notes them.
type echo struct {
	session
	t   *testing.T
	got []uint8
}

func (e *echo) Run(dev device.Device, inputs []media.Tensor) ([]media.Tensor, error) {
	down := moved(e.t, &media.Tensors{List: inputs}, cpu.New())
	e.got = down.List[0].Bytes
	return moved(e.t, down, dev).List, nil
}

func TestBatchesAreStackedOnTheirDevice(t *testing.T) {
	dev, host := devicetest.OpenCL(t), cpu.New()
	rows := [][]uint8{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}}
	var batch []*media.Tensors
	for _, row := range rows {
		tensor := media.Tensor{Memory: device.Borrow(host, row, nil), Element: media.Uint8, Shape: media.Shape{1, 3}}
		batch = append(batch, moved(t, &media.Tensors{List: []media.Tensor{tensor}}, dev))
	}
	s := &echo{t: t}
	results, err := runBatch(s, dev, batch, 4, nil)
	if err != nil || len(results) != 3 || !slices.Equal(s.got, slices.Concat(slices.Concat(rows...), rows[0])) {
		t.Fatal(s.got, results, err)
	}
	for i, result := range results {
		if got := moved(t, result, host).List[0].Bytes; result.Device() != dev || !slices.Equal(got, rows[i]) {
			t.Errorf("item %d: %v on %s", i, got, result.Device().Name())
		}
		result.Release()
		batch[i].Release()
	}
}

func scaling(t *testing.T, weight float32) *Model {
	var b onnxtest.Builder
	b.Output("y", b.Op("Mul", b.Input("x", media.Float32, 1, 1), b.Floats([]float32{weight}, 1)), media.Float32, 1, 1)
	m, err := Open(b.Save(t), 1)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = m.Close() })
	return m
}

func TestEnginesAreNeverSharedByMistake(t *testing.T) {
	t.Setenv("FRAMELOOM_CACHE", t.TempDir())
	base := Variant{Engine: TensorRT, Precision: F32, Device: "cuda:0"}
	half, other, shaped := base, base, base
	half.Precision, other.Device, shaped.Input = F16, "cuda:1", [3]int{3, 32, 32}
	folder := func(m *Model, v Variant) string {
		settings, err := m.cudaSettings(ort.Settings{}, v, m.Inputs)
		if err != nil || settings.Providers[1].Options["device_id"] != strings.TrimPrefix(v.Device, "cuda:") {
			t.Fatal(settings, err)
		}
		return settings.Providers[0].Options["trt_engine_cache_path"]
	}
	m := scaling(t, 2)
	all := []string{folder(m, base), folder(m, half), folder(m, other), folder(m, shaped), folder(scaling(t, 3), base)}
	if again := folder(scaling(t, 2), base); again != all[0] || len(slices.Compact(slices.Sorted(slices.Values(all)))) != len(all) {
		t.Errorf("folders %q, and %q for a copy of the first", all, again)
	}
}

func TestCompiledModelsAreKeptByDevice(t *testing.T) {
	t.Setenv("FRAMELOOM_CACHE", t.TempDir())
	for range 2 {
		m := scaling(t, 2)
		for _, name := range []string{"", "openvino:cpu"} {
			if err := m.Load(Variant{Engine: OpenVINO, Precision: F32, Device: name}); err != nil {
				t.Fatal(err)
			}
		}
	}
	if blobs, _ := filepath.Glob(filepath.Join(os.Getenv("FRAMELOOM_CACHE"), "compiled", "*", "*.blob")); len(blobs) != 2 || filepath.Dir(blobs[0]) == filepath.Dir(blobs[1]) {
		t.Errorf("kept %q", blobs)
	}
}

// The stand-in's addresses are the host's, so the CPU provider can take CUDA's place. It puts off every copy that is not waited for.
func TestTheRuntimeReadsAndWritesAGPUsMemory(t *testing.T) {
	gpu, host, m := cudatest.Open(t, 1), cpu.New(), scaling(t, 2)
	data, inputs, outputs := m.Rewrite(onnx.Edit{Shape: media.Shape{3, 1}})
	settings, err := m.cudaSettings(ort.Settings{}, Variant{Engine: ONNXRuntime, Device: gpu.Name()}, inputs)
	if err != nil || settings.Memory.Ordinal != 1 {
		t.Fatal(settings, err)
	}
	s, err := ort.NewSession(data, inputs, outputs, ort.Settings{Memory: ort.Memory{Address: settings.Memory.Address}})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	for round := range 3 {
		var batch []*media.Tensors
		for i := range 2 {
			tensor, _ := media.NewTensor(host, media.Float32, media.Shape{1, 1})
			media.Values[float32](tensor)[0] = float32(10*round + i + 1)
			batch = append(batch, moved(t, &media.Tensors{List: []media.Tensor{tensor}}, gpu))
		}
		results, err := runBatch(s, gpu, batch, 3, nil)
		if err != nil || len(results) != 2 {
			t.Fatal(results, err)
		}
		for i, result := range results {
			if got := media.Values[float32](moved(t, result, host).List[0])[0]; result.Device() != gpu || got != float32(2*(10*round+i+1)) {
				t.Errorf("round %d, item %d: %v on %s", round, i, got, result.Device().Name())
			}
			result.Release()
			batch[i].Release()
		}
	}
}
