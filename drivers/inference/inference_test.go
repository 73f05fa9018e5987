package inference_test

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/device/cpu"
	"github.com/frameloom/frameloom/drivers/inference"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/onnx/onnxtest"
	"github.com/frameloom/frameloom/media"
)

var (
	host    = cpu.New()
	engines = []inference.Variant{inference.Exact, {Engine: inference.OpenVINO, Precision: inference.F32}}
)

func open(t *testing.T, path string) *inference.Model {
	t.Helper()
	t.Setenv("FRAMELOOM_CACHE", t.TempDir())
	model, err := inference.Open(path, 2)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = model.Close() })
	return model
}

func item(t *testing.T, rows ...[]float32) *media.Tensors {
	tensors := &media.Tensors{Note: rows}
	for _, row := range rows {
		tensor, err := media.NewTensor(host, media.Float32, media.Shape{1, len(row)})
		if err != nil {
			t.Fatal(err)
		}
		copy(media.Values[float32](tensor), row)
		tensors.List = append(tensors.List, tensor)
	}
	return tensors
}

func sumAndProduct(t *testing.T, batch int) string {
	var b onnxtest.Builder
	x, y := b.Input("x", media.Float32, batch, 2), b.Input("y", media.Float32, batch, 2)
	b.Output("sum", b.Op("Add", x, y), media.Float32, batch, 2)
	b.Output("product", b.Cast(b.Op("Mul", x, y), media.Float16), media.Float16, batch, 2)
	return b.Save(t)
}

func TestBatches(t *testing.T) {
	for _, variant := range engines {
		for _, batch := range []int{1, 2, 4, -1} {
			t.Run(string(variant.Engine)+strconv.Itoa(batch), func(t *testing.T) {
				model, before := open(t, sumAndProduct(t, batch)), host.InUse()
				for _, count := range []int{3, 3, 1, 5} {
					var items []*media.Tensors
					for i := range count {
						items = append(items, item(t, []float32{float32(i), 1}, []float32{3, 4}))
					}
					results, err := model.Run(variant, host, items...)
					if err != nil || len(results) != count {
						t.Fatal(len(results), err)
					}
					for i, result := range results {
						sum, product := media.Values[float32](result.List[0]), media.Values[float32](result.List[1])
						if !slices.Equal(sum, []float32{float32(i + 3), 5}) || !slices.Equal(product, []float32{float32(3 * i), 4}) || result.Note == nil {
							t.Errorf("item %d of %d: %v %v", i, count, sum, product)
						}
						result.Release()
						items[i].Release()
					}
				}
				if host.InUse() != before {
					t.Errorf("%d bytes were not returned", host.InUse()-before)
				}
			})
		}
	}
}

func TestOutputsWhoseShapeDependsOnTheData(t *testing.T) {
	var b onnxtest.Builder
	b.Output("where", b.Op("NonZero", b.Input("x", media.Float32, 1, 3)), media.Int64, 2, -1)
	for _, variant := range engines {
		model := open(t, b.Save(t))
		for _, row := range [][]float32{{1, 1, 1}, {1, 1, 1}, {0, 0, 1}, {0, 0, 0}, {1, 0, 1}} {
			results, err := model.Run(variant, host, item(t, row))
			if want := int(row[0] + row[1] + row[2]); err != nil || results[0].List[0].Shape[1] != want {
				t.Fatalf("%s, %v: %v, %v", variant.Engine, row, results, err)
			}
			results[0].Release()
		}
	}
}

func TestExternalWeights(t *testing.T) {
	var b onnxtest.Builder
	b.Output("y", b.Op("Add", b.Input("x", media.Float32, 1, 1), b.External("weights", 1)), media.Float32, 1, 1)
	path := b.Save(t)
	weights := fixture.Write(t, filepath.Join(filepath.Dir(path), "weights"), []byte{0, 0, 0, 0x40})
	model := open(t, path)
	results, err := model.Run(inference.Exact, host, item(t, []float32{1}))
	if err != nil || media.Values[float32](results[0].List[0])[0] != 3 {
		t.Fatal(results, err)
	}
	if fixture.Write(t, weights, []byte{0, 0, 0, 0}); open(t, path).SHA256 == model.SHA256 {
		t.Error("other weights have the same sum")
	}
}

func TestErrorsNameTheModelAndTheCause(t *testing.T) {
	dir, whole := t.TempDir(), fixture.Read(t, sumAndProduct(t, 1))
	var unknown, outside onnxtest.Builder
	unknown.Output("y", unknown.Op("Frobnicate", unknown.Input("x", media.Float32, 1, 2)), media.Float32)
	outside.Output("y", outside.Op("Add", outside.Input("x", media.Float32, 1), outside.External("../weights", 1)), media.Float32)
	for path, want := range map[string]string{
		dir + "/missing.onnx":                   "no such file",
		dir:                                     "must be a file",
		fixture.Write(t, dir+"/empty.onnx", ""): "not an ONNX model",
		fixture.Write(t, dir+"/page.onnx", "<!DOCTYPE html>"):   "not an ONNX model",
		fixture.Write(t, dir+"/cut.onnx", whole[:len(whole)/2]): "cut short",
		unknown.Save(t):                     "Frobnicate",
		outside.Save(t):                     "outside its folder",
		sumAndProduct(t, 1):                 "takes 2 inputs, but got 1",
		onnxtest.RedCells{}.Build().Save(t): "takes images float32 1x3x416x416, but got float32 1x2",
	} {
		model, err := inference.Open(path, 1)
		if err == nil {
			_, err = model.Run(inference.Exact, host, item(t, []float32{1, 2}))
			_ = model.Close()
		}
		if err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %q, want %q", err, want)
		}
	}
}

func TestOpeningAndClosingKeepsMemoryFlat(t *testing.T) {
	t.Setenv("FRAMELOOM_CACHE", t.TempDir())
	const weights = 1 << 18 // 1 MB, so that keeping them would show
	var b onnxtest.Builder
	b.Output("y", b.Op("MatMul", b.Input("x", media.Float32, 1, 1), b.Floats(slices.Repeat([]float32{1, 2}, weights/2), 1, weights)), media.Float32, 1, weights)
	path := b.Save(t)
	resident := func() int {
		debug.FreeOSMemory()
		pages, _ := strconv.Atoi(string(bytes.Fields(fixture.Read(t, "/proc/self/statm"))[1]))
		return pages * os.Getpagesize()
	}
	for _, variant := range engines {
		var before int
		for round := range 240 {
			if round == 40 {
				before = resident()
			}
			model, err := inference.Open(path, 2)
			if err != nil {
				t.Fatal(err)
			}
			input := item(t, []float32{1})
			results, err := model.Run(variant, host, input)
			if err != nil {
				t.Fatal(err)
			}
			input.Release()
			_ = model.Close()
			results[0].Release() // outputs outlive their session
		}
		if grown := resident() - before; grown > 80<<20 {
			t.Errorf("%s: 200 models left %d MB", variant.Engine, grown>>20)
		}
	}
}

func TestFoldingGivesTheSameOutputs(t *testing.T) {
	model := open(t, fixture.Data(t, "models/yolox_nano.onnx"))
	if !model.Folds() || open(t, fixture.Data(t, "models/yolov5n.onnx")).Folds() {
		t.Fatal("only YOLOX begins by folding")
	}
	plain, _ := media.NewTensor(host, media.Float32, media.Shape{1, 3, 64, 96})
	folded, _ := media.NewTensor(host, media.Float32, media.Shape{1, 12, 32, 48})
	for i := range plain.Shape.Count() {
		c, y, x := i/(64*96), i/96%64, i%96
		media.Values[float32](plain)[i] = float32(i * 31 % 251)
		media.Values[float32](folded)[((c+3*(y%2+x%2*2))*32+y/2)*48+x/2] = float32(i * 31 % 251)
	}
	var outputs [][]float32
	for _, input := range []media.Tensor{plain, folded} {
		variant := inference.Exact
		variant.Input, variant.Folded = [3]int(input.Shape[1:]), input.Shape[1] == 12
		results, err := model.Run(variant, host, &media.Tensors{List: []media.Tensor{input}})
		if err != nil {
			t.Fatal(err)
		}
		outputs = append(outputs, media.Values[float32](results[0].List[0]))
	}
	if len(outputs[0]) != 126*85 || !slices.EqualFunc(outputs[0], outputs[1], func(a, b float32) bool { return max(a-b, b-a) < 1e-4 }) {
		t.Error("the outputs differ")
	}
}
