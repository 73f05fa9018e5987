package graphs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
)

func TestParametersFillValuesAndNothingElse(t *testing.T) {
	const hostile = "x\"}}\n  evil: {unit: ${p}} # *a"
	t.Setenv("FRAMELOOM_TEST", hostile)
	for value, want := range map[string]string{
		"${p}":                  hostile,
		"<${p}>":                "<" + hostile + ">",
		"${env.FRAMELOOM_TEST}": hostile,
		"${q}${q}":              "007007",
		"$${p} costs $5":        "${p} costs $5",
	} {
		t.Run(value, func(t *testing.T) {
			text := fmt.Sprintf("params: {p: {}, q: {default: 007}}\nnodes: {src: {unit: source, with: {text: %q}}}", value)
			plan, err := check(text, graphs.Set{"p": graphs.ValueOf(hostile)})
			if got := firstSource(t, plan, err).Text; got != want || len(plan.Steps) != 1 {
				t.Errorf("got %q in %d steps, want %q", got, len(plan.Steps), want)
			}
		})
	}
}

func TestParameterMistakes(t *testing.T) {
	g, err := graphs.Parse("", []byte(`
params: {list: {default: [a, b]}, rate: {}}
nodes: {src: {unit: source, with: {rate: "${rate}", text: "${env.FRAMELOOM_UNSET}", texts: ["${list}", c]}}}`))
	wantMistake(t, err, "")
	wantMistake(t, g.Lint(nil), "")
	wantMistake(t, g.Lint(graphs.Set{"rat": graphs.ValueOf(1)}), `did you mean "rate"?`)
	wantMistake(t, g.Lint(graphs.Set{"rate": graphs.ValueOf(-1)}), "at least 0")
	wantMistake(t, g.Lint(graphs.Set{"rate": graphs.ValueOf([]int{1, 2})}), "not a list")
	_, err = g.Check(graphs.Set{"rate": graphs.ValueOf(1)})
	wantMistake(t, err, "FRAMELOOM_UNSET is not set")
}

func TestRelativePathsStartWhereTheyWereWritten(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "g.yaml")
	err := os.WriteFile(file, []byte(`
params: {given: {}, own: {default: own}}
nodes:
  src:
    unit: source
    with:
      paths: [a.mp4, out/, /abs, "-", "rtsp://camera/a?b=c", "${own}/x", "${given}", "${given}/x", "x/${given}"]
`), 0o600)
	wantMistake(t, err, "")
	g, err := graphs.Load(file)
	wantMistake(t, err, "")
	plan, err := g.Check(graphs.Set{"given": graphs.ValueOf("given")})
	here := flowunit.Path(dir)
	want := []flowunit.Path{here + "/a.mp4", here + "/out/", "/abs", "-", "rtsp://camera/a?b=c", here + "/own/x", "given", "given/x", here + "/x/given"}
	if got := firstSource(t, plan, err).Paths; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
