package record

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/frameloom/frameloom"
	_ "github.com/frameloom/frameloom/drivers/control"
	_ "github.com/frameloom/frameloom/drivers/video"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/scheduler"
	"github.com/frameloom/frameloom/stream"
)

func TestMain(m *testing.M) { videotest.Main(m) }

const x264 = " -c:v libx264 -preset veryfast -pix_fmt yuv420p -g 25 -sc_threshold 0 "

// rig runs graphs in which events happen when a test says so.
type rig struct {
	*testing.T
	dir    string
	engine *frameloom.Engine
	log    fixture.Log
	// at has the numbers of the frames that have an event, and due is how many of the next ones do.
	at  []int64
	due atomic.Int64
	// delay is how long, in nanoseconds, the next frame's analysis takes.
	delay, analysed atomic.Int64

	mu     sync.Mutex
	events []media.Event
	errors []error
}

func newRig(t *testing.T, at ...int64) *rig {
	r := &rig{T: t, dir: t.TempDir(), at: at}
	r.engine = frameloom.NewEngine(frameloom.Options{Workers: 2, Log: slog.New(slog.NewTextHandler(&r.log, nil))})
	t.Cleanup(func() {
		if r.engine.Close(); t.Failed() {
			t.Log(r.log.String(), r.errors)
		}
	})
	return r
}

// happen stands for detection and rules. Each time, two objects do something.
type happen struct {
	Frames flowunit.In[*media.Frame]
	Events flowunit.Out[*media.Events]

	rig *rig
}

var boxes = []media.Box{{Left: 10, Top: 40, Width: 40, Height: 40}, {Left: 70, Top: 40, Width: 40, Height: 40}}

func (h *happen) Process(item flowunit.Item) error {
	r, stamp, events := h.rig, item.Stamp(), new(media.Events)
	due := r.due.Load() > 0 && r.due.Add(-1) >= 0
	if due || slices.Contains(r.at, stamp.Frame) {
		time.Sleep(time.Duration(r.delay.Swap(0)))
		for _, box := range boxes {
			events.List = append(events.List, media.Event{Frame: stamp.Frame, PTS: stamp.Time, Object: &media.Object{Label: "a", Box: box}})
		}
	}
	r.analysed.Add(1)
	h.Events.Put(item, events)
	return nil
}

type gather struct {
	Events flowunit.In[*media.Events]

	rig *rig
}

func (g *gather) Process(item flowunit.Item) error {
	g.rig.mu.Lock()
	defer g.rig.mu.Unlock()
	if list := g.Events.Get(item).List; len(list) > 0 {
		if list[0].Snapshot != list[1].Snapshot || list[0].Clip != list[1].Clip {
			return fmt.Errorf("the events of one frame have different files: %v", list)
		}
		g.rig.events = append(g.rig.events, list[0])
	}
	return nil
}

// graph has a node for each of the units, in a row. Options are pairs, whose names are as in clips.before.
func (r *rig) graph(source, units string, options ...any) *graphs.Graph {
	g, last := new(graphs.Graph), "happen"
	nodes := map[string]*graphs.Node{"source": g.Add("source", "video_source").With("url", source), "decode": g.Add("decode", "decode")}
	g.AddValue("happen", flowunit.Spec{Tuning: flowunit.Tuning{Waits: true}}, &happen{rig: r})
	g.AddValue("gather", flowunit.Spec{}, &gather{rig: r})
	g.Connect("source -> decode -> happen")
	for unit := range strings.FieldsSeq(units) {
		nodes[unit] = g.Add(unit, unit)
		switch unit {
		case "rtsp":
			g.Connect("decode -> rtsp")
			continue
		case "sample":
			g.Connect("decode -> sample -> snapshots.frames")
			continue
		case "clips":
			g.Connect("source -> clips.packets")
		case "snapshots":
			if nodes["sample"] == nil {
				g.Connect("decode -> snapshots.frames")
			}
		}
		nodes[unit].With("path", r.dir)
		g.Connect(last + " -> " + unit + ".events")
		last = unit
	}
	g.Connect(last + " -> gather")
	for pair := range slices.Chunk(options, 2) {
		node, option, _ := strings.Cut(pair[0].(string), ".")
		nodes[node].With(option, pair[1])
	}
	return g
}

func (r *rig) try(g *graphs.Graph) (*scheduler.Graph, error) {
	plan, err := g.Check(nil)
	if err != nil {
		return nil, err
	}
	return r.engine.Start(r.Context(), plan, func(err *stream.Error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.errors = append(r.errors, err)
	})
}

func (r *rig) start(source, units string, options ...any) *scheduler.Graph {
	r.Helper()
	run, err := r.try(r.graph(source, units, options...))
	r.must(err)
	return run
}

// run runs a file to its end, and returns an event for each frame that had any.
func (r *rig) run(source, units string, options ...any) []media.Event {
	r.Helper()
	r.events = nil
	r.must(r.start(source, units, options...).Wait())
	return r.events
}

func (r *rig) stop(run *scheduler.Graph) {
	r.Helper()
	run.Close()
	r.must(run.Wait())
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(40 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatal("it never came true that ", what)
		}
	}
}

func (r *rig) analyse(frames int64) {
	r.Helper()
	until := r.analysed.Load() + frames
	r.eventually("the analysis went on", func() bool { return r.analysed.Load() >= until })
}

// event has the next frame of a camera give one, and returns it as the sink gets it.
func (r *rig) event() (event media.Event) {
	r.Helper()
	r.due.Add(1)
	return r.next()
}

func (r *rig) next() (event media.Event) {
	r.Helper()
	r.eventually("the event arrived", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		if len(r.events) == 0 {
			return false
		}
		event, r.events = r.events[0], r.events[1:]
		return true
	})
	return event
}

// metric sums the series of a counter or gauge, or the samples of a histogram.
func (r *rig) metric(name string) (sum float64) {
	families, err := r.engine.Metrics().Gather()
	r.must(err)
	for _, family := range families {
		for _, m := range family.GetMetric() {
			if family.GetName() == "frameloom_"+name {
				sum += m.GetCounter().GetValue() + m.GetGauge().GetValue() + float64(m.GetHistogram().GetSampleCount())
			}
		}
	}
	return sum
}

// files returns the size of each file in the folder.
func (r *rig) files() map[string]int64 {
	listed, err := os.ReadDir(r.dir)
	r.must(err)
	sizes := map[string]int64{}
	for _, file := range listed {
		if info, err := file.Info(); err == nil {
			sizes[filepath.Join(r.dir, file.Name())] = info.Size()
		}
	}
	return sizes
}

// sums returns a checksum of each frame of a file, as ffmpeg shows it. Damage fails the test.
func sums(t *testing.T, path string) (list []string) {
	t.Helper()
	out := fixture.Output(t, "ffmpeg", "-v", "error", "-xerror", "-i", "file:"+path, "-noautoscale", "-fps_mode", "passthrough", "-enc_time_base", "1/90000", "-f", "framemd5", "-")
	for line := range strings.Lines(string(out)) {
		if fields := strings.Fields(line); line[0] != '#' {
			list = append(list, fields[len(fields)-1])
		}
	}
	return list
}
