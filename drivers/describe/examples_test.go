package describe_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
)

func TestExamples(t *testing.T) {
	t.Setenv("FRAMELOOM_CACHE", t.TempDir())
	t.Setenv("FRAMELOOM_MODEL", fixture.Data(t, "models/yolox_nano.onnx"))
	clip := fixture.FFmpeg(t, filepath.Join(t.TempDir(), "face.mp4"), "-i", fixture.Data(t, "video/face.mkv"), "-frames:v", "4")
	for name, c := range map[string]struct {
		params options
		output string
		good   func(media.Object) bool
	}{
		"classify": {options{"classifier": means(t, "out", 8, 8), "classes": "person", "video": t.TempDir() + "/"}, "kind.objects",
			func(o media.Object) bool {
				return o.Track > 0 && len(o.Attributes) == 1 && o.Attributes[0].Name == "kind"
			}},
		"reid": {options{"embedder": fixture.Data(t, "models/osnet_x0_25_msmt17.onnx")}, "track.objects",
			func(o media.Object) bool { return o.Track > 0 && len(o.Embedding) == 512 }},
		"segment": {options{"segmenter": fixture.Data(t, "models/deeplab_v3_257.onnx"), "video": t.TempDir() + "/"}, "parts.objects",
			func(o media.Object) bool { return o.Score > 0.8 }},
	} {
		t.Run(name, func(t *testing.T) {
			g, err := graphs.Load(filepath.Join(fixture.Root(), "examples", name+".yaml"))
			if err != nil {
				t.Fatal(err)
			}
			set := graphs.Set{"source": graphs.ValueOf(clip), "results": graphs.ValueOf(t.TempDir() + "/")}
			for param, value := range c.params {
				set[param] = graphs.ValueOf(value)
			}
			plan, err := g.Check(set)
			if err != nil {
				t.Fatal(err)
			}
			got := watch[*media.Objects](t, plan, c.output)
			videotest.Runner{}.Run(t, plan).Clean(t)
			if len(got[clip]) != 4 || !slices.ContainsFunc(got[clip][3].List, func(o media.Object) bool { return o.Label == "person" && c.good(o) }) {
				t.Errorf("the person is not described in the last of %d frames", len(got[clip]))
			}
		})
	}
}
