package python_test

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/videotest"
)

func TestOptionsTakeTheTypesOfTheirParameters(t *testing.T) {
	unit, log := function(t, `
from __future__ import annotations
from pathlib import Path
def f(objects, a: str, b: list[int], c: Path | None, d: float, e=False, g=("x",), device="cpu", h: int | None = 3, **rest):
    print([a, b, c.name, d, e, g, device, h, rest])`)
	for name, value := range map[string]any{
		"gives": "nothing", "a": "007", "b": "1, 2", "c": "m.pt", "d": 2, "e": "true", "g": []string{"1"}, "device": 0, "h": "", "z": []string{"1", "0.5", "007", "false", "nan"},
	} {
		unit.With(name, value)
	}
	clean(t, unit.Run(scenes(1)))
	says(t, log, `['007', [1, 2], 'm.pt', 2.0, True, ('1',), '0', None, {'z': [1, 0.5, '007', False, 'nan']}]`)
}

func TestMistakesAreNamedWhenTheGraphOpens(t *testing.T) {
	for want, c := range map[string]struct{ code, option, value string }{
		`f has no option "hieght"; did you mean "height"?`: {"def f(objects, height): pass", "hieght", "3"},
		`f needs the option "image", under with; the inp`:  {"def f(image): pass", "gives", "objects"},
		`height takes a number, not "3,5"`:                 {"def f(objects, height=1): pass", "height", "3,5"},
		`f takes frame, but no edge brings frames`:         {"def f(frame): pass", "gives", "objects"},
		`has no function "tal"; did you mean "tall"?`:      {"def tall(objects): pass", "function", "tal"},
		`is a class; write "class: f"`:                     {"class f: pass", "gives", "objects"},
		`an option of the unit python itself`:              {"def f(objects, timeout=1): pass", "timeout", "2s"},
		`f is async`:                                       {"async def f(objects): pass", "gives", "nothing"},
		`nowhere.py: no such file`:                         {"", "file", "nowhere.py"},
		`give either function or class`:                    {"", "class", "C"},
	} {
		unit, _ := function(t, c.code)
		_, err := unit.With(c.option, c.value).Try(scenes(1))
		_, checked := errors.AsType[graphs.Mistakes](err)
		if says(t, err, want); !checked && !errors.Is(err, flowunit.ErrInvalid) {
			t.Errorf("%v is not a mistake in the graph", err)
		}
	}
}

func TestWhatCannotLoadSaysWhy(t *testing.T) {
	python := os.Getenv("FRAMELOOM_PYTHON")
	bare := fixture.Write(t, filepath.Join(t.TempDir(), "bin", "python"), "#!/bin/sh\nexec '"+python+"' -S \"$@\"\n")
	if err := os.Chmod(bare, 0o700); err != nil {
		t.Fatal(err)
	}
	try := func(code, python string) error {
		unit, log := function(t, code)
		_, err := unit.With("python", python).Try(scenes(1))
		if log.String() != "" {
			t.Errorf("%v is told in the log too: %s", err, log)
		}
		return err
	}
	says(t, try("import nonesuch", ""), "ModuleNotFoundError: No module named 'nonesuch'", `mine.py", line 1`)
	says(t, try("\ndef f(:", ""), "SyntaxError", `mine.py", line 2`)
	says(t, try("", "python-of-mine"), "python-of-mine (from the option python): executable file not found")
	t.Setenv("VIRTUAL_ENV", filepath.Dir(filepath.Dir(bare)))
	t.Setenv("FRAMELOOM_PYTHON", "")
	says(t, try("", ""), bare, "No module named 'numpy'", "-m pip install numpy")
}

func TestAFileFromWindowsImportsItsNeighbours(t *testing.T) {
	file := script(t, "\ufeffimport beside\r\n\r\ndef f(objects):\r\n    print(beside.WORD + 'é')\r\n")
	fixture.Write(t, filepath.Join(filepath.Dir(file), "beside.py"), "WORD = 'caf'")
	// Neither this nor the current folder's may take the place of what the helper imports.
	fixture.Write(t, filepath.Join(filepath.Dir(file), "json.py"), "1 / 0")
	t.Chdir(filepath.Dir(file))
	unit, log := function(t, "")
	clean(t, unit.With("file", "mine.py").With("gives", "nothing").Run(scenes(1)))
	says(t, log, "café")
}

func TestTheCheckerKnowsTheTypesWithoutPython(t *testing.T) {
	g := videotest.Decoding(0, "door.mp4")
	g.Add("mine", "python").With("file", "nowhere.py").With("function", "f").With("gives", "frames")
	g.Add("track", "track")
	g.Connect("decode -> mine -> track")
	_, err := g.Check(nil)
	says(t, err, "mine gives frames (*media.Frame), but track takes objects")
}

func TestTheExample(t *testing.T) {
	t.Setenv("FRAMELOOM_CACHE", t.TempDir())
	t.Setenv("FRAMELOOM_MODEL", fixture.Data(t, "models/yolox_nano.onnx"))
	clip := fixture.FFmpeg(t, filepath.Join(t.TempDir(), "face.mp4"), "-i", fixture.Data(t, "video/face.mkv"), "-frames:v", "3")
	g, err := graphs.Load(filepath.Join(fixture.Root(), "examples/python/graph.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	output := filepath.Join(t.TempDir(), "out.jsonl")
	plan, err := g.Check(graphs.Set{"source": graphs.ValueOf(clip), "output": graphs.ValueOf(output)})
	if err != nil {
		t.Fatal(err)
	}
	var log fixture.Log
	videotest.Runner{Log: slog.New(slog.NewTextHandler(&log, nil))}.Run(t, plan).Clean(t)
	says(t, &log, "face.mp4 peaks at")
	if lines := string(fixture.Read(t, output)); strings.Count(lines, `"shade"`) < 3 {
		t.Errorf("got %s", lines)
	}
}
