package detect_test

import (
	"image"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/drivers/inference"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/onnx/onnxtest"
	"github.com/frameloom/frameloom/media"
)

func pathOf(outputs *media.Tensors) string {
	if outputs.Note.(inference.Directed).Variant() == inference.Exact {
		return "exact"
	}
	return "shortcut"
}

// traffic has five objects a frame, and no two frames alike.
func traffic(first, count int) *scenes {
	return &scenes{size: image.Pt(416, 234), streams: []string{"a"}, count: count, red: func(frame int) []image.Rectangle {
		n := first + frame
		return []image.Rectangle{cell(n%13, 0), cell(n/13%13, 1), cell(0, 2), cell(4, 4), cell(8, 6)}
	}}
}

func (o outcome) wantPaths(t *testing.T, exact, shortcut bool) {
	t.Helper()
	if o.err != nil || o.engines["exact"] > 0 != exact || o.engines["shortcut"] > 0 != shortcut {
		t.Fatalf("frames by path: %v, error %v, log:\n%s", o.engines, o.err, o.log)
	}
}

func TestAShortcutIsEarnedAndRemembered(t *testing.T) {
	for _, engine := range []string{"auto", "onnxruntime", "openvino"} {
		t.Run(engine, func(t *testing.T) {
			newCache(t)
			model := onnxtest.RedCells{}.Build().Save(t)
			with := options{"model": model, "engine": engine}
			exact := detect(t, traffic(0, 120), options{"model": model, "exact": true})
			exact.wantPaths(t, true, false)

			first := detect(t, traffic(0, 120), with)
			if first.wantPaths(t, true, true); first.engines["exact"] < 40 || !strings.Contains(first.log, "passed") {
				t.Errorf("200 boxes take 40 frames, but: %v\n%s", first.engines, first.log)
			}
			second := detect(t, traffic(0, 120), with)
			second.wantPaths(t, false, true)
			for i, objects := range second.frames {
				for j, object := range objects {
					wantBox(t, object.Box, exact.frames[i][j].Box, 0.5)
				}
			}
			detect(t, traffic(0, 3), options{"model": model, "exact": true}).wantPaths(t, true, false)
			// Neither other weights nor another shape of picture share the verdict.
			with["model"] = onnxtest.RedCells{Classes: 79}.Build().Save(t)
			detect(t, traffic(0, 3), with).wantPaths(t, true, false)
			with["model"] = model
			detect(t, still(234, 416, cell(1, 1)), with).wantPaths(t, true, false)
		})
	}
}

func TestAShortcutThatDoesNotHoldIsNeverUsed(t *testing.T) {
	newCache(t)
	model := onnxtest.RedCells{Global: true}.Build().Save(t)
	exact := detect(t, traffic(0, 100), options{"model": model, "exact": true})
	for _, wantLog := range []bool{true, false} {
		got := detect(t, traffic(0, 100), options{"model": model, "engine": "onnxruntime"})
		got.wantPaths(t, true, false)
		if !reflect.DeepEqual(got.frames, exact.frames) || strings.Contains(got.log, "failed") != wantLog {
			t.Errorf("results differ from the exact path's, or the log is wrong:\n%s", got.log)
		}
	}
	// Another engine on the model's own shape is earned apart from that.
	got := detect(t, traffic(0, 169), options{"model": model, "engine": "openvino"})
	got.wantPaths(t, true, true)
	if !strings.Contains(got.log, "(own shape, openvino") || strings.Count(got.log, "passed") != 1 {
		t.Errorf("log:\n%s", got.log)
	}
}

func TestFewBoxesGiveNoVerdictButAddUp(t *testing.T) {
	newCache(t)
	with := options{"model": onnxtest.RedCells{}.Build().Save(t), "engine": "onnxruntime"}
	for range 3 { // the same frames again are no new evidence
		detect(t, traffic(0, 30), with).wantPaths(t, true, false)
	}
	empty := still(416, 234)
	empty.count = 300
	detect(t, empty, with).wantPaths(t, true, false)
	detect(t, traffic(30, 30), with).wantPaths(t, true, true)
}

func TestABrokenCacheOnlyCostsTime(t *testing.T) {
	newCache(t)
	with := options{"model": onnxtest.RedCells{}.Build().Save(t), "engine": "openvino"}
	detect(t, traffic(0, 60), with).wantPaths(t, true, true)
	for _, pattern := range []string{"compiled/*/*", "verdicts/*"} {
		files, _ := filepath.Glob(filepath.Join(os.Getenv("FRAMELOOM_CACHE"), pattern))
		if len(files) == 0 {
			t.Fatalf("nothing is cached as %s", pattern)
		}
		for _, file := range files {
			must(t, os.Remove(file))
			fixture.Write(t, file, "{")
		}
		detect(t, traffic(0, 60), with).wantPaths(t, pattern == "verdicts/*", true)
	}
	t.Setenv("FRAMELOOM_CACHE", "/dev/null/cache")
	detect(t, traffic(0, 60), with).wantPaths(t, true, true)
}

func TestRealModelsKeepTheirBoxesOnShortcuts(t *testing.T) {
	clip := fixture.Data(t, "video/pedestrians.avi")
	for name, wantLog := range map[string]string{"yolox_nano": "(416x320, ", "yolov5n": "(640x480, openvino"} {
		t.Run(name, func(t *testing.T) {
			newCache(t)
			with := options{"model": fixture.Data(t, "models/"+name+".onnx"), "fps": 1, "engine": "openvino"}
			if first := detect(t, clip, with); !strings.Contains(first.log, wantLog) {
				t.Fatalf("error %v, log:\n%s", first.err, first.log)
			}
			fast := detect(t, clip, with)
			fast.wantPaths(t, false, true)
			exact := detect(t, clip, options{"model": with["model"], "fps": 1, "exact": true})
			sure, found := 0, 0
			for i, objects := range exact.frames {
				for _, want := range objects {
					best := float32(0)
					for _, got := range fast.frames[i] {
						best = max(best, got.Box.IoU(want.Box))
					}
					if want.Score > 0.5 {
						if sure++; best >= 0.8 {
							found++
						}
					}
				}
			}
			if sure < 200 || found*100 < sure*98 {
				t.Errorf("found %d of %d boxes", found, sure)
			}
		})
	}
}

func TestAChosenEngineStillHasToWinItsRace(t *testing.T) {
	newCache(t)
	model := onnxtest.RedCells{}.Build().Save(t)
	detect(t, traffic(0, 60), options{"model": model, "engine": "openvino"}).wantPaths(t, true, true)
	if got := detect(t, traffic(0, 60), options{"model": model}); got.engines["exact"] == 0 || !strings.Contains(got.log, "openvino") {
		t.Errorf("auto took OpenVINO untimed: %v\n%s", got.engines, got.log)
	}
	detect(t, traffic(0, 60), options{"model": model, "engine": "openvino"}).wantPaths(t, false, true)
}
