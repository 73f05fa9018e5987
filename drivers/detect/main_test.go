package detect_test

import (
	"bytes"
	"cmp"
	"image"
	"io"
	"log/slog"
	"math"
	"os"
	"slices"
	"testing"

	"go.uber.org/goleak"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/device"
	_ "github.com/frameloom/frameloom/drivers"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

func TestMain(m *testing.M) {
	_ = os.Setenv("FRAMELOOM_MODEL_MIRROR", "http://127.0.0.1:9/")
	_ = os.Setenv("FRAMELOOM_OPENVINO_CPU", "1")
	goleak.VerifyTestMain(m)
}

// scenes is a source of black pictures with red rectangles.
type scenes struct {
	Frames flowunit.Out[*media.Frame]

	size    image.Point
	streams []string
	count   int
	live    bool
	own     map[string]string // the streams' options for find/boxes
	red     func(frame int) []image.Rectangle
	host    device.Device
}

func (s *scenes) Open(node *flowunit.Node) error { s.host = node.Device; return nil }

func (s *scenes) List() (list []*stream.Stream, _ error) {
	for _, name := range s.streams {
		list = append(list, &stream.Stream{Name: name, Live: s.live, Options: map[string]map[string]string{"find/boxes": s.own}})
	}
	return list, nil
}

func (s *scenes) Start(*stream.Stream) (flowunit.Processor, error) { return s, nil }

func (s *scenes) Process(item flowunit.Item) error {
	number := int(item.Stamp().Frame)
	if number == s.count {
		return io.EOF
	}
	frame, err := media.NewFrame(s.host, s.size.X, s.size.Y, media.Format{Depth: 8, Matrix: media.RGB, FullRange: true})
	if err != nil {
		return err
	}
	for _, plane := range frame.Planes {
		clear(plane.Bytes)
	}
	for _, area := range s.red(number) {
		for y := area.Min.Y; y < area.Max.Y; y++ {
			copy(frame.Row(0, y)[area.Min.X:], bytes.Repeat([]byte{255}, area.Dx()))
		}
	}
	s.Frames.Put(item, frame)
	return nil
}

func still(width, height int, red ...image.Rectangle) *scenes {
	return &scenes{size: image.Pt(width, height), streams: []string{"a"}, count: 1, red: func(int) []image.Rectangle { return red }}
}

func cell(column, row int) image.Rectangle {
	return image.Rect(column*32, row*32, column*32+32, row*32+32)
}

type options map[string]any

type outcome struct {
	frames  [][]media.Object // in order within each stream
	engines map[string]int   // frames, by the variant that gave their results
	log     string
	err     error
	copied  map[string]int // bytes, by "from>to"
	calls   int            // of the model
	skipped int            // frames, by the counter
}

// newCache gives a test a cache that its runs share.
func newCache(t *testing.T) { t.Setenv("FRAMELOOM_CACHE", t.TempDir()) }

// detect runs a source, which is scenes or the path of a clip, through the composite.
func detect(t *testing.T, source any, with options) (result outcome) {
	t.Helper()
	if os.Getenv("FRAMELOOM_CACHE") == "" {
		newCache(t)
	}
	var g graphs.Graph
	if path, ok := source.(string); ok {
		g.Add("camera", "video_source").With("url", path)
		g.Add("frames", "decode").With("fps", cmp.Or[any](with["fps"], 0))
		g.Connect("camera -> frames")
	} else {
		g.AddValue("frames", flowunit.Spec{Kind: flowunit.Source}, source)
	}
	node := g.Add("find", "detect")
	for name, value := range with {
		switch name {
		case "fps", "before":
		case "device":
			node.Set(name, value)
		case "batch":
			node.Set(name, value).Set("batch_wait", "1s")
		default:
			node.With(name, value)
		}
	}
	if before, ok := with["before"].(func(*graphs.Graph)); ok {
		before(&g)
	} else {
		g.Connect("frames -> find")
	}
	plan, err := g.Check(nil)
	if err != nil {
		return outcome{err: err}
	}
	result.engines = map[string]int{}
	infer := plan.Steps[slices.IndexFunc(plan.Steps, func(s *graphs.Step) bool { return s.Name == "find/infer" })]
	must(t, frameloom.ObservePort(plan, graphs.Output{From: infer}, frameloom.Observer[*media.Tensors]{
		Item: func(_ flowunit.Item, outputs *media.Tensors) { result.engines[pathOf(outputs)]++ },
	}))
	must(t, frameloom.Observe(plan, "find", frameloom.Observer[*media.Objects]{
		Item: func(_ flowunit.Item, objects *media.Objects) { result.frames = append(result.frames, objects.List) },
	}))
	var log bytes.Buffer
	engine := frameloom.NewEngine(frameloom.Options{Workers: 2, Log: slog.New(slog.NewTextHandler(&log, nil))})
	defer engine.Close()
	run, err := engine.Start(t.Context(), plan, nil)
	if err == nil {
		err = run.Wait()
	}
	result.log, result.err, result.copied = log.String(), err, map[string]int{}
	families, err := engine.Metrics().Gather()
	must(t, err)
	for _, family := range families {
		for _, m := range family.GetMetric() {
			if family.GetName() == "frameloom_node_batch_size" && m.GetLabel()[0].GetValue() == "find/infer" {
				result.calls = int(m.GetHistogram().GetSampleCount())
			}
			if family.GetName() == "frameloom_frames_skipped_total" {
				result.skipped += int(m.GetCounter().GetValue())
			}
			if family.GetName() == "frameloom_device_copy_bytes_total" {
				result.copied[m.GetLabel()[0].GetValue()+">"+m.GetLabel()[1].GetValue()] = int(m.GetCounter().GetValue())
			}
		}
	}
	return result
}

var must = fixture.Must

func wantBox(t *testing.T, got media.Box, want media.Box, within float64) {
	t.Helper()
	for _, difference := range []float32{got.Left - want.Left, got.Top - want.Top, got.Width - want.Width, got.Height - want.Height} {
		if !(math.Abs(float64(difference)) <= within) {
			t.Fatalf("box %v, want %v", got, want)
		}
	}
}

func boxOf(r image.Rectangle) media.Box {
	return media.Box{Left: float32(r.Min.X), Top: float32(r.Min.Y), Width: float32(r.Dx()), Height: float32(r.Dy())}
}

// only returns the one object of the first frame.
func (o outcome) only(t *testing.T) media.Object {
	t.Helper()
	if o.err != nil || len(o.frames) == 0 || len(o.frames[0]) != 1 {
		t.Fatalf("want one object, got %v and error %v", o.frames, o.err)
	}
	return o.frames[0][0]
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !bytes.Contains([]byte(err.Error()), []byte(part)) {
			t.Fatalf("error %q, want it to hold %q", err, part)
		}
	}
}
