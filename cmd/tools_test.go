package cmd_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/frameloom/frameloom/internal/fixture"
)

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func TestGraphDrawsWithoutAModel(t *testing.T) {
	u := newUser(t)
	fixture.Write(t, u.path("g.yaml"), u.run(0, "", "detect", "none.mp4", "--model", "none.onnx", "--print-graph").stdout.String())
	wantAll(t, u.run(0, "", "graph", "g.yaml").stdout.String(), "flowchart TB", `["find · detect"]`, "<b>infer</b>")
	for range 2 {
		u.run(0, "", "graph", "g.yaml", "-o", "g.svg")
	}
	wantAll(t, u.files()["g.svg"], "<svg", ">find · detect<")
	fixture.Write(t, u.path("mine.svg"), "<svg/>")
	u.run(1, "is not an earlier drawing", "graph", "g.yaml", "-o", "mine.svg")
	u.run(2, ".svg or .mmd", "graph", "g.yaml", "-o", "g.png")
	u.run(2, "node find cannot be drawn without a value for", "graph", filepath.Join(fixture.Root(), "cmd/detect.yaml"))
}

func TestTheSchemaAcceptsOurGraphs(t *testing.T) {
	u := newUser(t)
	fixture.Write(t, u.path("schema.json"), u.run(0, "", "schema").stdout.String())
	schema := jsonschema.NewCompiler().MustCompile(u.path("schema.json"))
	validate := func(text string) error {
		var value any
		must(t, yaml.Unmarshal([]byte(text), &value))
		return schema.Validate(value)
	}
	printed := u.run(0, "", "detect", "a.mp4", "b.mp4", "--video", "v/", "--classes", "car", "--print-graph").stdout.String()
	texts := map[string]string{"printed": printed}
	paths, _ := filepath.Glob(filepath.Join(fixture.Root(), "examples/*/*.yaml"))
	for _, path := range append(paths, "detect.yaml") {
		// An example with units of its own has a schema of its own.
		if check := u.command("check", path); check.Run() == nil || !strings.Contains(check.stderr.String(), "unknown unit") {
			texts[path] = string(fixture.Read(t, path))
		}
	}
	for name, text := range texts {
		if err := validate(text); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	if err := validate(strings.Replace(texts["detect.yaml"], `conf: "`, `cnof: "`, 1)); err == nil || !strings.Contains(err.Error(), "cnof") {
		t.Errorf("a misspelt option gives %v", err)
	}
}

// tracedFrames returns the frames of a source that a trace shows a node to have worked on.
func (u *user) tracedFrames(path, node, source string) int {
	var file struct {
		TraceEvents []struct {
			Name string
			Args struct {
				Source string
				Frame  *int
			}
		}
	}
	must(u.T, json.Unmarshal(fixture.Read(u, u.path(path)), &file))
	frames := map[int]bool{}
	for _, e := range file.TraceEvents {
		if e.Name == node && e.Args.Source == source && e.Args.Frame != nil {
			frames[*e.Args.Frame] = true
		}
	}
	return len(frames)
}

func TestTraceHasEveryFrameAndReplacesOnlyATrace(t *testing.T) {
	u := newUser(t)
	u.clip("door.mp4", 12)
	u.run(0, "", "detect", "door.mp4", "--trace", "t.json")
	fixture.Write(t, u.path("bad.mp4"), "not a video")
	u.run(1, "1 error", "detect", "door.mp4", "bad.mp4", "--fps", "5", "--trace", "t.json")
	if frames := u.tracedFrames("t.json", "find/infer", "door.mp4"); frames != 6 {
		t.Errorf("%d frames", frames)
	}
	must(t, os.Link(u.path("t.json"), u.path("link.json")))
	before := u.files()
	u.run(1, "would replace the input", "detect", "door.mp4", "--trace", "./door.mp4")
	u.run(1, "would replace the input", "detect", "t.json", "--trace", "t.json")
	u.run(1, "also the output", "detect", "door.mp4", "-o", "r.jsonl", "--trace", "r.jsonl")
	u.run(1, "also the output", "detect", "door.mp4", "-o", ".", "--trace", "door.jsonl")
	u.run(1, "t.json", "detect", "door.mp4", "-o", "link.json", "--overwrite", "--trace", "t.json")
	u.run(1, "is not an earlier trace", "detect", "door.mp4", "--trace", "bad.mp4")
	u.run(1, "cannot write none/t.json", "detect", "door.mp4", "--trace", "none/t.json")
	for name, text := range u.files() {
		if was, ok := before[name]; !ok || was != text {
			t.Errorf("%s was written", name)
		}
	}
}

func TestTraceIsValidAfterCtrlC(t *testing.T) {
	u := newUser(t)
	p := u.stall("-o", "r.jsonl", "--trace", "t.json")
	eventually(t, "results", func() bool { return linesIn(u.path("r.jsonl")) > 20 })
	must(t, p.Process.Signal(os.Interrupt))
	p.wait(130, "interrupted")
	if frames, lines := u.tracedFrames("t.json", "find/infer", "-"), linesIn(u.path("r.jsonl")); frames != lines {
		t.Errorf("%d frames of %d", frames, lines)
	}
}
