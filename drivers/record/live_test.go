package record

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/cameratest"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/state/disktest"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/scheduler"
)

// whole waits until a clip has the index that ends a fragmented MP4 file.
func (r *rig) whole(clip string) {
	r.Helper()
	r.eventually("the clip was finished", func() bool {
		content := string(fixture.Read(r, clip))
		return strings.HasPrefix(content[max(0, len(content)-12):], "mfro")
	})
}

func TestALateEventOfACameraGetsTheVideoAroundItsOwnFrame(t *testing.T) {
	t.Parallel()
	source := videotest.Clip(t, "a.mp4", videotest.Moving+"-t 60 -bf 3"+x264)
	r := newRig(t)
	run := r.start("door=loop:"+source, "snapshots clips", "clips.before", "1s", "clips.after", "1s", "decode.fps", 5)
	r.analyse(12)
	r.delay.Store(int64(3 * time.Second))
	event := r.event()
	r.whole(event.Clip)
	r.stop(run)
	first, last := stretch(t, event.Clip, sums(t, source))
	if at := int(event.Frame); first%25 != 0 || first > at-10 || first < at-75 || last < at+10 || last > at+50 || event.Snapshot == "" {
		t.Errorf("the event in frame %d has frames %d to %d, and the snapshot %q", at, first, last, event.Snapshot)
	}
}

func TestAClipGoesOnOverAReload(t *testing.T) {
	t.Parallel()
	source := videotest.Clip(t, "a.mp4", videotest.Moving+"-t 60 -bf 0"+x264)
	r := newRig(t)
	options := []any{"clips.before", "30s", "clips.after", "30s"}
	old := r.start("door=loop:"+source, "clips", options...)
	r.analyse(35)
	before := r.event()
	next := r.start("door=loop:"+source, "clips", options...)
	r.stop(old)
	r.analyse(30)
	after := r.event()
	r.stop(next)
	if first, last := stretch(t, before.Clip, sums(t, source)); after.Clip != before.Clip || first > 25 || last < int(after.Frame) {
		t.Errorf("the clips are %s, with frames %d to %d, and %s for frame %d", before.Clip, first, last, after.Clip, after.Frame)
	}
}

func TestAClipGoesOnOverAReconnectionUnlessTheCodecChanges(t *testing.T) {
	t.Parallel()
	server := cameratest.Start(t, cameratest.Options{})
	r := newRig(t)
	var clips []string
	run := r.start("door="+server.URL("rtsp", "door"), "clips", "clips.after", "1m", "clips.before", "1m", "clips.longest", "1h")
	var frames [][]string
	for i, encoding := range []string{videotest.Moving + x264 + "-bf 2", "-f lavfi -i testsrc2=s=320x180:r=25" + x264, videotest.Moving + "-c:v mpeg4"} {
		source := videotest.Clip(t, "a.mp4", encoding+" -t 30")
		publisher := server.Publish("door", source)
		r.eventually("the camera came", func() bool { return r.metric("source_up") == 1 && r.metric("source_reconnects_total") >= float64(i) })
		r.analyse(30)
		clips, frames = append(clips, r.event().Clip), append(frames, sums(t, source))
		publisher.Stop()
		r.eventually("the camera went", func() bool { return r.metric("source_up") == 0 })
	}
	r.stop(run)
	if clips[0] != clips[1] || clips[1] == clips[2] {
		t.Fatalf("the clips are %v", clips)
	}
	for i, source := range frames {
		if got := slices.DeleteFunc(sums(t, clips[i]), func(sum string) bool { return !slices.Contains(source, sum) }); len(got) < 25 {
			t.Errorf("its clip has %d frames of connection %d", len(got), i)
		}
	}
	if times, _ := videotest.Times(t, clips[0]); !slices.IsSorted(times) {
		t.Errorf("the frames are shown at %v", times)
	}
}

func TestAFullDiskCostsOnlyTheRecordings(t *testing.T) {
	t.Parallel()
	disktest.Run(t, func(dir string) {
		r := newRig(t)
		r.dir = dir + "/recordings"
		free := disktest.Fill(t)
		run := r.start("door=loop:"+cameratest.Clip(t, 128, 96, 25), "snapshots clips")
		if event := r.event(); event.Snapshot != "" || event.Clip != "" {
			t.Errorf("on a full disk the event is %+v", event)
		}
		r.analyse(10)
		if r.metric("recordings_failed_total") != 2 || !strings.Contains(r.log.String(), "no space left") || len(r.files()) > 0 {
			t.Errorf("%v failures were counted, and the folder has %v", r.metric("recordings_failed_total"), r.files())
		}
		free()
		r.must(os.RemoveAll(r.dir))
		event := r.event()
		r.stop(run)
		if len(sums(t, event.Snapshot)) != 1 || len(sums(t, event.Clip)) < 10 {
			t.Errorf("with room again, the event is %+v", event)
		}
	})
}

// opened gives a test the node of a unit, through which it reaches what the graph's nodes share.
type opened struct {
	In flowunit.In[any]

	node *flowunit.Node
}

func (o *opened) Open(node *flowunit.Node) error { o.node = node; return nil }
func (o *opened) Process(flowunit.Item) error    { return nil }

func (r *rig) startOpened(g *graphs.Graph) (*scheduler.Graph, *flowunit.Node) {
	probe := new(opened)
	g.AddValue("probe", flowunit.Spec{}, probe)
	g.Connect("happen -> probe")
	run, err := r.try(g)
	r.must(err)
	return run, probe.node
}

func TestAStuckDiskHoldsUpNeitherTheAnalysisNorItsEvents(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	run, node := r.startOpened(r.graph("door=loop:"+cameratest.Clip(t, 128, 96, 25), "snapshots clips"))
	folder, err := flowunit.Share[*shelf](node, r.dir, nil)
	r.must(err)
	r.analyse(5)

	folder.mu.Lock() // which every new file needs, just after it has been created
	r.due.Store(30)
	for range 30 {
		if event := r.next(); event.Snapshot != "" || event.Clip != "" {
			t.Errorf("on a stuck disk the event is %+v", event)
		}
	}
	r.analyse(10)
	if failed := r.metric("recordings_failed_total"); failed != 60 || !strings.Contains(r.log.String(), "has not answered") {
		t.Errorf("%v failures were counted, want 60", failed)
	}
	folder.mu.Unlock()
	r.eventually("events had files again", func() bool { event := r.event(); return event.Snapshot != "" && event.Clip != "" })
	r.stop(run)
}
