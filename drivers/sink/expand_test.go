package sink_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
)

// growing finds no object in frames 0 and 3, one in 1 and 4, and two in frame 2.
type growing struct {
	Frames  flowunit.In[*media.Frame]
	Objects flowunit.Out[*media.Objects]
}

func (u *growing) Process(item flowunit.Item) error {
	list := []media.Object{{Box: media.Box{Width: 64, Height: 48}}, {Box: media.Box{Left: 9, Top: 9, Width: 1, Height: 31}}}
	u.Objects.Put(item, &media.Objects{List: list[:item.Stamp().Frame%3]})
	return nil
}

// inExpand returns a graph with all three sinks after crops. The crops pass through see.
func inExpand(see func(*media.Frame) (*media.Frame, error), sources ...string) *graphs.Graph {
	g := videotest.Decoding(0, sources...)
	g.AddValue("find", flowunit.Spec{}, &growing{})
	g.Add("crops", "crops")
	g.AddValue("see", flowunit.Spec{}, flowunit.Func(see))
	g.AddValue("size", flowunit.Spec{}, flowunit.Func(func(crop *media.Frame) (*media.Objects, error) {
		return &media.Objects{Width: crop.Width, Height: crop.Height}, nil
	}))
	g.Add("lines", "jsonl").With("path", "out/")
	g.Add("video", "video_file").With("path", "out/").With("crf", 5)
	g.Add("pictures", "pictures").With("path", "out/").With("format", "png").With("overwrite", true)
	g.Connect("decode -> find -> crops", "decode -> crops -> see -> size -> lines", "see -> video", "see -> pictures")
	return g
}

func unchanged(crop *media.Frame) (*media.Frame, error) { return crop, nil }

func TestSinksInsideAnExpandKeepOneFileForASource(t *testing.T) {
	inFolderWith(t, "a.mp4", "b.mp4")
	videotest.Runner{}.Run(t, videotest.Plan(t, inExpand(unchanged, "a.mp4", "b.mp4"))).Clean(t)
	const ofA = "a-000001_0.png a-000002_0.png a-000002_1.png a-000004_0.png a.jsonl a.mp4"
	if got := outputs(t); got != ofA+" "+strings.ReplaceAll(ofA, "a", "b") {
		t.Fatalf("got %s", got)
	}
	for _, stem := range []string{"out/a", "out/b"} {
		var lines []any
		for text := range strings.Lines(string(fixture.Read(t, stem+".jsonl"))) {
			var line struct{ Frame, Part, Width int }
			must(t, json.Unmarshal([]byte(text), &line))
			lines = append(lines, line)
		}
		if got := fmt.Sprint(lines); got != "[{1 0 64} {2 0 64} {2 1 1} {4 0 64}]" {
			t.Errorf("%s has the lines %s", stem, got)
		}
		if times, _ := videotest.Times(t, stem+".mp4"); fmt.Sprintf("%.2f", times) != "[0.00 0.04 0.08 0.12]" {
			t.Errorf("%s has frames at %v", stem, times)
		}
		videotest.Shown(t, stem+".mp4", 3).Like(t, videotest.Shown(t, stem+"-000004_0.png", 0), 4)
	}
}

func TestAFailedPartLeavesTheFilesUnpublished(t *testing.T) {
	thin := errors.New("too thin")
	for name, failure := range map[string]error{"alone": thin, "with its sub-stream": flowunit.Fatal(thin)} {
		t.Run(name, func(t *testing.T) {
			inFolderWith(t, "a.mp4")
			got := videotest.Runner{}.Run(t, videotest.Plan(t, inExpand(func(crop *media.Frame) (*media.Frame, error) {
				if crop.Width == 1 {
					return nil, failure
				}
				return crop, nil
			}, "a.mp4")))
			if files := outputs(t); len(got.Errors) != 1 || files != "a-000001_0.png a-000002_0.png a-000004_0.png a.part.jsonl a.part.mp4" {
				t.Errorf("the files are %s, and the errors %v", files, got.Errors)
			}
		})
	}
}
