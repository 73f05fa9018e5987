package graphs_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/fixture"
)

type tunable struct {
	sink
	Rate    float64       `option:"rate" per_stream:"true" max:"10"`
	Classes []string      `option:"classes" per_stream:"true"`
	Path    flowunit.Path `option:"path" per_stream:"true"`
	Note    string        `option:"note" per_stream:"true"`
	Fixed   int           `option:"fixed"`
}

func init() { flowunit.Register[tunable](flowunit.Spec{Name: "tunable"}) }

func TestPerSource(t *testing.T) {
	dir := t.TempDir()
	inner := `{params: {rate: {}}, inputs: [in], nodes: {t: {unit: tunable, with: {rate: "${rate}"}}}, edges: [input -> t]}`
	fixture.Write(t, filepath.Join(dir, "inner.yaml"), inner)
	fixture.Write(t, filepath.Join(dir, "other.yaml"), inner)
	g, err := graphs.Load(fixture.Write(t, filepath.Join(dir, "g.yaml"), `
params:
  rate: {default: 1, per_source: true}
  classes: {default: [], per_source: true}
  name: {default: all, per_source: true}
  note: {default: none, per_source: true}
  fixed: {default: 1, per_source: true}
  batch: {default: 1, per_source: true}
  file: {default: inner.yaml, per_source: true}
  shared: {default: 1}
nodes:
  src: {unit: source}
  t: {unit: tunable, batch: "${batch}", with: {classes: "${classes}", path: "out/.${name}/x", note: "${note}", fixed: "${fixed}"}}
  c: {graph: "${file}", with: {rate: "${rate}"}}
edges: [src -> t, src -> c]`))
	if err != nil {
		t.Fatal(err)
	}
	plan, err := g.Check(graphs.Set{"rate": graphs.ValueOf(2)})
	if err != nil {
		t.Fatal(err)
	}
	if params := plan.PerSourceParams(); len(params) != 7 || params[0].Default.Texts[0] != "2" {
		t.Errorf("got the parameters %+v", params)
	}
	for pairs, want := range map[string]string{
		"rate=5 classes=a,b":   "map[c/t:map[rate:5] t:map[classes:a,b]]",
		"rate=2 fixed=1":       "map[]",
		"name=door note=../x":  "map[t:map[note:../x path:" + dir + "/out/.door/x]]",
		"note=${env.HOME}":     "map[t:map[note:${env.HOME}]]",
		"rate=11":              "node c/t: rate must be at most 10, not 11",
		"rat=1":                `did you mean "rate"`,
		"shared=2":             "not a parameter that a camera can set",
		"fixed=2":              "the option fixed of node t, which is the same for all cameras",
		"batch=2":              "would change the graph itself",
		"file=other.yaml":      "the graph is the same for all cameras",
		"file=absent.yaml":     "the graph is the same for all cameras",
		"name=.":               "must be a plain name",
		"name=":                "must be a plain name",
		"name=a/../../b":       "must be a plain name",
		"name=/etc note=plain": "must be a plain name",
	} {
		values := map[string]string{}
		for pair := range strings.FieldsSeq(pairs) {
			name, value, _ := strings.Cut(pair, "=")
			values[name] = value
		}
		if options, err := plan.PerSource(values); err != nil {
			wantMistake(t, err, want)
		} else if got := fmt.Sprint(options); got != want {
			t.Errorf("%s: got %s, want %s", pairs, got, want)
		}
	}
}
