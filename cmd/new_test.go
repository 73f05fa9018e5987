package cmd_test

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/internal/fixture"
)

// developer runs a tool in a folder, with no network and nothing set but the way to go and its caches.
func (u *user) developer(dir, tool string, args ...string) string {
	u.Helper()
	var caches map[string]string
	must(u.T, json.Unmarshal(fixture.Output(u, "go", "env", "-json", "GOCACHE", "GOMODCACHE", "GOROOT"), &caches))
	command := exec.CommandContext(u.Context(), tool, args...)
	command.Dir = dir
	command.Env = []string{
		"PATH=" + filepath.Join(caches["GOROOT"], "bin") + ":" + os.Getenv("PATH"),
		"GOCACHE=" + caches["GOCACHE"], "GOMODCACHE=" + caches["GOMODCACHE"], "GOPROXY=off",
	}
	out, err := command.CombinedOutput()
	if err != nil {
		u.Fatalf("%s %q: %v\n%s", tool, args, err, out)
	}
	return string(out)
}

// runOther is run for another program than the test's own.
func (u *user) runOther(program string, status int, says string, args ...string) string {
	u.Helper()
	p := u.command(args...)
	p.Path = program
	must(u.T, p.Start())
	return p.wait(status, says).stdout.String()
}

// replacement returns the checkout of a new module, as go reads it.
func (u *user) replacement(dir string) string {
	return strings.TrimSuffix(u.developer(dir, "go", "list", "-m", "-f", "{{.Replace.Path}}", "github.com/frameloom/frameloom"), "\n")
}

func TestANewModuleTestsBuildsAndRuns(t *testing.T) {
	u := newUser(t)
	dir := u.path(`work/2 Türen.v1 門 "it's" $(x) #1`)
	u.run(0, "make test build", "new", dir)
	if out := u.developer(dir, "make", "test", "build"); !strings.Contains(out, "ok  \tframeloom-2-t-ren-v1-it-s-x-1") {
		t.Errorf("no test ran:\n%s", out)
	}
	if out := u.developer(dir, "sh", "-c", `eval "$(make -s env)" && go vet . && gofmt -l . && cat .gitignore`); out != "/bin/\n" {
		t.Errorf("got %q, want only the .gitignore", out)
	}

	program, graph := filepath.Join(dir, "bin/frameloom"), filepath.Join(dir, "graph.yaml")
	units := u.runOther(program, 0, "", "units")
	if !strings.Contains(units, "## keep_tall") || !strings.Contains(units, "default `50`") || !strings.Contains(units, "## decode") {
		t.Errorf("units:\n%s", units)
	}
	u.runOther(program, 0, "", "check", graph)
	u.clip("door.mp4", 3)
	for height, want := range map[string]int{"20": 1, "40": 0} {
		lines := parse(t, u.runOther(program, 0, "", "run", graph, "--set", "source=door.mp4", "--set", "height="+height))
		if len(lines) != 3 || len(lines[2].Objects) != want {
			t.Errorf("height %s: got %+v, want 3 frames with %d objects", height, lines, want)
		}
	}

	u.runOther(program, 0, "", "new", "second")
	if got := u.replacement(u.path("second")); got != fixture.Root() {
		t.Errorf("a new module's own new module builds on %s", got)
	}
}

func TestNewTakesAnyFolderName(t *testing.T) {
	u := newUser(t)
	must(t, os.Mkdir(u.path("empty"), 0o755))
	for dir, want := range map[string]string{
		"門": "frameloom-units", "fmt": "frameloom-fmt", "AUX.": "frameloom-aux", "frameloom-door": "frameloom-door",
		"a\nreplace b": "frameloom-a-replace-b", "empty/.": "frameloom-empty",
	} {
		u.run(0, "", "new", dir)
		if got := u.developer(u.path(dir), "go", "list", "-m"); got != want+"\n" {
			t.Errorf("%q: module %q, want %q", dir, got, want)
		}
	}
}

func TestNewBuildsOnTheCheckoutThatItIsGiven(t *testing.T) {
	u := newUser(t)
	const moved = `my "own" => $(checkout's) #門`
	fixture.Write(t, u.path("other/go.mod"), "module other\n")
	must(t, os.Symlink(fixture.Root(), u.path(moved)))
	u.run(2, "no Frameloom checkout at gone (go.mod: no such file or directory)", "new", "unit", "--checkout", "gone")
	u.run(2, "another module's", "new", "unit", "--checkout", "other")
	if exists(u.path("unit")) {
		t.Error("a refusal left a folder")
	}
	u.run(0, "", "new", "unit", "--checkout", moved)
	if got := u.replacement(u.path("unit")); got != u.path(moved) {
		t.Errorf("builds on %q", got)
	}
	if out := u.developer(u.path("unit"), "make", "env"); !strings.HasPrefix(out, "export ") {
		t.Errorf("make env: %s", out)
	}
}

func TestNewLeavesNothingWhenItFails(t *testing.T) {
	u := newUser(t)
	fixture.Write(t, u.path("used/main.go"), "mine")
	fixture.Write(t, u.path("hidden/.gitignore"), "mine")
	must(t, os.Mkdir(u.path("empty"), 0o755))
	before := u.files()
	u.run(2, "used is not empty", "new", "used")
	u.run(2, "hidden is not empty", "new", "hidden")
	u.run(2, "used/main.go: not a directory", "new", "used/main.go")
	u.run(2, "give one folder", "new", "")
	u.run(2, "give one folder", "new", "two", "words")
	self, err := os.Executable()
	must(t, err)
	for _, dir := range []string{"empty", "empty/deep/er"} {
		u.runOther("/bin/sh", 1, "file too large", "-c", `ulimit -f 4 && exec "$0" new "$1"`, self, dir)
	}
	if after := u.files(); !maps.Equal(before, after) || exists(u.path("empty/.gitignore")) {
		t.Errorf("left %q", after)
	}
}
