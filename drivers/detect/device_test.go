package detect_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/devicetest"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/onnx/onnxtest"
	"github.com/frameloom/frameloom/media"
)

// wantSame allows for pixels that differ by a level or two, which may take an object across the least score.
func wantSame(t *testing.T, got, want outcome) {
	t.Helper()
	if got.err != nil || want.err != nil || len(got.frames) != len(want.frames) {
		t.Fatalf("%d frames and error %v, want %d and %v", len(got.frames), got.err, len(want.frames), want.err)
	}
	compared := 0
	for i := range want.frames {
		for _, pair := range [][2][]media.Object{{want.frames[i], got.frames[i]}, {got.frames[i], want.frames[i]}} {
			for _, o := range pair[0] {
				like := func(other media.Object) bool {
					return other.Class == o.Class && other.Box.IoU(o.Box) > 0.9 && max(other.Score-o.Score, o.Score-other.Score) < 0.05
				}
				if compared++; o.Score > 0.35 && !slices.ContainsFunc(pair[1], like) {
					t.Errorf("frame %d: %v is not among %v", i, o, pair[1])
				}
			}
		}
	}
	if compared == 0 {
		t.Error("there were no objects to compare")
	}
}

func TestOpenCLFindsTheSameObjectsInRealClips(t *testing.T) {
	devicetest.OpenCL(t)
	for _, name := range []string{"yolox_nano", "yolov5n"} {
		clip := fixture.Data(t, "video/pedestrians.avi")
		with := options{"model": fixture.Data(t, "models/"+name+".onnx"), "fps": 0.1, "exact": true}
		want := detect(t, clip, with)
		with["device"] = "opencl:0"
		got := detect(t, clip, with)
		wantSame(t, got, want)
		if got.copied["cpu>opencl:0"] == 0 {
			t.Errorf("nothing ran on the device: %v", got.copied)
		}
	}
}

// relay leaves frames on its device.
type relay struct {
	In  flowunit.In[*media.Frame]
	Out flowunit.Out[*media.Frame]

	bytes int
}

func (r *relay) Process(item flowunit.Item) error {
	r.bytes += r.In.Get(item).Size()
	r.Out.Forward(item, r.In)
	return nil
}

func (r *relay) onOpenCL(g *graphs.Graph) {
	g.AddValue("up", flowunit.Spec{Devices: []device.Kind{"opencl"}}, r).Set("device", "opencl:0")
	g.Connect("frames -> up -> find")
}

func TestFramesGoUpOnceAndOnlyTensorsComeDown(t *testing.T) {
	devicetest.OpenCL(t)
	model, up := onnxtest.RedCells{}.Build().Save(t), &relay{}
	want := detect(t, traffic(0, 20), options{"model": model, "exact": true})
	for _, with := range []options{{"before": up.onOpenCL}, {"device": "opencl:0"}} {
		with["model"], with["exact"] = model, true
		got := detect(t, traffic(0, 20), with)
		wantSame(t, got, want)
		if copies := map[string]int{"cpu>opencl:0": up.bytes, "opencl:0>cpu": 20 * 3 * 416 * 416 * 4}; !maps.Equal(got.copied, copies) {
			t.Errorf("copied %v, want %v", got.copied, copies)
		}
	}
}

func TestAShortcutIsEarnedOnFramesThatLieOnADevice(t *testing.T) {
	devicetest.OpenCL(t)
	newCache(t)
	model := onnxtest.RedCells{}.Build().Save(t)
	got := detect(t, traffic(0, 120), options{"model": model, "engine": "onnxruntime", "before": (&relay{}).onOpenCL})
	got.wantPaths(t, true, true)
	wantSame(t, got, detect(t, traffic(0, 120), options{"model": model, "exact": true}))
}

func TestAcceleratorsTakeNoShortcuts(t *testing.T) {
	model := onnxtest.RedCells{}.Build().Save(t)
	for _, name := range []string{"openvino:cpu", "ort:cpu"} {
		newCache(t)
		with := options{"model": model, "device": name}
		got := detect(t, traffic(0, 120), with)
		if got.wantPaths(t, true, false); strings.Contains(got.log, "shortcut") {
			t.Errorf("%s tried one:\n%s", name, got.log)
		}
		want := detect(t, traffic(0, 120), options{"model": model})
		want.wantPaths(t, true, true)
		wantSame(t, got, want)
		detect(t, traffic(0, 3), with).wantPaths(t, true, false)
	}
}

func TestAnEngineMustSuitTheDevice(t *testing.T) {
	model := onnxtest.RedCells{}.Build().Save(t)
	for want, with := range map[string]options{
		"engine tensorrt needs a cuda device": {"engine": "tensorrt", "device": "cpu"},
		"engine openvino does not run on":     {"engine": "openvino", "device": "ort:cpu"},
		"engine onnxruntime does not run on":  {"exact": true, "device": "openvino:cpu"},
		`there is no device "ort:abacus"`:     {"device": "ort:abacus"},
	} {
		with["model"] = model
		wantError(t, detect(t, traffic(0, 1), with).err, want)
	}
}

func TestAMaskGoesWithThePicture(t *testing.T) {
	devicetest.OpenCL(t)
	var b onnxtest.Builder
	b.Input("pixel_values", media.Float32, 1, 3, 64, 64)
	least := b.Op("ReduceMin", b.Cast(b.Input("pixel_mask", media.Int64, 1, 64, 64), media.Float32))
	b.Output("logits", b.Op("Mul", least, b.Floats([]float32{-9, 9}, 1, 1, 2)), media.Float32, 1, 1, 2)
	b.Output("pred_boxes", b.Op("Mul", least, b.Floats([]float32{0.5, 0.5, 0.5, 0.5}, 1, 1, 4)), media.Float32, 1, 1, 4)
	model := b.Save(t)
	fixture.Write(t, strings.TrimSuffix(model, ".onnx")+".frameloom.yaml", "output: detr_sigmoid")
	for _, name := range []string{"cpu", "opencl:0"} {
		found := detect(t, still(100, 80), options{"model": model, "device": name, "exact": true}).only(t)
		wantBox(t, found.Box, media.Box{Left: 25, Top: 20, Width: 50, Height: 40}, 0.01)
	}
}
