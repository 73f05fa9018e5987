package camera_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/frameloom/frameloom/internal/camera"
	"github.com/frameloom/frameloom/internal/fixture"
)

func TestALoopKeepsItsPaceAndItsTimeCarriesOn(t *testing.T) {
	t.Parallel()
	const reordered = "-t 1 -c:v libx264 -bf 2"
	for name, arguments := range map[string]string{
		"b.mp4": reordered, "b.mkv": reordered, "b.ts": reordered, "b.flv": reordered, "raw.h264": h264 + "-t 1", "a.avi": "-t 1", "a.webm": "-t 1 -deadline realtime",
		"wraps.ts": h264 + "-t 1 -output_ts_offset 95441.8",
	} {
		run(t, name, func(t *testing.T) {
			h := watch(t, camera.Spec{URL: "loop:" + encoded(t, name, arguments)}).plays(80)
			h.tookAbout(t, 75, 3*time.Second)
			var times []time.Duration
			for _, p := range h.packets[:75] {
				if times = append(times, p.pts); p.codec != h.packets[0].codec {
					t.Fatal("the codec changes between laps")
				}
			}
			slices.Sort(times)
			for i, at := range times[1:] {
				if (at - times[i] - 40*time.Millisecond).Abs() > time.Millisecond {
					t.Fatalf("frame %d is at %v, and the next at %v", i, times[i], at)
				}
			}
		})
	}
}

func TestALoopOpensOneVideoFileOnly(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	video := fixture.Write(t, filepath.Join(dir, "clip.ts"), fixture.Read(t, encoded(t, "clip.ts", h264)))
	pipe := filepath.Join(dir, "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	refusals := map[string]string{
		pipe: "regular file", dir: "regular file", "concat:" + video: "no such file", fixture.Write(t, filepath.Join(dir, "empty.mp4"), ""): "not video",
		encoded(t, "sound.m4a", "-f lavfi -i sine=d=2 -vn"): "no video",
	}
	for i, content := range namingOthers(video) {
		refusals[fixture.Write(t, filepath.Join(dir, fmt.Sprint(i, ".m3u8")), content)] = "not video"
	}
	for path, why := range refusals {
		watch(t, camera.Spec{URL: "loop:" + path}).refused(why)
	}
}

func TestADeviceThatIsNotThere(t *testing.T) {
	t.Parallel()
	watch(t, camera.Spec{URL: "v4l2:/dev/video99999?size=640x480"}).refused("no such file")
}
