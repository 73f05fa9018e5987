package describe_test

import (
	"path/filepath"
	"reflect"
	"testing"

	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/onnx/onnxtest"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
)

// identity is a model whose classes are the three channels.
func identity(t *testing.T, shape ...int) string {
	var b onnxtest.Builder
	b.Output("out", b.Input("pixels", media.Float32, shape...), media.Float32, shape...)
	return b.Save(t)
}

func TestSegmentGivesAMapAndObjects(t *testing.T) {
	picture, names := flag(t), fixture.Write(t, filepath.Join(t.TempDir(), "names.txt"), "left\nBackground\nright")
	for _, shape := range [][]int{{1, 3, 4, 12}, {1, 4, 12, 3}} {
		g := second(t, "segment", options{"model": identity(t, shape...), "labels": names, "mean": 0}, []string{picture})
		g.Add("tint", "tint").With("opacity", 1)
		g.Connect("decode -> tint", "second -> tint")
		plan := videotest.Plan(t, g)
		maps, objects := watch[*media.ClassMap](t, plan, "second.map"), watch[*media.Objects](t, plan, "second.objects")
		videotest.Runner{}.Run(t, plan).Clean(t)
		if m := maps[picture][0]; m.Width != 12 || m.Height != 4 || m.At(0, 0) != 0 || m.At(0.5, 0.5) != m.Background || m.At(1, 1) != 2 {
			t.Errorf("%v: got %+v", shape, m)
		}
		want := []media.Object{
			{Label: "left", Score: 1, Box: media.Box{Width: 40, Height: 40}},
			{Label: "right", Class: 2, Score: 1, Box: media.Box{Left: 80, Width: 40, Height: 40}},
		}
		if got := objects[picture][0].List; !reflect.DeepEqual(got, want) {
			t.Errorf("%v: got %+v", shape, got)
		}
		var tinted videotest.Picture
		videotest.Each(t, g, "tint.frames", func(frame *media.Frame) { tinted = videotest.Seen(t, frame) }).Clean(t)
		for x, want := range map[int][3]byte{20: {80, 230, 120}, 60: {0, 255, 0}, 100: {90, 200, 255}} {
			if got := tinted.At(x, 20); videotest.Distance(got, want) > 8 {
				t.Errorf("%v: the tinted frame has %v at %d, want %v", shape, got, x, want)
			}
		}
	}
	g := second(t, "segment", options{"model": identity(t, 1, 3, 4, 12), "least": 0.4}, []string{picture})
	if got := objectsOf(t, g)[picture][0].List; got != nil {
		t.Errorf("no class covers that much, but got %+v", got)
	}
}
