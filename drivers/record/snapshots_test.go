package record

import (
	"path/filepath"
	"testing"

	"github.com/frameloom/frameloom/internal/videotest"
)

func TestOneSnapshotMarksAllTheObjectsOfAFrame(t *testing.T) {
	source := videotest.Clip(t, "a.mp4", videotest.Moving+"-t 1 -crf 5")
	r := newRig(t, 7, 20)
	t.Chdir(r.dir)
	events := r.run(source, "snapshots", "snapshots.path", ".", "snapshots.quality", 100)
	if len(events) != 2 || len(r.files()) != 2 || !filepath.IsAbs(events[1].Snapshot) {
		t.Fatalf("the events are %v, and the files %v", events, r.files())
	}
	got, frame := videotest.Shown(t, events[1].Snapshot, 0), videotest.Shown(t, source, 20)
	for _, box := range boxes {
		x, y := int(box.Left+box.Width/2), int(box.Top+box.Height)
		if edge := got.At(x, y-1); edge[1] < 150 || videotest.Distance(edge, frame.At(x, y-1)) < 40 {
			t.Errorf("the edge of %v is %v, and was %v", box, edge, frame.At(x, y-1))
		}
	}
	frame.RGB, got.RGB = frame.RGB[:3*128*20], got.RGB[:3*128*20] // above the marks
	got.Like(t, frame, 20)
}

func TestAnEventOutlivesAFrameThatDoesNotReachSnapshots(t *testing.T) {
	r := newRig(t, 3, 5, 6, 24)
	err := r.start(videotest.Clip(t, "a.mp4", videotest.Moving+"-t 1"), "sample snapshots", "sample.every", 5).Wait()
	if len(r.events) != 4 || err == nil || r.metric("recordings_failed_total") != 3 {
		t.Fatalf("the run gave %v and %v", err, r.events)
	}
	for _, event := range r.events {
		if (event.Snapshot != "") != (event.Frame == 5) {
			t.Errorf("frame %d has the snapshot %q", event.Frame, event.Snapshot)
		}
	}
}
