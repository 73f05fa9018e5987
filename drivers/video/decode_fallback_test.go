package video_test

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/internal/cuda/cudatest"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/videotest"
)

const invalidValue, outOfMemory, launchFailed = 1, 2, 719

// fallsBack checks that decoding on a GPU gives the frames of software from some frame on, and one warning.
func fallsBack(t *testing.T, fps float64, path string, from int, why string) {
	t.Helper()
	var log fixture.Log
	runner := videotest.Runner{Log: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn}))}
	got, want := decodeOn(t, "cuda:0", runner, fps, path), decodeOn(t, "cpu", videotest.Runner{}, fps, path)
	got.Clean(t)
	if g, w := got.frames[path], want.frames[path]; len(w) <= from || len(g) != len(w) || !slices.Equal(g[from:], w[from:]) || got.ends[path].Time != want.ends[path].Time {
		t.Errorf("got %v\nwant %v", g, w)
	}
	if text := log.String(); strings.Count(text, "\n") != 1 || !strings.Contains(text, "is decoded in software, not on cuda:0") || !strings.Contains(text, why) {
		t.Errorf("want one warning, with %q:\n%s", why, text)
	}
}

func TestWhatNVDECCannotDecodeIsDecodedInSoftware(t *testing.T) {
	const some = moving + "-frames:v 30 -g 12 "
	usual := videotest.Clip(t, "a.mp4", some)
	noRoom := func() { cudatest.Fail("cuvidCreateDecoder", 1, outOfMemory) }
	for name, c := range map[string]struct {
		path, why string
		before    func()
	}{
		"no context":       {usual, "its decoder does not open", cudatest.LackSymbol},
		"no decoder":       {usual, "CUDA_ERROR_OUT_OF_MEMORY", noRoom},
		"no HEVC decoder":  {videotest.Clip(t, "a.hevc", some), "CUDA_ERROR_OUT_OF_MEMORY", noRoom},
		"no VP9 decoder":   {videotest.Clip(t, "a.webm", some+"-deadline realtime"), "CUDA_ERROR_OUT_OF_MEMORY", noRoom},
		"no AV1 decoder":   {videotest.Clip(t, "a.mkv", some+"-c:v libsvtav1 -preset 12"), "CUDA_ERROR_OUT_OF_MEMORY", noRoom},
		"no first picture": {usual, "cuvidDecodePicture", func() { cudatest.Fail("cuvidDecodePicture", 1, invalidValue) }},
		"too small":        {videotest.Clip(t, "a.mp4", some+"-s 32x32"), "32x32 h264", nil},
		"4:2:2":            {videotest.Clip(t, "a.mp4", some+"-pix_fmt yuv422p"), "yuv422p", nil},
		"odd":              {videotest.Clip(t, "a.webm", some+"-deadline realtime -s 127x95"), "127x95", nil},
		"another codec":    {videotest.Clip(t, "a.mkv", some+"-c:v ffv1"), "its codec (ffv1)", nil},
		"JPEG":             {videotest.Clip(t, "a.avi", some+"-c:v mjpeg"), "its codec (mjpeg)", nil},
	} {
		for _, fps := range []float64{0, 3} {
			t.Run(fmt.Sprint(name, " at ", fps), func(t *testing.T) {
				if cudatest.Load(t); c.before != nil {
					c.before()
				}
				fallsBack(t, fps, c.path, 0, c.why)
			})
		}
	}
}

func TestSoftwareTakesOverInTheMiddleOfAStream(t *testing.T) {
	cudatest.Load(t)
	const second = moving + "-c:v libx264 -frames:v 25 "
	path := videotest.Join(t, videotest.Clip(t, "a.ts", second), videotest.Clip(t, "b.ts", second+"-s 32x32"), videotest.Clip(t, "c.ts", second))
	fallsBack(t, 0, path, 25, "32x32 h264")
	fallsBack(t, 5, path, 5, "32x32 h264")
}

func TestAFaultOfTheGPUIsNotTakenForDamage(t *testing.T) {
	path := videotest.Clip(t, "a.mp4", moving+"-frames:v 30")
	for symbol, c := range map[string]struct{ nth, result int }{
		"cuMemcpy2DAsync_v2": {7, invalidValue}, "cuvidMapVideoFrame64": {7, launchFailed}, "cuMemAlloc_v2": {1, outOfMemory},
	} {
		t.Run(symbol, func(t *testing.T) {
			cudatest.Load(t)
			cudatest.Fail(symbol, c.nth, c.result)
			got := decodeOn(t, "cuda:0", videotest.Runner{}, 0, path)
			if len(got.Errors) != 1 || !strings.Contains(got.Errors[0].Error(), "the GPU failed while decoding") {
				t.Errorf("got %d frames and %v", len(got.frames[path]), got.Errors)
			}
		})
	}
}
