package cmd_test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/internal/fixture"
)

func page(t *testing.T, name string) string {
	return string(fixture.Read(t, filepath.Join(fixture.Root(), "docs", name)))
}

func firstYAML(t *testing.T, name string) string {
	return regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(page(t, name))[1]
}

func TestTheUnitReferenceIsCurrent(t *testing.T) {
	if newUser(t).run(0, "", "units").stdout.String() != page(t, "units.md") {
		t.Error("run: bin/frameloom units > docs/units.md")
	}
}

func TestTheManualShowsTheUnitThatNewWrites(t *testing.T) {
	shown := regexp.MustCompile("(?s)```go\n(.*?)```").FindStringSubmatch(page(t, "flowunits.md"))[1]
	if !strings.HasSuffix(string(fixture.Read(t, filepath.Join(fixture.Root(), "cmd/newtemplate/keeptall.go.tmpl"))), shown) {
		t.Error("docs/flowunits.md differs from the template")
	}
}

func TestTheManualsGraphRuns(t *testing.T) {
	u := newUser(t)
	u.clip("door.mp4", 10)
	fixture.Write(t, u.path("graphs/graph.yaml"), firstYAML(t, "graphs.md"))
	u.run(0, "", "check", "graphs/graph.yaml")
	lines := parse(t, u.run(0, "car 5", "run", "graphs/graph.yaml", "--set", "source=door.mp4").stdout.String())
	if len(lines) != 5 || countFrames(t, u.path("graphs/annotated/door.mp4")) != 5 {
		t.Errorf("got %+v", lines)
	}
}

func TestTheManualsExampleRuns(t *testing.T) {
	u := newUser(t)
	clip := fixture.FFmpeg(t, u.path("door.mp4"), "-f", "lavfi", "-i", "color=black:1664x936,drawbox=128:128:128:128:red:fill", "-frames:v", "2")
	fixture.Output(t, "go", "build", "-C", fixture.Root(), "-o", u.path("tall"), "./examples/tall")
	example := exec.Command(u.path("tall"), clip)
	example.Env = u.env
	if out, err := example.CombinedOutput(); err != nil || !strings.HasSuffix(string(out), "door.mp4 1 1\n") {
		t.Errorf("%v:\n%s", err, out)
	}
}
