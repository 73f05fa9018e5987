package sink_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/scheduler"
)

// addPictures adds a sink after the node "decode" that writes into "out".
func addPictures(g *graphs.Graph, name, format string, overwrite bool) *graphs.Graph {
	g.Add(name, "pictures").With("path", "out").With("format", format).With("overwrite", overwrite).With("quality", 98)
	g.Connect("decode -> " + name)
	return g
}

func writePictures(t *testing.T, format string, overwrite bool, sources ...string) videotest.Outcome {
	t.Helper()
	return videotest.Runner{}.Run(t, videotest.Plan(t, addPictures(videotest.Decoding(10, sources...), "pictures", format, overwrite)))
}

func TestPicturesAreUprightAndInTheRightColours(t *testing.T) {
	kinds := videotest.Kinds(t)
	paths := []string{kinds["709"], kinds["601 full"], kinds["10-bit"], kinds["rgb"], kinds["odd"], videotest.Turned(t)["exif7.jpg"]}
	t.Chdir(t.TempDir())
	for _, path := range paths {
		stem := "out/" + strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
		want := videotest.Shown(t, path, 0)
		writePictures(t, "png", true, path).Clean(t)
		videotest.Shown(t, stem+"-000000.png", 0).Like(t, want, 1.5)
		writePictures(t, "jpeg", true, path).Clean(t)
		videotest.Shown(t, stem+"-000000.jpg", 0).Like(t, want, 4)
	}
}

func TestPicturesAreNamedBySourceAndFrame(t *testing.T) {
	inFolderWith(t, "in/a.mp4", "in/a.avi", "in/x/a.mp4")
	writePictures(t, "jpeg", false, "in").Clean(t)
	if got := outputs(t); got != "a.avi-000000.jpg a.avi-000003.jpg a.mp4-000000.jpg a.mp4-000003.jpg x/a-000000.jpg x/a-000003.jpg" {
		t.Errorf("got %s", got)
	}
	if hidden, _ := filepath.Glob("out/.*"); hidden != nil {
		t.Errorf("%v were left", hidden)
	}
}

func TestPicturesOfSourcesThatAreNoFiles(t *testing.T) {
	body := fixture.Read(t, videotest.Clip(t, "a.png", videotest.Moving+"-frames:v 1"))
	t.Chdir(t.TempDir())
	g := new(graphs.Graph)
	videotest.Feed(g, []string{"../up"}, body, body)
	g.Add("decode", "decode_picture")
	g.Connect("feed -> decode")
	videotest.Runner{}.Run(t, videotest.Plan(t, addPictures(g, "pictures", "png", false))).Clean(t)
	if got := outputs(t); got != "..%2Fup-000000.png ..%2Fup-000001.png" {
		t.Errorf("got %s", got)
	}
}

func TestPicturesReplaceOnlyOnRequest(t *testing.T) {
	inFolderWith(t, "a.mp4", "out/a-holiday.jpg")
	refused := func(why string, run func() videotest.Outcome) {
		t.Helper()
		before := snapshot(t)
		if got := run(); got.Refusal == nil || !strings.Contains(got.Refusal.Error(), why) || !maps.Equal(before, snapshot(t)) {
			t.Errorf("the refusal is %v, want %q and no change", got.Refusal, why)
		}
	}
	refused("also the output", func() videotest.Outcome {
		g := addPictures(addPictures(videotest.Decoding(0, "a.mp4"), "one", "png", true), "two", "png", true)
		return videotest.Runner{}.Run(t, videotest.Plan(t, g))
	})
	writePictures(t, "jpeg", false, "a.mp4").Clean(t)
	fixture.Write(t, "out/a-000003.jpg", "mine")
	refused("--overwrite", func() videotest.Outcome { return writePictures(t, "jpeg", false, "a.mp4") })
	writePictures(t, "jpeg", true, "a.mp4").Clean(t)
	videotest.Shown(t, "out/a-000003.jpg", 0).Like(t, videotest.Shown(t, "a.mp4", 3), 4)
	must(t, os.Link("a.mp4", "out/a-000001.jpg"))
	refused("would replace the input", func() videotest.Outcome { return writePictures(t, "jpeg", true, "a.mp4") })
}

func TestAPictureThatAppearsMeanwhileIsKept(t *testing.T) {
	inFolderWith(t, "a.mp4")
	appeared := make(chan struct{})
	g := videotest.Decoding(0, "a.mp4")
	videotest.Find(g, func(flowunit.Item) error { <-appeared; return nil })
	g.Add("draw", "draw")
	g.Add("pictures", "pictures").With("path", "out")
	g.Connect("decode -> draw.frames", "find -> draw.objects", "draw -> pictures")
	got := videotest.Runner{During: func(*scheduler.Graph) {
		defer close(appeared)
		fixture.Write(t, "out/a-000002.jpg", "mine")
	}}.Run(t, videotest.Plan(t, g))
	if len(got.Errors) != 1 || !strings.Contains(got.Errors[0].Error(), "exists") || string(fixture.Read(t, "out/a-000002.jpg")) != "mine" {
		t.Errorf("the errors are %v", got.Errors)
	}
}
