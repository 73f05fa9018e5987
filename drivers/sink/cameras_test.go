package sink_test

import (
	"encoding/json"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/scheduler"
	"github.com/frameloom/frameloom/stream"
)

// shot is a frame of a camera, or with no width the end of its stream.
type shot struct {
	number, width int
	at, age       time.Duration
}

// cameras is a source whose streams give the shots that come through their Meta.
type cameras struct {
	Frames  flowunit.Out[*media.Frame]
	Objects flowunit.Out[*media.Objects]

	t      *testing.T
	listed []*stream.Stream
}

func (c *cameras) List() ([]*stream.Stream, error)                  { return c.listed, nil }
func (c *cameras) Start(*stream.Stream) (flowunit.Processor, error) { return c, nil }

func (c *cameras) Process(item flowunit.Item) error {
	select {
	case <-item.Stopping():
	case s := <-item.Source().Meta.(chan shot):
		if s.width == 0 {
			return io.EOF
		}
		item.SetStamp(int64(s.number), s.at)
		item.SetAge(s.age)
		c.Frames.Put(item, videotest.Noise(c.t, item.Node().Device, s.width, 48, media.Format{Depth: 8, Matrix: media.RGB, FullRange: true}))
		c.Objects.Put(item, &media.Objects{Width: s.width})
	}
	return nil
}

func camera(name string) *stream.Stream {
	return &stream.Stream{Name: name, Live: true, Meta: make(chan shot)}
}

// shoot gives a stream some frames, in real time.
func shoot(st *stream.Stream, from, count int) {
	for n := from; n < from+count; n++ {
		st.Meta.(chan shot) <- shot{number: n, width: 64, at: time.Duration(n) * 10 * time.Millisecond}
		time.Sleep(10 * time.Millisecond)
	}
}

// service is a graph of sinks, by their paths. It is endless unless it lists its streams.
type service struct {
	lines, video, pictures string
	listed                 []*stream.Stream
}

// run closes the graph after during.
func (s service) run(t *testing.T, during func(*scheduler.Graph)) videotest.Outcome {
	t.Helper()
	var g graphs.Graph
	tuning := flowunit.Tuning{Waits: true, Endless: s.listed == nil}
	g.AddValue("in", flowunit.Spec{Kind: flowunit.Source, Concurrent: true, Tuning: tuning}, &cameras{t: t, listed: s.listed})
	for _, sink := range [][3]string{{"jsonl", s.lines, "objects"}, {"video_file", s.video, "frames"}, {"pictures", s.pictures, "frames"}} {
		if sink[1] != "" {
			g.Add(sink[0], sink[0]).With("path", sink[1]).With("overwrite", true)
			g.Connect("in." + sink[2] + " -> " + sink[0])
		}
	}
	return videotest.Runner{During: func(run *scheduler.Graph) {
		defer run.Close()
		during(run)
	}}.Run(t, videotest.Plan(t, &g))
}

func add(t *testing.T, run *scheduler.Graph, st *stream.Stream) *stream.Stream {
	t.Helper()
	must(t, run.AddStream("in", st))
	return st
}

// visit has cameras, all at once, come, give some frames and go.
func visit(t *testing.T, run *scheduler.Graph, frames int, names ...string) {
	t.Helper()
	var group sync.WaitGroup
	for _, name := range names {
		st := add(t, run, camera(name))
		group.Go(func() { shoot(st, 0, frames) })
	}
	group.Wait()
	for _, name := range names {
		must(t, run.RemoveStream(t.Context(), "in", name))
	}
}

func matching(t *testing.T, pattern string, want int) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if must(t, err); len(paths) != want {
		t.Fatalf("%s matches %q, want %d", pattern, paths, want)
	}
	return paths
}

type result struct {
	Source, Time string
	Frame        int
}

func results(t *testing.T, paths ...string) (all []result) {
	t.Helper()
	for _, path := range paths {
		for text := range strings.Lines(string(fixture.Read(t, path))) {
			var r result
			if err := json.Unmarshal([]byte(text), &r); err != nil {
				t.Fatalf("%s has the line %q", path, text)
			}
			all = append(all, r)
		}
	}
	return all
}
