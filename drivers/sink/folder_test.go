package sink_test

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/scheduler"
)

// outputs lists the files in the folder "out", without the journals.
func outputs(t *testing.T) string {
	t.Helper()
	var names []string
	for path, about := range snapshot(t) {
		if name, ok := strings.CutPrefix(path, "out/"); ok && about[0] == '-' && !strings.HasPrefix(name, ".frameloom") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestNamesNeverCollide(t *testing.T) {
	for sources, want := range map[string]string{
		"in/a.mp4":                   "a.jsonl",
		"in/x/a.mp4 in/y/a.mp4":      "x/a.jsonl y/a.jsonl",
		"a.mp4 a.avi":                "a.avi.jsonl a.mp4.jsonl",
		"a.mp4 a.avi a.mp4.mkv":      "a.avi.jsonl a.mp4.jsonl a.mp4.mkv.jsonl",
		"x.mp4 x.part.mp4 x.part":    "x.mp4.jsonl x.part-2.jsonl x.part.mp4.jsonl",
		"a.mp4 a.jsonl/b.mp4":        "a.jsonl/b.jsonl a.mp4.jsonl",
		"a.mp4 a.part.jsonl/c/b.mp4": "a.mp4.jsonl a.part.jsonl/c/b.jsonl",
	} {
		t.Run(sources, func(t *testing.T) {
			names := strings.Fields(sources)
			inFolderWith(t, names...)
			job{sources: names, lines: "out/"}.run(t).Clean(t)
			if got := outputs(t); got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
			for name := range strings.FieldsSeq(want) {
				var line struct{ Source string }
				must(t, json.NewDecoder(strings.NewReader(string(fixture.Read(t, "out/"+name)))).Decode(&line))
				names = slices.DeleteFunc(names, func(name string) bool { return name == line.Source })
			}
			if len(names) > 0 {
				t.Errorf("%v have no output", names)
			}
		})
	}
}

func TestASecondRunDoesOnlyWhatIsMissing(t *testing.T) {
	inFolderWith(t, "a.mp4", "b.mp4")
	j := job{sources: []string{"."}, lines: "out/", video: "out/"}
	failing := j
	failing.fail = func(item flowunit.Item) error {
		if strings.HasSuffix(item.Source().Name, "b.mp4") && item.Stamp().Frame == 3 {
			return errors.New("broken")
		}
		return nil
	}
	if got := failing.run(t); len(got.Errors) != 1 || outputs(t) != "a.jsonl a.mp4 b.part.jsonl b.part.mp4" {
		t.Fatalf("a failed frame gives %v and leaves %s", got.Errors, outputs(t))
	}
	again := func(skipped int, untouched ...string) {
		t.Helper()
		before, got := snapshot(t), j.run(t)
		got.Clean(t)
		if got.Stats.Streams != 2 || got.Stats.Skipped != skipped || outputs(t) != "a.jsonl a.mp4 b.jsonl b.mp4" {
			t.Fatalf("%+v leaves %s; want %d skipped", got.Stats, outputs(t), skipped)
		}
		for _, name := range untouched {
			if snapshot(t)[name] != before[name] {
				t.Errorf("%s was written again", name)
			}
		}
	}
	again(1, "out/a.jsonl", "out/a.mp4")
	again(2, slices.Collect(maps.Keys(snapshot(t)))...)
	must(t, os.Remove("out/a.mp4"))
	again(1, "out/a.jsonl", "out/b.jsonl", "out/b.mp4")
	j.overwrite = true
	again(0)
}

func TestChangesAreNoticed(t *testing.T) {
	later := time.Now().Add(time.Hour)
	for name, change := range map[string]func(*testing.T, *job){
		"input":    func(t *testing.T, _ *job) { must(t, os.Chtimes("a.mp4", later, later)) },
		"output":   func(t *testing.T, _ *job) { must(t, os.Truncate("out/a.jsonl", 10)) },
		"upstream": func(_ *testing.T, j *job) { j.fps = 5 },
		"quality":  func(_ *testing.T, j *job) { j.crf = 30 },
	} {
		t.Run(name, func(t *testing.T) {
			inFolderWith(t, "a.mp4")
			j := job{sources: []string{"a.mp4"}, lines: "out/", video: "out/"}
			j.run(t).Clean(t)
			change(t, &j)
			j.refused(t, "--overwrite")
			j.overwrite = true
			j.run(t).Clean(t)
			j.overwrite = false
			if got := j.run(t); got.Stats.Skipped != 1 {
				t.Errorf("after replacing it: %+v", got)
			}
		})
	}
}

func TestACancelledRunPublishesNothing(t *testing.T) {
	inFolderWith(t, "a.mp4")
	reached, cancelled := make(chan struct{}), make(chan struct{})
	j := job{sources: []string{"a.mp4"}, lines: "out/", video: "out/"}
	j.fail = func(item flowunit.Item) error {
		if item.Stamp().Frame == 4 {
			close(reached)
			<-cancelled
		}
		return nil
	}
	j.runner.During = func(run *scheduler.Graph) {
		<-reached
		run.Cancel()
		close(cancelled)
	}
	j.run(t)
	for name := range strings.FieldsSeq(outputs(t)) {
		if !strings.Contains(name, ".part.") {
			t.Errorf("%s has its final name", name)
		}
	}
}
