package graphs_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/frameloom/frameloom/graphs"
)

func TestYAMLKeepsAnyText(t *testing.T) {
	texts := []string{
		"", " ", "null", "Null", "~", "true", "007", "0x1F", "1e3", ".inf", "-", "--- a", "a: b", "a #b", "*a", "&a", "!a", "<<", "? a", "[a]", "{a}", "a,b",
		`"`, "'", `\`, `\n`, "a\nb", "a\r\nb", "\t", "\x00", "\x7f", "\u0085", "\u2028", "\ufeff", "é😀", "\U000e0001", "${a}", "$${a}", "$$${", "${", "$", "a -> b",
		"caf\xe9.mp4",
	}
	for seed := range 200 {
		texts = append(texts, rapid.String().Example(seed))
	}
	for _, text := range texts {
		var g graphs.Graph
		g.Params = []graphs.Param{{Name: "p", Help: text, Default: new(graphs.ValueOf(text)), PerSource: true}}
		g.Add("src", "source").With("text", "replaced").With("text", text).With("texts", []string{text, text})
		plan, err := check(g.YAML(), nil)
		if got := firstSource(t, plan, err); got.Text != text || !slices.Equal(got.Texts, []string{text, text}) {
			t.Errorf("%q came back as %q and %q", text, got.Text, got.Texts)
		}
	}
}

func TestYAMLIsStable(t *testing.T) {
	const text = `params:
  rate: {default: 5, per_source: true, help: "Frames a second."}
  url: {}
nodes:
  src: {unit: source, with: {path: "${url}", rate: "${rate}", texts: [a, "b c"]}}
  f: {unit: fork, batch: 2}
  "null": {unit: sink}
  "é": {unit: sink}
  out: {unit: sink}
edges:
  - src -> f.left -> out
  - {from: f.right, to: "null", limit: 3}
  - "src -> é"
`
	g, err := graphs.Parse("", []byte(text))
	wantMistake(t, err, "")
	wantMistake(t, g.Lint(nil), "")
	if got := g.YAML(); got != text {
		t.Errorf("got\n%s", got)
	}
}
