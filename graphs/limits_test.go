package graphs_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/graphs"
)

// repeat formats a part with each number below n.
func repeat(n int, part string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(strings.ReplaceAll(part, "#", fmt.Sprint(i)))
	}
	return text.String()
}

func longChain(nodes int) string {
	return "nodes:\n  src: {unit: source}\n" + repeat(nodes-1, "  n#: {unit: map}\n") + "edges:\n  - src" + repeat(nodes-1, " -> n#")
}

// Nothing here is timed: without its limit, or with a quadratic step, a case would run for minutes.
func TestLimits(t *testing.T) {
	const src = "nodes:\n  src: {unit: source}\n"
	long := strings.Repeat("x", 100_000)
	for name, test := range map[string]struct{ text, want string }{
		"most nodes":          {longChain(graphs.MaxNodes), ""},
		"one node more":       {longChain(graphs.MaxNodes + 1), "limit of 5000"},
		"one more, in braces": {"nodes: {" + repeat(graphs.MaxNodes+1, "n#: {unit: source},") + "}", "limit of 5000 nodes"},
		"more, opened out":    {src + "  c: {unit: chain, with: {length: 4990}}\n" + repeat(20, "  n#: {unit: source}\n"), "limit of 5000 nodes"},
		"endless composite":   {src + "  c: {unit: chain, with: {unit: chain, length: 9}}", "composites within each other"},
		"large file":          {strings.Repeat(" ", graphs.MaxFileSize+1), "larger than the limit"},
		"long list":           {"nodes: {src: {unit: source, with: {texts: [" + repeat(20_000, "t#,") + "]}}}", ""},
		"long mapping":        {"params:\n" + repeat(10_000, " k#: {}\n"), "more keys than the limit"},
		"deep brackets":       {strings.Repeat("[", 10_000), "nested deeper"},
		"deep lists":          {strings.Repeat("- ", 10_000), "nested deeper"},
		"long key":            {long + ": [" + strings.Repeat("a,", 10_000) + "]", "key is longer"},
		"empty values":        {strings.Repeat("-\n", 10_000), "left empty"},
		"documents":           {strings.Repeat("--- a\n", 10_000), "more documents"},
		"aliases of a text":   {"params:\n  a: {default: &a " + long + "}\n  b: {default: [" + strings.Repeat("*a, ", 5000) + "]}", "aliases expand"},
		"alias of itself":     {"nodes:\n  a: &a\n    *a", "aliases expand"},
		"uses of a parameter": {src + "params:\n  a: {default: " + long + "}\n" + repeat(1000, "  p#: {default: \"${a}\"}\n"), "parameters expand"},
		"text of parameters":  {src + "params:\n  a: {default: " + long + "}\n  b: {default: \"${a}!\"}", "longer than the limit"},
		"mistakes":            {"nodes:\n" + repeat(500, "  n#: {unit: nope}\n"), "stopped after 100 mistakes"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := check(test.text, nil)
			wantMistake(t, err, test.want)
		})
	}
}
