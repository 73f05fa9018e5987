package record

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/videotest"
)

// stretch returns the numbers of a clip's first and last frames, which must be the source's own, in a row and evenly timed.
func stretch(t *testing.T, clip string, source []string) (first, last int) {
	t.Helper()
	got := sums(t, clip)
	first = slices.Index(source, got[0])
	if first < 0 || !slices.Equal(got, source[first:min(len(source), first+len(got))]) {
		t.Fatalf("the clip's %d frames are not those of the source from %d on", len(got), first)
	}
	times, length := videotest.Times(t, clip)
	if math.Abs(length-float64(len(got))/25) > 0.13 {
		t.Fatalf("the clip's %d frames last %v s", len(got), length)
	}
	for i, at := range times {
		if math.Abs(at-float64(i)/25) > 0.045 {
			t.Fatalf("frame %d of the clip is shown at %v s", i, at)
		}
	}
	return first, first + len(got) - 1
}

func TestAClipHasTheSourcesOwnFramesFromTheKeyFrameBefore(t *testing.T) {
	const hevc = "-c:v libx265 -preset ultrafast -x265-params log-level=none:keyint=25:scenecut=0:pools=none"
	for name, c := range map[string]struct {
		encoding, ending string
		first            int
	}{
		"b-frames.mp4": {x264 + "-bf 3", ".mp4", 75},
		"b-frames.mkv": {x264 + "-bf 3", ".mp4", 75},
		"b-frames.ts":  {x264 + "-bf 3 -output_ts_offset 100", ".mp4", 75},
		"raw.h264":     {x264 + "-bf 0", ".mp4", 75},
		"open.mp4":     {hevc, ".mp4", 75},
		"hevc.ts":      {hevc, ".mp4", 75},
		"mjpeg.avi":    {"-c:v mjpeg", ".mp4", 85},
		"mpeg4.avi":    {"-c:v mpeg4 -g 25 -sc_threshold 1000000000", ".mp4", 75},
		"vp9.webm":     {"-c:v libvpx-vp9 -deadline realtime -cpu-used 8 -threads 1 -g 25", ".mp4", 75},
		"divx.avi":     {"-c:v msmpeg4 -g 25 -sc_threshold 1000000000", ".mkv", 75},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := videotest.Clip(t, name, videotest.Moving+"-t 7 "+c.encoding)
			r := newRig(t, 110)
			clip := r.run(source, "clips", "clips.before", "1s", "clips.after", "1s", "decode.fps", 5)[0].Clip
			if filepath.Dir(clip) != r.dir || filepath.Ext(clip) != c.ending {
				t.Fatalf("the clip is %q", clip)
			}
			if first, last := stretch(t, clip, sums(t, source)); first != c.first || last < 130 || last > 135 {
				t.Errorf("it has frames %d to %d, want %d to 135", first, last, c.first)
			}
			if analysed := r.metric("frame_latency_seconds"); analysed != 35 {
				t.Errorf("%v frames count as analysed, want 35", analysed)
			}
		})
	}
}

func TestAClipIsTurnedLikeItsSource(t *testing.T) {
	plain := videotest.Clip(t, "a.mp4", videotest.Moving+"-t 1"+x264)
	source := fixture.FFmpeg(t, filepath.Join(t.TempDir(), "b.mp4"), "-display_rotation", "90", "-i", plain, "-c", "copy")
	event := newRig(t, 0).run(source, "snapshots clips")[0]
	videotest.Shown(t, event.Clip, 3).Like(t, videotest.Shown(t, source, 3), 0)
	if size := videotest.Shown(t, event.Snapshot, 0).Size; size.X != 96 || size.Y != 128 {
		t.Errorf("the snapshot is %v", size)
	}
}

func TestClipsFollowAChangeOfSizeAndTimeThatJumpsBack(t *testing.T) {
	source := videotest.Join(t, videotest.Clip(t, "a.ts", videotest.Moving+"-t 3 -bf 0"+x264), videotest.Clip(t, "b.ts", "-f lavfi -i testsrc2=s=320x180:r=25 -mpegts_flags initial_discontinuity -t 4 -bf 0"+x264))
	events, frames := newRig(t, 70, 160).run(source, "clips", "clips.before", "1s", "clips.after", "1s"), sums(t, source)
	for i, want := range [][2]int{{25, 95}, {125, 174}} {
		if first, last := stretch(t, events[i].Clip, frames); [2]int{first, last} != want {
			t.Errorf("clip %d has frames %d to %d, want %v", i, first, last, want)
		}
	}
	if size := videotest.Shown(t, events[1].Clip, 0).Size; size.X != 320 {
		t.Errorf("the clip from after the change is %v", size)
	}
}

func TestEventsShareAClipUpToItsLongest(t *testing.T) {
	source := videotest.Clip(t, "a.mp4", videotest.Moving+"-t 12 -bf 0"+x264)
	r := newRig(t, 50, 70, 90, 110, 130, 250, 299)
	events, frames := r.run(source, "clips", "clips.before", "1s", "clips.after", "1s", "clips.longest", "4s"), sums(t, source)
	for i, want := range [][2]int{{25, 115}, {25, 115}, {25, 115}, {75, 155}, {75, 155}, {225, 275}, {250, 299}} {
		if first, last := stretch(t, events[i].Clip, frames); [2]int{first, last} != want {
			t.Errorf("the event in frame %d has frames %d to %d, want %v", events[i].Frame, first, last, want)
		}
	}
	if len(r.files()) != 4 {
		t.Errorf("the folder has %v", r.files())
	}
}

func TestASmallBufferShortensOrFailsAClipButLosesNoEvent(t *testing.T) {
	source := videotest.Clip(t, "a.mp4", videotest.Moving+"-t 8 -bf 0"+x264)
	r := newRig(t, 160)
	if first, last := stretch(t, r.run(source, "clips", "clips.buffer", "50kB")[0].Clip, sums(t, source)); first < 75 || first > 150 || last != 199 {
		t.Errorf("the clip has frames %d to %d", first, last)
	}
	r.events = nil
	err := r.start(source, "clips", "clips.buffer", "1kB").Wait()
	if err == nil || !strings.Contains(err.Error(), "raise buffer") || len(r.events) != 1 || r.events[0].Clip != "" || r.metric("recordings_failed_total") != 1 {
		t.Errorf("the run gave %v and %v", err, r.events)
	}
}

func TestWrongOptionsAreRefusedWithTheirCause(t *testing.T) {
	r := newRig(t)
	source := videotest.Clip(t, "a.mp4", videotest.Moving+"-t 0.1")
	for want, options := range map[string][]any{
		"such as 500MB":            {"clips.quota", "10"},
		`not "1,5GB"`:              {"snapshots.quota", "1,5GB"},
		"from 1kB":                 {"clips.buffer", "0MB"},
		"at least before and":      {"clips.after", "5m"},
		"from 0s to 24h":           {"clips.before", "-1s"},
		"another quota":            {"clips.quota", "1GB", "snapshots.quota", "2GB"},
		"not a directory":          {"clips.path", source + "/clips"},
		"needs a username":         {"rtsp.listen", "0.0.0.0:0"},
		"both a username and":      {"rtsp.username", "me"},
		"line end":                 {"rtsp.username", "me", "rtsp.password", "secret\r"},
		"takes HOST:PORT or :PORT": {"rtsp.listen", "8554"},
	} {
		if _, err := r.try(r.graph(source, "snapshots clips rtsp", append([]any{"rtsp.listen", ":0"}, options...)...)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gave %v, want %q", options, err, want)
		}
	}
}
