package python_test

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/frameloom/frameloom/drivers"
	"github.com/frameloom/frameloom/flowunit/unittest"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/scheduler"
)

func TestMain(m *testing.M) {
	// The native libraries come with a Python that has NumPy.
	os.Setenv("FRAMELOOM_PYTHON", cmp.Or(os.Getenv("FRAMELOOM_PYTHON"), filepath.Join(fixture.Root(), ".native/env/bin/python")))
	if file := os.Getenv(doomed); file != "" {
		runDoomed(file)
	}
	videotest.Main(m)
}

func script(t testing.TB, code string) string {
	return fixture.Write(t, filepath.Join(t.TempDir(), "my units", "mine.py"), code)
}

// function is a node of the function f in some code, and its log.
func function(t *testing.T, code string) (*unittest.Unit, *fixture.Log) {
	log := new(fixture.Log)
	options := scheduler.Options{Log: slog.New(slog.NewTextHandler(log, nil))}
	return unittest.Named(t, "python").Engine(options).With("file", script(t, code)).With("function", "f"), log
}

// scene has an object of each height.
func scene(heights ...float32) *media.Objects {
	objects := &media.Objects{Width: 640, Height: 480}
	for _, height := range heights {
		objects.List = append(objects.List, media.Object{Label: "person", Score: 0.5, Box: media.Box{Left: 10, Top: 20, Width: 30, Height: height}})
	}
	return objects
}

func scenes(n int) unittest.Input {
	all := make([]*media.Objects, n)
	for i := range all {
		all[i] = scene(100)
	}
	return unittest.In("objects", all...)
}

func objectsOf(t *testing.T, result *unittest.Result) []*media.Objects {
	t.Helper()
	clean(t, result)
	return unittest.Out[*media.Objects](result, "objects").Values
}

func clean(t *testing.T, result *unittest.Result) {
	t.Helper()
	if len(result.Errors) > 0 {
		t.Fatal(result.Errors)
	}
}

func says(t *testing.T, what any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(what), part) {
			t.Errorf("%q is not in: %v", part, what)
		}
	}
}
