package videotest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"math"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/internal/fixture"
)

// Moving is a small picture that changes in every frame, as ffmpeg's arguments. Its rate is 25.
const Moving = "-f lavfi -i testsrc2=s=128x96:r=25 "

// Clip has ffmpeg make a file in a new folder. The arguments are split at spaces.
func Clip(t testing.TB, name, arguments string) string {
	t.Helper()
	return fixture.FFmpeg(t, filepath.Join(t.TempDir(), name), strings.Fields(arguments)...)
}

// Join returns a new file of the bytes of others, and with the first one's ending.
func Join(t testing.TB, paths ...string) string {
	t.Helper()
	var joined []byte
	for _, path := range paths {
		joined = append(joined, fixture.Read(t, path)...)
	}
	return fixture.Write(t, filepath.Join(t.TempDir(), "joined"+filepath.Ext(paths[0])), joined)
}

// Times returns the time of each frame less the first one's, or NaN where ffprobe gives none, and the video's length.
func Times(t testing.TB, path string) (times []float64, length float64) {
	t.Helper()
	var probed struct {
		Frames []struct {
			Time string `json:"best_effort_timestamp_time"`
		}
		Format struct{ Duration string }
	}
	out := fixture.Output(t, "ffprobe", "-v", "error", "-select_streams", "V:0", "-of", "json",
		"-show_entries", "frame=best_effort_timestamp_time:format=duration", "file:"+path)
	if err := json.Unmarshal(out, &probed); err != nil || len(probed.Frames) == 0 {
		t.Fatalf("ffprobe finds no frames in %s: %v", path, err)
	}
	seconds := func(text string) float64 {
		if value, err := strconv.ParseFloat(text, 64); err == nil {
			return value
		}
		return math.NaN()
	}
	for _, frame := range probed.Frames {
		times = append(times, seconds(frame.Time)-seconds(probed.Frames[0].Time))
	}
	return times, seconds(probed.Format.Duration)
}

// Picture is upright RGB, three bytes a pixel.
type Picture struct {
	Size image.Point
	RGB  []byte
}

// Shown returns a frame of a file as ffmpeg shows it.
func Shown(t testing.TB, path string, frame int) Picture {
	t.Helper()
	out := fixture.Output(t, "ffmpeg", "-v", "error", "-reinit_filter", "0", "-i", "file:"+path, "-an", "-frames:v", "1",
		"-vf", fmt.Sprintf(`select=eq(n\,%d)`, frame), "-pix_fmt", "rgb24", "-c:v", "ppm", "-f", "image2pipe", "-")
	var p Picture
	if _, err := fmt.Fscanf(bytes.NewReader(out), "P6\n%d %d", &p.Size.X, &p.Size.Y); err != nil {
		t.Fatalf("frame %d of %s: %v", frame, path, err)
	}
	p.RGB = out[len(out)-3*p.Size.X*p.Size.Y:]
	return p
}

// At returns a pixel.
func (p Picture) At(x, y int) [3]byte { return [3]byte(p.RGB[3*(y*p.Size.X+x):]) }

// Distance is the largest difference between two colours in any channel.
func Distance(a, b [3]byte) (distance int) {
	for i := range a {
		distance = max(distance, int(a[i])-int(b[i]), int(b[i])-int(a[i]))
	}
	return distance
}

// Like fails the test unless the pictures have one size, and their pixels are within a mean [Distance].
func (p Picture) Like(t testing.TB, want Picture, within float64) {
	t.Helper()
	if p.Size != want.Size {
		t.Fatalf("the picture is %v, want %v", p.Size, want.Size)
	}
	sum := 0
	for i := 0; i < len(p.RGB); i += 3 {
		sum += Distance([3]byte(p.RGB[i:]), [3]byte(want.RGB[i:]))
	}
	if mean := 3 * float64(sum) / float64(len(p.RGB)); mean > within {
		t.Errorf("the pixels are off by %.2f on average, want at most %v", mean, within)
	}
}
