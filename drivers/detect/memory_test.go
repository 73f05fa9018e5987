package detect_test

import (
	"path/filepath"
	"runtime"
	"strconv"
	"testing"

	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/onnx/onnxtest"
)

func TestNothingFrameSizedIsAllocatedForAFrame(t *testing.T) {
	with := options{"model": onnxtest.RedCells{}.Build().Save(t), "fps": 0, "exact": true}
	allocated := func(frames int) int {
		clip := fixture.FFmpeg(t, filepath.Join(t.TempDir(), "clip.mp4"),
			"-f", "lavfi", "-i", "color=black:1920x1080", "-frames:v", strconv.Itoa(frames), "-preset", "ultrafast")
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		must(t, detect(t, clip, with).err)
		runtime.ReadMemStats(&after)
		return int(after.TotalAlloc - before.TotalAlloc)
	}
	// A frame is 3 MB, and each of its tensors over 1 MB.
	if each := (allocated(320) - allocated(20)) / 300; each > 100_000 {
		t.Errorf("%d bytes a frame", each)
	}
}
