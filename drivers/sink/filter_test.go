package sink_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/media"
)

type oneCat struct {
	Frames  flowunit.In[*media.Frame]
	Objects flowunit.Out[*media.Objects]
	skip    bool
}

func (u *oneCat) Process(item flowunit.Item) error {
	if u.skip {
		item.Skip()
	} else {
		u.Objects.Put(item, &media.Objects{List: []media.Object{{Label: "cat"}}})
	}
	return nil
}

type toDog struct {
	In  flowunit.In[*media.Objects]
	Out flowunit.Out[*media.Objects]
}

func (u *toDog) Process(item flowunit.Item) error {
	objects, err := u.In.Writable(item)
	if err == nil {
		objects.List[0].Label = "dog"
		u.Out.Put(item, objects)
	}
	return err
}

func TestEditedAndFilteredObjects(t *testing.T) {
	dir := t.TempDir()
	clip := fixture.FFmpeg(t, filepath.Join(dir, "a.mp4"), "-f", "lavfi", "-i", "color=black:32x32", "-frames:v", "3")
	for _, want := range []int{3, 0} { // the second run, which skips every frame, must not leave the first one's lines
		var g graphs.Graph
		g.Add("camera", "video_source").With("url", clip)
		g.Add("decode", "decode")
		g.AddValue("find", flowunit.Spec{Kind: flowunit.Map}, &oneCat{skip: want == 0})
		g.AddValue("edit", flowunit.Spec{Kind: flowunit.Map}, &toDog{})
		for _, name := range []string{"cat", "dog"} {
			g.Add(name, "jsonl").With("path", filepath.Join(dir, name)).With("overwrite", true)
		}
		g.Connect("camera -> decode -> find -> edit -> dog", "find -> cat")
		plan, err := g.Check(nil)
		if err == nil {
			err = frameloom.Run(t.Context(), plan)
		}
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{"cat", "dog"} {
			if text := string(fixture.Read(t, filepath.Join(dir, name))); strings.Count(text, `"label":"`+name) != want {
				t.Errorf("want %d lines in %s, got %q", want, name, text)
			}
		}
	}
}
