package video_test

import (
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/drivers/video"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/cameratest"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/scheduler"
	"github.com/frameloom/frameloom/stream"
)

type sighting struct {
	stream.Stamp
	age   time.Duration
	width int
}

// watch runs graphs of cameras on one engine, and keeps what reaches their sinks.
type watch struct {
	*testing.T
	engine *frameloom.Engine
	delay  time.Duration // of each frame at the sink

	mu   sync.Mutex
	seen map[string][]sighting
}

func newWatch(t *testing.T) *watch {
	t.Parallel()
	w := &watch{T: t, engine: frameloom.NewEngine(frameloom.Options{Workers: 2, Log: slog.New(slog.DiscardHandler)}), seen: map[string][]sighting{}}
	t.Cleanup(w.engine.Close)
	return w
}

type watcher struct {
	In flowunit.In[*media.Frame]

	*watch
}

func (w *watcher) Process(item flowunit.Item) error {
	time.Sleep(w.delay)
	w.mu.Lock()
	defer w.mu.Unlock()
	name := item.Source().Name
	w.seen[name] = append(w.seen[name], sighting{item.Stamp(), item.Age(), w.In.Get(item).Width})
	return nil
}

func (w *watch) start(fps float64, urls ...string) *scheduler.Graph {
	g := videotest.Decoding(fps, urls...)
	g.AddValue("watch", flowunit.Spec{Tuning: flowunit.Tuning{Waits: true}}, &watcher{watch: w})
	g.Connect("decode -> watch")
	plan := videotest.Plan(w, g)
	plan.Steps[0].Served = true
	graph, err := w.engine.Start(w.Context(), plan, func(err *stream.Error) { w.Error(err) })
	if err != nil {
		w.Fatal(err)
	}
	return graph
}

func (w *watch) of(name string) []sighting {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.seen[name])
}

func (w *watch) until(what string, holds func() bool) {
	w.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatalf("gave up waiting for %s", what)
		}
	}
}

// more waits for some more frames of a camera, and returns all so far, which must be in order.
func (w *watch) more(name string, n int) []sighting {
	w.Helper()
	n += len(w.of(name))
	w.until("frames of "+name, func() bool { return len(w.of(name)) >= n })
	seen := w.of(name)
	for i := 1; i < len(seen); i++ {
		if seen[i].Frame <= seen[i-1].Frame || seen[i].Time <= seen[i-1].Time {
			w.Fatalf("%s: %+v came after %+v", name, seen[i], seen[i-1])
		}
	}
	return seen
}

func (w *watch) metric(name, source string) (sum float64) {
	families, _ := w.engine.Metrics().Gather()
	for _, family := range families {
		for _, m := range family.GetMetric() {
			if labels := m.GetLabel(); family.GetName() == "frameloom_"+name && labels[len(labels)-1].GetValue() == source {
				sum += m.GetGauge().GetValue() + m.GetCounter().GetValue()
			}
		}
	}
	return sum
}

func TestBadCamerasHoldNoOtherUp(t *testing.T) {
	w := newWatch(t)
	server, clip := cameratest.Start(t, cameratest.Options{}), cameratest.Clip(t, 160, 120, 25)
	good, frozen, resized := server.Publish("good", clip), server.Publish("frozen", clip), server.Publish("resized", clip)
	graph := w.start(5, "good="+good.URL, "frozen="+frozen.URL, "resized="+resized.URL, "dead=rtsp://"+cameratest.FreeAddress(t)+"/x")
	w.more("frozen", 2)
	w.more("resized", 2)
	frozen.Freeze()
	resized.Stop()
	server.Publish("resized", cameratest.Clip(t, 320, 180, 25))
	w.until("the new size", func() bool {
		return slices.ContainsFunc(w.of("resized"), func(s sighting) bool { return s.width == 320 })
	})
	w.more("resized", 3)
	w.until("the frozen camera to be down", func() bool { return w.metric("source_up", "frozen") == 0 })

	seen := w.more("good", 1)
	if last := seen[len(seen)-1]; float64(len(seen)) < 0.8*5*(last.Time-seen[0].Time).Seconds() {
		t.Errorf("the good camera gave %d frames in %s", len(seen), last.Time)
	}
	got := [...]float64{w.metric("source_up", "good"), w.metric("source_up", "dead"), w.metric("source_reconnects_total", "good"), w.metric("source_reconnects_total", "resized")}
	if got != [...]float64{1, 0, 0, 1} || w.metric("source_frames_total", "good") < 4*float64(len(seen)-1) {
		t.Errorf("up, up, reconnects, reconnects: %v", got)
	}
	if status := video.CameraOf(graph.LiveStreams()[0]).Status(); status.State != "down" || !strings.Contains(status.Error, "refused") {
		t.Errorf("the dead camera is %+v", status)
	}
	graph.Close()
	if err := graph.Wait(); err != nil {
		t.Error(err)
	}
}

func TestSlowUnitGetsTheNewestFrames(t *testing.T) {
	w := newWatch(t)
	w.delay = 200 * time.Millisecond
	w.start(0, "door=loop:"+cameratest.Clip(t, 160, 120, 25))
	seen := w.more("door", 20)
	last := seen[len(seen)-1]
	// Had nothing been dropped, it would be over three seconds old.
	if dropped := w.metric("frames_dropped_total", "door"); last.age > 1500*time.Millisecond || dropped < float64(last.Frame)-float64(len(seen)) {
		t.Errorf("frame %d is %s old, after %v drops", last.Frame, last.age, dropped)
	}
}

func TestAnotherGraphCarriesOnWithAnOpenCamera(t *testing.T) {
	w := newWatch(t)
	door := cameratest.Start(t, cameratest.Options{}).Publish("door", cameratest.Clip(t, 160, 120, 25))
	graph := w.start(0, "door="+door.URL)
	camera := video.CameraOf(graph.LiveStreams()[0])
	for range 3 {
		w.more("door", 12)
		next := w.start(0, "door="+door.URL)
		graph.Close()
		if err := graph.Wait(); err != nil {
			t.Error(err)
		}
		graph = next
	}
	w.more("door", 5)
	frames := map[int64]bool{}
	for _, s := range w.of("door") {
		frames[s.Frame] = true
	}
	if seen := w.of("door"); video.CameraOf(graph.LiveStreams()[0]) != camera || camera.Status().Reconnects != 0 ||
		float64(len(frames))+w.metric("frames_dropped_total", "door") < float64(seen[len(seen)-1].Frame-seen[0].Frame-3) {
		t.Errorf("%d frames up to %d, of %+v", len(frames), seen[len(seen)-1].Frame, camera.Status())
	}
}

func TestAddedCameraHasItsOwnRate(t *testing.T) {
	w := newWatch(t)
	graph := w.start(0)
	camera := video.OpenCamera(video.CameraSpec{Name: "door", URL: "loop:" + cameratest.Clip(t, 160, 120, 25)}, slog.New(slog.DiscardHandler))
	defer camera.Close()
	live := camera.Stream()
	live.Options = map[string]map[string]string{"decode": {"fps": "5"}}
	if err := graph.AddStream("source", live); err != nil {
		t.Fatal(err)
	}
	for _, s := range w.more("door", 12)[1:] {
		if s.Frame%5 != 0 {
			t.Errorf("frame %d was picked", s.Frame)
		}
	}
	if err := graph.RemoveStream(t.Context(), "source", "door"); err != nil || w.metric("source_frames_total", "door") != 0 {
		t.Errorf("removing it gave %v, or left its series", err)
	}
}

func TestCamerasInAGraph(t *testing.T) {
	for urls, want := range map[string]string{
		"a=rtsp://127.0.0.1/x a=rtsp://127.0.0.1/y": `two cameras are called "a"`,
		"../a=rtsp://127.0.0.1/x":                   "name",
		"rtsp://user:marker@word@127.0.0.1/x#y":     "the URL is ambiguous",
	} {
		if err := videotest.Decoding(0, strings.Fields(urls)...).Lint(graphs.Set{}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "marker") {
			t.Errorf("%s: got %v, want %q", urls, err, want)
		}
	}
	w, host := newWatch(t), cameratest.FreeAddress(t)
	var names []string
	for _, s := range w.start(0, "rtsp://u:marker@"+host+"/marker", "rtsp://"+host+"/b?token=marker").LiveStreams() {
		names = append(names, s.Name)
	}
	if want := []string{"rtsp://" + host, "rtsp://" + host + " (2)"}; !slices.Equal(names, want) {
		t.Errorf("the cameras are called %q, want %q", names, want)
	}
	for address, want := range map[video.Address]string{"a=loop:x.mp4": "a=loop:dir/x.mp4", "a=b.mp4": "dir/a=b.mp4", "rtsp://h/x?y=rtsp://z": "rtsp://h/x?y=rtsp://z"} {
		if got := address.Locate("dir"); got != want {
			t.Errorf("%s is at %s, want %s", address, got, want)
		}
	}
}
