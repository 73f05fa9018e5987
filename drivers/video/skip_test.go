package video_test

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"math"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/videotest"
)

// sample keeps the first frame of each 1/fps of a second.
func sample(frames []frame, fps float64) (kept []frame) {
	last := -1.0
	for _, f := range frames {
		if slot := math.Floor((f.time + time.Millisecond).Seconds() * fps); slot > last {
			kept, last = append(kept, f), slot
		}
	}
	return kept
}

// samplesExactly returns the least share of the packets that any of the rates decoded.
func samplesExactly(t *testing.T, path string, rates ...float64) float64 {
	t.Helper()
	all := read(t, path)
	all.Clean(t)
	least := 1.0
	for _, fps := range rates {
		for _, workers := range []int{1, 4} {
			var log bytes.Buffer
			handler := slog.NewJSONHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})
			got := decode(t, videotest.Runner{Workers: workers, Log: slog.New(handler)}, fps, path)
			got.Clean(t)
			if want := sample(all.frames[path], fps); !slices.Equal(got.frames[path], want) {
				t.Fatalf("at %v a second with %d workers:\n got %v\nwant %v", fps, workers, got.frames[path], want)
			}
			g, w := got.ends[path], all.ends[path]
			if g.Frame != w.Frame || (g.Time-w.Time).Abs() > time.Millisecond {
				t.Fatalf("at %v a second with %d workers, the length is %v, want %v", fps, workers, g, w)
			}
			for line := range bytes.Lines(log.Bytes()) {
				var said struct{ Frames, Packets float64 }
				if json.Unmarshal(line, &said) == nil && said.Frames > 0 {
					least = min(least, said.Packets/said.Frames)
				}
			}
		}
	}
	return least
}

func TestSamplingRealFiles(t *testing.T) {
	eachFormat(t, func(t *testing.T, path string) { samplesExactly(t, path, 0.7, 7) })
}

func TestSamplingEqualsDecodingEverything(t *testing.T) {
	const clip = moving + "-frames:v 110 -g 12 "
	const pyramid, hevc = clip + "-c:v libx264 -x264-params bframes=5:b-pyramid=normal:b-adapt=0", clip + "-c:v libx265 -preset ultrafast -x265-params log-level=none:bframes=4:"
	made := func(name, arguments string) func(*testing.T) string {
		return func(t *testing.T) string { return videotest.Clip(t, name, arguments) }
	}
	edited := func(arguments string) func(*testing.T) string {
		return func(t *testing.T) string {
			return videotest.Clip(t, "cut.mp4", "-ss 0.7 -i "+videotest.Clip(t, "a.mp4", arguments)+" -c copy")
		}
	}
	joined := func(arguments, first, second string) func(*testing.T) string {
		return func(t *testing.T) string {
			return videotest.Join(t, videotest.Clip(t, "a.ts", arguments+" -output_ts_offset "+first),
				videotest.Clip(t, "b.ts", arguments+" -vf negate -output_ts_offset "+second))
		}
	}
	for name, c := range map[string]struct {
		make  func(*testing.T) string
		saves bool
	}{
		"h264":               {made("a.mp4", clip+"-bf 0"), true},
		"h264 pyramid":       {made("a.mp4", pyramid), true},
		"h264 in matroska":   {made("a.mkv", pyramid+" -r 24000/1001"), true},
		"h264 variable":      {made("a.mp4", pyramid+" -vf setpts=N+N*N/50 -fps_mode passthrough"), true},
		"h264 open gop":      {made("a.mp4", pyramid+":open-gop=1"), false},
		"h264 intra refresh": {made("a.mp4", clip+"-x264-params intra-refresh=1"), false},
		"h264 interlaced":    {made("a.ts", pyramid+":interlaced=1"), false},
		"h264 raw":           {made("a.h264", pyramid), false},
		"h264 in avi":        {made("a.avi", pyramid), false},
		"hevc closed gop":    {made("a.mp4", hevc+"open-gop=0"), true},
		"hevc open gop":      {made("a.mp4", hevc+"open-gop=1"), true},
		"hevc radl":          {made("a.mp4", hevc+"open-gop=0:radl=2:min-keyint=12:scenecut=0"), true},
		"hevc layers":        {made("a.mp4", hevc+"temporal-layers=3"), true},
		"hevc ts":            {made("a.ts", hevc+"open-gop=1"), true},
		"av1":                {made("a.mp4", clip+"-c:v libsvtav1 -preset 12"), true},
		"vp9":                {made("a.webm", clip+"-c:v libvpx-vp9 -cpu-used 8"), true},
		"mjpeg":              {made("a.avi", clip+"-c:v mjpeg"), true},
		"h264 edit list":     {edited(pyramid), true},
		"hevc edit list":     {edited(hevc + "open-gop=1"), true},
		"ts":                 {made("a.ts", pyramid), true},
		"ts jumping ahead":   {joined(pyramid, "0", "100.3"), true},
		"ts jumping back":    {joined(pyramid, "100", "0"), false},
		"ts repeating":       {joined(pyramid, "0", "0"), false},
		"ts overlapping":     {joined(pyramid, "1", "5.21"), false},
		"ts changing size": {func(t *testing.T) string {
			return videotest.Join(t, videotest.Clip(t, "a.ts", pyramid), videotest.Clip(t, "b.ts", pyramid+" -s 160x90 -output_ts_offset 4.4"))
		}, true},
		"ts begun midway": {func(t *testing.T) string {
			return fixture.Write(t, filepath.Join(t.TempDir(), "a.ts"), fixture.Read(t, videotest.Clip(t, "a.ts", pyramid))[188*40:])
		}, true},
		"hevc begun midway": {func(t *testing.T) string {
			return fixture.Write(t, filepath.Join(t.TempDir(), "a.ts"), fixture.Read(t, videotest.Clip(t, "a.ts", hevc+"open-gop=1"))[188*40:])
		}, true},
		"hevc jumping ahead": {joined(hevc+"open-gop=1", "0", "100.3"), true},
		"hevc jumping back":  {joined(hevc+"open-gop=1", "100", "0"), false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if share := samplesExactly(t, c.make(t), 0.3, 1, 2.1, 5, 12.5, 30); c.saves && share > 0.6 {
				t.Errorf("%.0f%% of the packets were decoded at best", 100*share)
			}
		})
	}
}
