package sink_test

import (
	"bytes"
	"encoding/json"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/flowunit/unittest"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
)

func TestLineFormat(t *testing.T) {
	inFolderWith(t, "door.mp4")
	person := media.Object{Label: "person", Score: 0.91, Box: media.Box{Left: 12.5, Top: 20, Width: 96.2, Height: 40.8}}
	job{sources: []string{"door.mp4"}, lines: "out.jsonl", fps: 10, objects: []media.Object{person}}.run(t).Clean(t)
	const rest = `"width":128,"height":96,"objects":[{"label":"person","class":0,"score":0.91,"box":[12.5,20,96.2,40.8]}]}` + "\n"
	want := `{"source":"door.mp4","frame":0,"pts":0,` + rest + `{"source":"door.mp4","frame":3,"pts":0.12,` + rest
	if got := string(fixture.Read(t, "out.jsonl")); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	job{sources: []string{"door.mp4"}, lines: "none.jsonl", fps: 1}.run(t).Clean(t)
	if got := string(fixture.Read(t, "none.jsonl")); got != `{"source":"door.mp4","frame":0,"pts":0,"width":128,"height":96,"objects":[]}`+"\n" {
		t.Errorf("with no objects: %s", got)
	}
}

func TestLinesAreJSONWhateverTheNames(t *testing.T) {
	names := []string{`"quoted".mp4`, `back\slash.mp4`, "new\nline\x01.mp4", "人\u2028<&>.mp4", "\xff.mp4", "\xfe.mp4", "%s.mp4"}
	inFolderWith(t, names...)
	var objects []media.Object
	for _, name := range names {
		objects = append(objects, media.Object{Label: name, Score: float32(math.NaN()), Box: media.Box{Width: float32(math.Inf(1))}})
	}
	job{sources: names, lines: "out.jsonl", objects: objects}.run(t).Clean(t)
	next := map[string]int{}
	for text := range bytes.Lines(fixture.Read(t, "out.jsonl")) {
		var line struct {
			Source  string
			Frame   int
			Objects []struct{ Label string }
		}
		if err := json.Unmarshal(text, &line); err != nil {
			t.Fatalf("%v: %s", err, text)
		}
		if line.Frame != next[line.Source] {
			t.Fatalf("%q has frame %d where %d is due", line.Source, line.Frame, next[line.Source])
		}
		next[line.Source]++
		for i, name := range names[:4] {
			if line.Objects[i].Label != name {
				t.Fatalf("the label %q became %q", name, line.Objects[i].Label)
			}
		}
	}
	for _, name := range append(names[:4:4], `\xff.mp4`, `\xfe.mp4`) {
		if next[name] != 5 {
			t.Errorf("%q has %d lines, want 5", name, next[name])
		}
	}
}

func TestATruncatedSourceStillGetsItsOutputs(t *testing.T) {
	content := fixture.Read(t, videotest.Clip(t, "a.mkv", videotest.Moving+"-t 2"))
	t.Chdir(t.TempDir())
	fixture.Write(t, "a.mkv", content[:len(content)/2])
	if got := (job{sources: []string{"a.mkv"}, lines: "out/", video: "out/"}).run(t); len(got.Errors) != 1 {
		t.Errorf("the errors are %v, want one", got.Errors)
	}
	times, _ := videotest.Times(t, filepath.Join("out", "a.mp4"))
	if lines := bytes.Count(fixture.Read(t, "out/a.jsonl"), []byte("\n")); lines != len(times) {
		t.Errorf("%d lines and %d frames", lines, len(times))
	}
}

func TestLinesHaveWhatLaterModelsFound(t *testing.T) {
	inFolderWith(t, "a.mp4")
	objects := []media.Object{
		{Mask: &media.Mask{Width: 2, Height: 2, Cells: []bool{true, false, false, true}}, Embedding: []float32{0.1, -2.5e-7, float32(math.NaN())}},
		{Embedding: []float32{}, Attributes: []media.Attribute{{Name: "hat", Label: "no"}, {Name: `a"b`, Label: "red", Score: 0.87654}, {Name: "hat", Label: "yes", Score: 1}}},
	}
	job{sources: []string{"a.mp4"}, lines: "out.jsonl", fps: 1, objects: objects}.run(t).Clean(t)
	const start = `{"label":"","class":0,"score":0,"box":[0,0,0,0],`
	want := `[` + start + `"mask":{"width":2,"height":2,"runs":[0,1,2,1]},"embedding":[0.1,-2.5e-07,null]},` + start + `"attributes":{"a\"b":{"label":"red","score":0.877},"hat":{"label":"yes","score":1}}}]}` + "\n"
	if got := fixture.Read(t, "out.jsonl"); !json.Valid(got) || !bytes.HasSuffix(got, []byte(want)) {
		t.Errorf("got\n%swant it to end\n%s", got, want)
	}
}

func TestEachEventHasALine(t *testing.T) {
	t.Chdir(t.TempDir())
	got := written(t, "jsonl", "events.jsonl", file, events)
	if lines := results(t, "events.jsonl"); len(lines) != 2 || lines[0].Frame != 1 || !strings.Contains(got, `"id":"a-2","kind":"condition"`) {
		t.Errorf("the lines are\n%s", got)
	}
}

func TestALineSaysWhenTheDetectorDidNotLook(t *testing.T) {
	t.Chdir(t.TempDir())
	got := written(t, "jsonl", "out.jsonl", file, unittest.In("", &media.Objects{}, &media.Objects{Basis: media.Skipped}, &media.Objects{Basis: media.Still}))
	if lines := strings.Split(got, "\n"); strings.Contains(lines[0], "basis") || !strings.Contains(lines[1], `"basis":"skipped"`) || !strings.Contains(lines[2], `"basis":"still"`) {
		t.Errorf("the lines are\n%s", got)
	}
}

func TestAVisitOfNoLengthHasItsDuration(t *testing.T) {
	t.Chdir(t.TempDir())
	got := written(t, "jsonl", "out.jsonl", file, unittest.In("", &media.Events{List: []media.Event{{Kind: "enter"}, {Kind: "leave"}}}))
	if strings.Count(got, "duration") != 1 || !strings.HasSuffix(got, `"duration":0}`+"\n") {
		t.Errorf("the lines are\n%s", got)
	}
}
