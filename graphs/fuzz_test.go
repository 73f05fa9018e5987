package graphs_test

import (
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
)

func FuzzGraph(f *testing.F) {
	dir := f.TempDir()
	if err := os.WriteFile(dir+"/inner.yaml", []byte(everything["inner.yaml"]), 0o600); err != nil {
		f.Fatal(err)
	}
	f.Add("params: {p: {default: [a]}}\nnodes:\n  s: &s {unit: source, with: {texts: \"${p}\"}}\n  o: {<<: *s}\nedges:\n- s -> o\n- {from: s, to: o}")
	f.Add("? a\n: !!str b\nedges:\n- - |\n    x\n- &a\n")
	f.Add("nodes: {s: {unit: source}, n: {unit: named_switch, with: {cases: [a, b c]}}, m: {unit: sum}}\nedges: [s -> n, {from: n.b c, to: m}]")
	for _, text := range everything {
		f.Add(text)
	}
	for _, chains := range acceptedCases {
		f.Add(sketch(chains).YAML())
	}
	f.Fuzz(func(t *testing.T, text string) {
		g, err := graphs.Parse("", []byte(text))
		if err == nil {
			if slices.ContainsFunc(g.Nodes, func(n *graphs.Node) bool { return n.File != nil && !slices.Equal(n.File.Texts, []string{"inner.yaml"}) }) {
				t.Skip("it would read a file that is not the test's")
			}
			g.Dir = dir
			lint := g.Lint(nil)
			if _, err = g.Check(nil); err == nil {
				wantMistake(t, lint, "")
				accepted(t, g)
			}
		}
		if err != nil && !errors.Is(err, flowunit.ErrInvalid) {
			t.Error(err)
		}
	})
}
