package wall

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/scheduler"
	"github.com/frameloom/frameloom/stream"
)

func TestAttachFindsWhatToShow(t *testing.T) {
	const nodes = "nodes:\n  camera: {unit: video_source, with: {url: a.mp4}}\n  decode: {unit: decode}\n"
	const find, out = "  find: {unit: detect}\n", "  out: {unit: jsonl}\n"
	cascade := string(fixture.Read(t, fixture.Root()+"/examples/cascade/cascade.yaml"))
	for name, c := range map[string]struct{ yaml, want string }{
		"detection": {nodes + find + out + "edges: [camera -> decode -> find -> out]", "decode find/boxes"},
		"resized": {
			nodes + find + out + "  small: {unit: resize, with: {width: 64}}\nedges: [camera -> decode -> small -> find -> out]",
			"small find/boxes",
		},
		"filtered": {
			nodes + find + out + "  tall: {unit: filter, with: {objects: 'score > 0.5'}}\nedges: [camera -> decode -> find -> tall -> out]",
			"decode tall",
		},
		"branches":   {cascade, "decode lines.results"},
		"no objects": {nodes + "  out: {unit: pictures, with: {path: out/}}\nedges: [camera -> decode -> out]", "decode"},
		"no frames":  {"nodes:\n  camera: {unit: video_source, with: {url: a.mp4}}\n  out: {unit: log}\nedges: [camera -> out]", ""},
	} {
		t.Run(name, func(t *testing.T) {
			g, err := graphs.Parse(name, []byte(c.yaml))
			must(t, err)
			set := graphs.Set{}
			if c.yaml == cascade {
				g.Dir = fixture.Root() + "/examples/cascade"
				set = graphs.Set{"source": graphs.ValueOf("a.mp4"), "embedder": graphs.ValueOf("e.onnx"), "video": graphs.ValueOf("v/")}
			}
			plan, err := g.Check(set)
			must(t, err)
			must(t, New().Attach(plan))
			var got []string
			for _, step := range plan.Steps {
				switch step.Unit.(type) {
				case *plainTap, *boxedTap:
					for _, link := range step.Links {
						got = append(got, link.From.Name)
					}
				}
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("it shows %q, not %q", got, c.want)
			}
		})
	}
}

func TestTheGraphIsDrawnOnceAndMeasured(t *testing.T) {
	r := newRig(t, &finder{work: 10 * time.Millisecond})
	read := func(drawn string) (figures graphFigures) {
		must(t, json.Unmarshal([]byte(text(t, r.get(t, "/api/graph?drawn="+drawn))), &figures))
		return figures
	}
	idle := read("")
	for _, node := range idle.Nodes {
		// Its shape, its name and two lines.
		if n := strings.Count(idle.SVG, fmt.Sprintf("data-step=%q", node.Name)); n != 4 || node.Bottleneck {
			t.Errorf("%+v has %d parts in the drawing", node, n)
		}
	}
	if len(idle.Nodes) != 3 || strings.Contains(idle.SVG, "wall") {
		t.Errorf("the wall's own nodes are shown: %+v", idle)
	}
	must(t, r.graph.AddStream("camera", &stream.Stream{Name: "a", Live: true}))
	eventually(t, "find is the busiest", func() bool { return read(idle.ID).Nodes[1].Busiest })
	if busy := read(idle.ID); busy.SVG != "" || busy.Nodes[1].Name != "find" || busy.Nodes[1].Seconds < 0.01 || busy.Nodes[1].Device != "cpu" {
		t.Errorf("got %+v", busy)
	}
}

func TestANodeThatWaitsIsNoBottleneck(t *testing.T) {
	before := sample{time.Now(), make([]scheduler.NodeStats, 3)}
	now := sample{before.at.Add(2 * time.Second), []scheduler.NodeStats{
		{Items: 50, Busy: 2 * time.Second, Waits: true}, {Items: 50, Busy: time.Second / 2}, {Items: 10, Busy: time.Second, Queued: 3},
	}}
	if nodes := now.since(before, 4); !nodes[2].Busiest || nodes[2].Bottleneck {
		t.Errorf("with workers to spare and a passing queue, got %+v", nodes)
	}
	if nodes := (sample{before.at.Add(time.Second / 2), now.nodes}).since(before, 3); !nodes[2].Bottleneck {
		t.Errorf("with the workers full, got %+v", nodes)
	}
	before.nodes[2].Queued = 1
	nodes := now.since(before, 4)
	if want := (nodeFigures{Rate: 5, Seconds: 0.1, Cores: 0.5, Queued: 3, Busiest: true, Bottleneck: true}); nodes[0].Bottleneck || nodes[1].Bottleneck || nodes[2] != want {
		t.Errorf("got %+v", nodes)
	}
}

func TestThePageHasAStrictPolicy(t *testing.T) {
	r := newRig(t, nil)
	for path, kind := range map[string]string{"/": "text/html", "/main.js": "text/javascript", "/base.css": "text/css"} {
		header := r.get(t, path).Header
		policy := header.Get("Content-Security-Policy")
		if !strings.HasPrefix(header.Get("Content-Type"), kind) || !strings.Contains(policy, "default-src 'none'") ||
			!strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has %v", path, header)
		}
	}
	if response := r.get(t, "/page.go"); response.StatusCode != http.StatusNotFound {
		t.Errorf("an unknown path gave %s", response.Status)
	}
}
