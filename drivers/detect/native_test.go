package detect_test

import (
	"strings"
	"testing"

	"github.com/frameloom/frameloom/drivers/inference"
	"github.com/frameloom/frameloom/internal/fixture"
)

func TestTheNativeEngineKeepsBoxesOfAnyScore(t *testing.T) {
	if len(inference.NativePrecisions()) == 0 {
		t.Skip("this CPU lacks the instructions")
	}
	newCache(t)
	clip, model := fixture.Data(t, "video/pedestrians.avi"), fixture.Data(t, "models/yolox_nano.onnx")
	if first := detect(t, clip, options{"model": model, "fps": 1, "engine": "native"}); !strings.Contains(first.log, "(416x320, native, ") {
		t.Fatalf("error %v, log:\n%s", first.err, first.log)
	}
	for _, conf := range []float64{0.5, 0.01} {
		counts := map[string]float64{}
		for _, engine := range []string{"native", "onnxruntime"} {
			got := detect(t, clip, options{"model": model, "fps": 1, "engine": engine, "conf": conf})
			if engine == "native" {
				got.wantPaths(t, false, true)
			}
			for _, objects := range got.frames {
				counts[engine] += float64(len(objects))
			}
		}
		if ratio := counts["native"] / counts["onnxruntime"]; !(ratio > 0.95 && ratio < 1.05) {
			t.Errorf("boxes at conf %v: %v", conf, counts)
		}
	}
}
