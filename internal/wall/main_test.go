package wall

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/frameloom/frameloom/device"
	_ "github.com/frameloom/frameloom/drivers"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/scheduler"
	"github.com/frameloom/frameloom/stream"
)

func TestMain(m *testing.M) { videotest.Main(m) }

var must, eventually = fixture.Must, fixture.Eventually

const sceneWidth, sceneHeight = 800, 200

// squareIn is where a frame of the scene is white. No two frames in a row share any of it.
func squareIn(frame int64) media.Box {
	return media.Box{Left: float32(frame%8) * 100, Top: 50, Width: 100, Height: 100}
}

// scene is a source whose live streams show a white square that jumps.
type scene struct {
	Frames flowunit.Out[*media.Frame] `live:"drop"`
	host   device.Device
}

func (s *scene) Open(node *flowunit.Node) error {
	s.host = node.Device
	return nil
}

func (s *scene) Start(*stream.Stream) (flowunit.Processor, error) {
	var number int64
	return flowunit.ProcessFunc(func(item flowunit.Item) error {
		select {
		case <-item.Stopping():
			return nil
		case <-time.After(20 * time.Millisecond):
		}
		frame, err := media.NewRGBFrame(s.host, sceneWidth, sceneHeight)
		if err != nil {
			return err
		}
		left := int(squareIn(number).Left)
		for plane := range 3 {
			for y := range sceneHeight {
				row := frame.Row(plane, y)
				clear(row)
				for x := left; y >= 50 && y < 150 && x < left+100; x++ {
					row[x] = 255
				}
			}
		}
		item.SetStamp(number, time.Duration(number)*20*time.Millisecond)
		s.Frames.Put(item, frame)
		number++
		return nil
	}), nil
}

type finder struct {
	Frames  flowunit.In[*media.Frame]
	Objects flowunit.Out[*media.Objects]
	work    time.Duration
}

func (f *finder) Process(item flowunit.Item) error {
	time.Sleep(f.work)
	square := media.Object{Label: "square", Score: 1, Box: squareIn(item.Stamp().Frame), Embedding: []float32{1, 2}}
	f.Objects.Put(item, &media.Objects{Width: sceneWidth, Height: sceneHeight, List: []media.Object{square}})
	return nil
}

type drain struct{ In flowunit.In[any] }

func (*drain) Process(flowunit.Item) error { return nil }

// rig is a wall that watches a running graph, behind a server.
type rig struct {
	*Wall
	url    string
	scene  *scene
	graph  *scheduler.Graph
	client *http.Client
}

// newRig runs camera -> find -> out, or camera -> out if there is no finder.
func newRig(t *testing.T, find *finder, cameras ...string) *rig {
	return newRigOf(t, func(g *graphs.Graph) {
		if find == nil {
			g.Connect("camera -> out")
		} else {
			g.AddValue("find", flowunit.Spec{Name: "finder"}, find)
			g.Connect("camera -> find -> out")
		}
	}, cameras...)
}

// newRigOf runs the nodes camera and out, with what wire adds.
func newRigOf(t *testing.T, wire func(*graphs.Graph), cameras ...string) *rig {
	r := &rig{Wall: New(), scene: &scene{}}
	var g graphs.Graph
	g.AddValue("camera", flowunit.Spec{Name: "scene", Kind: flowunit.Source, Concurrent: true, Tuning: flowunit.Tuning{Waits: true, Endless: true}}, r.scene)
	g.AddValue("out", flowunit.Spec{Name: "drain"}, &drain{})
	wire(&g)
	plan := videotest.Plan(t, &g)
	must(t, r.Attach(plan))
	engine := scheduler.NewEngine(scheduler.Options{Workers: 2, Log: slog.New(slog.DiscardHandler)})
	var err error
	r.graph, err = engine.Start(context.Background(), plan, nil)
	must(t, err)
	r.Show(plan, r.graph)
	for _, name := range cameras {
		must(t, r.graph.AddStream("camera", &stream.Stream{Name: name, Live: true}))
	}
	mux := http.NewServeMux()
	mux.Handle("GET /", r.Page())
	r.Routes(mux)
	server := httptest.NewServer(mux)
	r.url, r.client = server.URL, server.Client()
	t.Cleanup(func() {
		r.Close()
		server.Close()
		r.graph.Close()
		if err := r.graph.Wait(); err != nil {
			t.Error(err)
		}
		if held := r.scene.host.InUse(); held != 0 {
			t.Errorf("%d bytes of frames outlived the graph", held)
		}
		engine.Close()
	})
	return r
}

// get returns an answer whose body is closed when the test ends. Headers are pairs of name and value.
func (r *rig) get(t *testing.T, path string, headers ...string) *http.Response {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, r.url+path, nil)
	must(t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := r.client.Do(request)
	must(t, err)
	t.Cleanup(func() { response.Body.Close() })
	return response
}

func text(t *testing.T, response *http.Response) string {
	t.Helper()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	return string(body)
}
