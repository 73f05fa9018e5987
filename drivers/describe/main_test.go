package describe_test

import (
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/frameloom/frameloom"
	_ "github.com/frameloom/frameloom/drivers"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/onnx/onnxtest"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
)

func TestMain(m *testing.M) { videotest.Main(m) }

type options map[string]any

// second returns a graph whose node "second" gets the frames of some sources, and the objects if there are any.
func second(t *testing.T, unit string, with options, sources []string, objects ...media.Object) *graphs.Graph {
	t.Setenv("FRAMELOOM_CACHE", t.TempDir())
	g := videotest.Decoding(0, sources...)
	node := g.Add("second", unit)
	for name, value := range with {
		node.With(name, value)
	}
	if g.Connect("decode -> second"); objects != nil {
		videotest.Find(g, nil, objects...)
		g.Connect("find -> second")
	}
	return g
}

// watch returns what will have come from an output, by source, once the plan has run.
func watch[T any](t *testing.T, plan *graphs.Plan, output string) map[string][]T {
	var mu sync.Mutex
	got := map[string][]T{}
	videotest.Observe(t, plan, output, frameloom.Observer[T]{Item: func(item flowunit.Item, value T) {
		mu.Lock()
		defer mu.Unlock()
		got[item.Source().Name] = append(got[item.Source().Name], value)
	}})
	return got
}

func results[T any](t *testing.T, g *graphs.Graph, output string) map[string][]T {
	t.Helper()
	plan := videotest.Plan(t, g)
	got := watch[T](t, plan, output)
	videotest.Runner{}.Run(t, plan).Clean(t)
	return got
}

func objectsOf(t *testing.T, g *graphs.Graph) map[string][]*media.Objects {
	t.Helper()
	return results[*media.Objects](t, g, "second.objects")
}

func wantRefusal(t *testing.T, g *graphs.Graph, words ...string) {
	t.Helper()
	plan, err := g.Check(nil)
	if err == nil {
		err = videotest.Runner{}.Run(t, plan).Refusal
	}
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got %v, want an error with %q", err, word)
		}
	}
}

// means is a model that gives the mean of each channel.
func means(t *testing.T, output string, height, width int) string {
	var b onnxtest.Builder
	b.Output(output, b.Op("GlobalAveragePool", b.Input("pixels", media.Float32, -1, 3, height, width)), media.Float32, -1, 3, 1, 1)
	return b.Save(t)
}

// flag saves a picture of 120x40 in three upright stripes: red, green and blue.
func flag(t *testing.T) string {
	picture := image.NewRGBA(image.Rect(0, 0, 120, 40))
	for i, colour := range []color.RGBA{{R: 255, A: 255}, {G: 255, A: 255}, {B: 255, A: 255}} {
		draw.Draw(picture, image.Rect(40*i, 0, 40*i+40, 40), image.NewUniform(colour), image.Point{}, draw.Src)
	}
	return save(t, picture)
}

func save(t *testing.T, picture image.Image) string {
	file, err := os.Create(filepath.Join(t.TempDir(), "picture.png"))
	if err == nil {
		defer file.Close()
		err = png.Encode(file, picture)
	}
	if err != nil {
		t.Fatal(err)
	}
	return file.Name()
}

func object(label string, track int64, left, top, width, height float32) media.Object {
	return media.Object{Label: label, Score: 0.9, Track: track, Box: media.Box{Left: left, Top: top, Width: width, Height: height}}
}
