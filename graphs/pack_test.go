package graphs_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/fixture"
)

type located struct {
	Out  flowunit.Out[int]
	In   flowunit.In[int]
	File flowunit.Path `option:"file"`
	Word string        `option:"word"`
}

func (*located) Process(flowunit.Item) error { return nil }

func init() { flowunit.Register[located](flowunit.Spec{Name: "located"}) }

func TestAPackedGraphNeedsNoFilesAndTakesTheOtherMachinesEnvironment(t *testing.T) {
	here := t.TempDir()
	fixture.Write(t, here+"/parts/inner.yaml", `params: {word: {}}
inputs: [in]
nodes: {unit: {unit: located, with: {file: ../model.onnx, word: "${word}"}}}
edges: [input.in -> unit]`)
	g, err := graphs.Load(fixture.Write(t, here+"/main.yaml", `params: {word: {}}
inputs: [in]
nodes: {part: {graph: parts/inner.yaml, with: {word: "${word} ${env.PLACE} $${kept}"}}}
edges: [input.in -> part]`))
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("PLACE", "s3cret")
	plan, err := g.Check(graphs.Set{"word": graphs.ValueOf("${given}")})
	if err != nil {
		t.Fatal(err)
	}
	data, err := plan.Pack()
	if err != nil || strings.Contains(string(data), "s3cret") || os.RemoveAll(here) != nil {
		t.Fatalf("%s, %v", data, err)
	}
	t.Setenv("PLACE", "there")
	if plan, err = graphs.Unpack(data, "/srv/there"); err != nil {
		t.Fatal(err)
	}
	step := plan.Steps[len(plan.Steps)-1]
	if file, word := filepath.Clean(step.Given("file")), step.Given("word"); file != "/srv/there/model.onnx" || word != "${given} there ${kept}" {
		t.Errorf("got %q and %q", file, word)
	}
}
