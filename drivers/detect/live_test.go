package detect_test

import (
	"strings"
	"testing"

	"github.com/frameloom/frameloom/internal/onnx/onnxtest"
)

func TestAStreamHasItsOwnScoreAndClasses(t *testing.T) {
	with := options{"model": onnxtest.RedCells{}.Build().Save(t), "classes": "person", "exact": true}
	run := func(own map[string]string) outcome {
		source := still(416, 416, cell(1, 1))
		source.own = own
		return detect(t, source, with)
	}
	for _, test := range []struct {
		own  map[string]string
		want int
	}{
		{nil, 0},
		{map[string]string{"conf": "0.5"}, 0},
		{map[string]string{"classes": "bus, Car"}, 1},
		{map[string]string{"classes": ""}, 1},
		{map[string]string{"classes": "car", "conf": "1"}, 0},
	} {
		if got := run(test.own); got.err != nil || len(got.frames[0]) != test.want {
			t.Errorf("with %v: %v, and the error %v", test.own, got.frames, got.err)
		}
	}
	wantError(t, run(map[string]string{"classes": "persn"}).err, `no class "persn"`, "person")
}

func TestACameraDoesNotWaitForAShortcutToLoad(t *testing.T) {
	newCache(t)
	with := options{"model": onnxtest.RedCells{}.Build().Save(t)}
	camera := traffic(0, 400)
	camera.live = true
	first := detect(t, camera, with)
	if first.wantPaths(t, true, true); !strings.Contains(first.log, "passed") {
		t.Errorf("the log is\n%s", first.log)
	}
	detect(t, camera, with).wantPaths(t, true, true) // where a file takes the shortcut from its first frame
}
