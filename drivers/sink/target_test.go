package sink_test

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	_ "github.com/frameloom/frameloom/drivers/sink"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
)

func TestMain(m *testing.M) { videotest.Main(m) }

// job is a graph that writes lines, drawn video or both.
type job struct {
	sources      []string
	lines, video string
	overwrite    bool
	fps          float64
	crf          int
	objects      []media.Object
	fail         func(flowunit.Item) error
	runner       videotest.Runner
}

func (j job) run(t *testing.T) videotest.Outcome {
	t.Helper()
	g := videotest.Decoding(j.fps, j.sources...)
	videotest.Find(g, j.fail, j.objects...)
	if j.lines != "" {
		g.Add("lines", "jsonl").With("path", j.lines).With("overwrite", j.overwrite)
		g.Connect("find -> lines")
	}
	if j.video != "" {
		g.Add("draw", "draw")
		g.Add("video", "video_file").With("path", j.video).With("overwrite", j.overwrite).With("crf", cmp.Or(j.crf, 5))
		g.Connect("decode -> draw.frames", "find -> draw.objects", "draw -> video")
	}
	return j.runner.Run(t, videotest.Plan(t, g))
}

// inFolderWith moves the test to a new folder that has a clip of five frames under each name.
func inFolderWith(t *testing.T, names ...string) {
	t.Helper()
	clip := fixture.Read(t, videotest.Clip(t, "a.mp4", videotest.Moving+"-frames:v 5"))
	t.Chdir(t.TempDir())
	for _, name := range names {
		fixture.Write(t, name, clip)
	}
}

// snapshot describes everything in the current folder.
func snapshot(t *testing.T) map[string]string {
	t.Helper()
	all := map[string]string{}
	must(t, filepath.Walk(".", func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			all[path] = fmt.Sprint(info.Mode(), info.Size(), info.ModTime())
		}
		return err
	}))
	return all
}

var must = fixture.Must

// refused checks that a job does not start, says why and changes nothing.
func (j job) refused(t *testing.T, why string) {
	t.Helper()
	before := snapshot(t)
	if got := j.run(t); got.Refusal == nil || !strings.Contains(got.Refusal.Error(), why) {
		t.Errorf("writing %q and %q: the refusal is %v, want %q; errors: %v", j.lines, j.video, got.Refusal, why, got.Errors)
	}
	if after := snapshot(t); !maps.Equal(before, after) {
		t.Errorf("writing %q and %q changed\n%v to\n%v", j.lines, j.video, before, after)
	}
}

func TestAnOutputIsReplacedOnlyOnRequest(t *testing.T) {
	inFolderWith(t, "a.mp4")
	old := strings.Repeat("old ", 1<<18)
	for path, j := range map[string]job{"x.jsonl": {lines: "x.jsonl"}, "x.mp4": {video: "x.mp4"}, "l/a.jsonl": {lines: "l"}, "v/a.mp4": {video: "v/"}} {
		fixture.Write(t, path, old)
		j.sources = []string{"a.mp4"}
		j.refused(t, "--overwrite")
		j.overwrite = true
		j.run(t).Clean(t)
		if strings.Contains(string(fixture.Read(t, path)), "old old") {
			t.Errorf("%s has some of its old content", path)
		}
	}
}

func TestAnInputIsNeverReplaced(t *testing.T) {
	inFolderWith(t, "in/a.mp4")
	must(t, errors.Join(os.Symlink("in/a.mp4", "soft.mp4"), os.Link("in/a.mp4", "hard.mp4"), os.Symlink("in", "alias")))
	for _, path := range []string{"in/a.mp4", "in/../in/a.mp4", "soft.mp4", "hard.mp4", "alias/a.mp4"} {
		job{sources: []string{"in/a.mp4"}, video: path, overwrite: true}.refused(t, "would replace the input")
		job{sources: []string{path}, lines: "in/a.mp4", overwrite: true}.refused(t, "would replace the input")
	}
	for _, folder := range []string{"in", "alias/"} {
		job{sources: []string{"in"}, video: folder, overwrite: true}.refused(t, "would replace the input")
	}
}

func TestARunThatCannotStartChangesNothing(t *testing.T) {
	inFolderWith(t, "a.mp4", "b.mp4", "kept.jsonl")
	one := []string{"a.mp4"}
	job{sources: one, lines: "kept.jsonl", video: "no/x.mp4", overwrite: true}.refused(t, "there is no folder")
	job{sources: one, lines: "new/deep/", video: "b.mp4"}.refused(t, "exists")
	job{sources: one, lines: "b.mp4/"}.refused(t, "not a directory")
	job{sources: one, lines: "same", video: "./same"}.refused(t, "also the output")
	job{sources: []string{"a.mp4", "b.mp4"}, lines: "new/", video: "x.mp4"}.refused(t, "give a folder")
}

func TestASourceThatFailsLeavesAnOldOutput(t *testing.T) {
	inFolderWith(t, "kept.jsonl", "kept.mp4")
	before := snapshot(t)
	got := job{sources: []string{"missing.mp4"}, lines: "kept.jsonl", video: "kept.mp4", overwrite: true}.run(t)
	if len(got.Errors) != 1 || !maps.Equal(before, snapshot(t)) {
		t.Errorf("the errors are %v, and the folder is %v", got.Errors, snapshot(t))
	}
}

func TestAFullDiskGivesOneError(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip(err)
	}
	inFolderWith(t, "a.mp4")
	for _, j := range []job{{lines: "/dev/full"}, {video: "/dev/full"}} {
		j.sources = []string{"a.mp4"}
		if got := j.run(t); len(got.Errors) != 1 || !strings.Contains(got.Errors[0].Error(), "cannot write /dev/full: "+syscall.ENOSPC.Error()) {
			t.Errorf("the errors are %v", got.Errors)
		}
	}
}
