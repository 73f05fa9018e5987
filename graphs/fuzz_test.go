package graphs_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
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

// Random bytes seldom make a graph with a deep shape, so these are grown from random ports.
func TestRandomGraphsHaveOneVerdictInAnyOrder(t *testing.T) {
	units := []struct{ name, inputs, outputs string }{
		{"p", "in", "out"}, {"same", "in", "out"}, {"text", "in", "out"}, {"d", "in", "out"}, {"e", "in", "out"}, {"co", "in", "out"},
		{"if", "in", "yes no"}, {"same", "in in", "out"}, {"j", "a b", "out"}, {"counts", "a b", "out"}, {"sum", "in in", "out"},
		{"maybe", "b", "out"}, {"c", "in", "out"}, {"two", "a b tick", "sum"},
	}
	random, good := rand.New(rand.NewPCG(1, 2)), 0
	for range 3000 {
		outputs, chains := []string{[]string{"live", "input.a"}[random.IntN(2)]}, []string{}
		for n := range 2 + random.IntN(5) {
			unit, before := units[random.IntN(len(units))], outputs[max(0, len(outputs)-3):]
			for input := range strings.FieldsSeq(unit.inputs) {
				chains = append(chains, fmt.Sprintf("%s -> %s%d.%s", before[random.IntN(len(before))], unit.name, n, input))
			}
			for output := range strings.FieldsSeq(unit.outputs) {
				outputs = append(outputs, fmt.Sprintf("%s%d.%s", unit.name, n, output))
			}
		}
		g := sketch(strings.Join(chains, ";"))
		first := g.Lint(nil)
		if first == nil {
			accepted(t, g)
			good++
		}
		random.Shuffle(len(chains), func(i, j int) { chains[i], chains[j] = chains[j], chains[i] })
		if second := sketch(strings.Join(chains, ";")).Lint(nil); (first == nil) != (second == nil) {
			t.Fatalf("%s: got %v, and in another order %v", strings.Join(chains, "; "), second, first)
		}
	}
	if good < 300 {
		t.Errorf("only %d graphs were accepted", good)
	}
}
