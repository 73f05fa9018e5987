package describe

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/frameloom/frameloom/device/cpu"
	"github.com/frameloom/frameloom/drivers/inference"
	"github.com/frameloom/frameloom/internal/fixture"
)

func TestTheChoiceOfEngineIsKept(t *testing.T) {
	cache := t.TempDir()
	t.Setenv("FRAMELOOM_CACHE", cache)
	model, err := inference.Open(fixture.Data(t, "models/mnist.onnx"), 1)
	if err != nil {
		t.Fatal(err)
	}
	defer model.Close()
	r, err := newReader(model, cpu.New(), &job{task: classifying, resize: "auto"})
	if err != nil {
		t.Fatal(err)
	}
	first := r.fastest(cpu.New())
	kept, _ := filepath.Glob(filepath.Join(cache, "engines/*"))
	if len(kept) != 1 || string(fixture.Read(t, kept[0])) != string(first.Engine) {
		t.Fatalf("%v was chosen, and the cache has %v", first, kept)
	}
	for _, want := range []inference.Variant{openVINO, inference.Exact} {
		if fixture.Write(t, kept[0], string(want.Engine)); r.fastest(cpu.New()) != want {
			t.Errorf("the cache says %v in vain", want.Engine)
		}
	}
	if t.Setenv("FRAMELOOM_CACHE", os.DevNull); r.fastest(cpu.New()) != inference.Exact {
		t.Error("without a cache, every run must take the same engine")
	}
}

func TestEnginesMustAgree(t *testing.T) {
	want := []float32{3, 4}
	if !agree([]float32{3.001, 4}, want) || agree([]float32{3.1, 4}, want) || agree([]float32{float32(math.NaN()), 4}, want) || agree(nil, want) {
		t.Error("only rounding may differ")
	}
}
