package sink_test

import (
	"image"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/videotest"
)

func encode(t *testing.T, path string, fps float64) string {
	t.Helper()
	out := filepath.Join(t.TempDir(), "out: 100%d.mp4")
	job{sources: []string{path}, video: out, fps: fps}.run(t).Clean(t)
	return out
}

func TestVideoKeepsTimesAndLength(t *testing.T) {
	const clip = videotest.Moving + "-frames:v 60 "
	for name, arguments := range map[string]string{
		"plain.mp4": clip, "film.mp4": clip + "-r 24000/1001", "late.mp4": clip + "-output_ts_offset 10", "late.ts": clip + "-output_ts_offset 10",
		"variable.mp4": clip + "-bf 0 -vf setpts=N+N*N/50 -fps_mode passthrough", "single.mp4": clip + "-frames:v 1",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := videotest.Clip(t, name, arguments)
			all, length := videotest.Times(t, path)
			for _, fps := range []float64{0, 0.3, 2} {
				want := all
				if fps > 0 {
					want = slices.CompactFunc(slices.Clone(all), func(a, b float64) bool { return int((a+0.001)*fps) == int((b+0.001)*fps) })
				}
				got, gotLength := videotest.Times(t, encode(t, path, fps))
				near := func(a, b float64) bool { return math.Abs(a-b) < 1e-4 }
				if !slices.EqualFunc(got, want, near) || !(math.Abs(gotLength-length) < 0.002) {
					t.Errorf("at %v a second, %v s of %v\nwant %v s of %v", fps, gotLength, got, length, want)
				}
			}
		})
	}
}

func TestVideoIsUprightAndKeepsItsColours(t *testing.T) {
	files := videotest.Turned(t)
	for name, arguments := range map[string]string{
		"709.mp4": "-colorspace bt709", "full.mp4": "-colorspace bt709 -color_range pc", "10-bit.mp4": "-pix_fmt yuv420p10le", "444.mp4": "-pix_fmt yuv444p", "rgb.png": "",
	} {
		files[name] = videotest.Clip(t, name, "-f lavfi -i pal75bars=s=512x32 -frames:v 1 "+arguments)
	}
	for name, path := range files {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			videotest.Shown(t, encode(t, path, 0), 0).Like(t, videotest.Shown(t, path, 0), 4)
		})
	}
}

func TestVideoOfOddAndTinyPictures(t *testing.T) {
	for size, want := range map[string]image.Point{"321x181": {322, 182}, "1x1": {2, 2}, "3x100": {4, 100}} {
		got := videotest.Shown(t, encode(t, videotest.Clip(t, "a.png", "-f lavfi -i color=0x4080c0,format=rgb24 -frames:v 1 -s "+size), 0), 0)
		if corner := got.At(got.Size.X-1, got.Size.Y-1); got.Size != want || videotest.Distance(corner, [3]byte{0x40, 0x80, 0xc0}) > 4 {
			t.Errorf("%s becomes %v, ending in %v", size, got.Size, corner)
		}
	}
}

func TestVideoKeepsThePixelsShape(t *testing.T) {
	out := encode(t, videotest.Clip(t, "a.mp4", videotest.Moving+"-frames:v 1 -vf setsar=16/11"), 0)
	if got := fixture.Output(t, "ffprobe", "-v", "error", "-show_entries", "stream=sample_aspect_ratio", "-of", "csv=p=0", "file:"+out); strings.TrimSpace(string(got)) != "16:11" {
		t.Errorf("the pixels are %s", got)
	}
}

func TestVideoCarriesOnWhenTheSizeChanges(t *testing.T) {
	first := videotest.Clip(t, "a.ts", "-f lavfi -i color=red:s=320x240 -c:v libx264 -frames:v 10")
	second := videotest.Clip(t, "b.ts", "-f lavfi -i color=0x30d030:s=640x360 -c:v libx264 -frames:v 10 -vf scale=out_color_matrix=bt709")
	out := encode(t, videotest.Join(t, first, second), 0)
	if times, length := videotest.Times(t, out); len(times) != 20 || length != 0.8 {
		t.Fatalf("%d frames in %v s", len(times), length)
	}
	got := videotest.Shown(t, out, 19)
	if got.Size != image.Pt(320, 240) || videotest.Distance(got.At(160, 10), [3]byte{}) > 4 || videotest.Distance(got.At(160, 120), videotest.Shown(t, second, 0).At(0, 0)) > 5 {
		t.Errorf("the last frame is %v, with a bar of %v and a middle of %v", got.Size, got.At(160, 10), got.At(160, 120))
	}
}
