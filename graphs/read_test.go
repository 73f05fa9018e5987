package graphs_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/graphs"
)

func TestMistakesHavePositionsAndSuggestions(t *testing.T) {
	const src = "nodes:\n  src: {unit: source}\n"
	for text, want := range map[string]string{
		"":                                     "g.yaml: a graph file holds one YAML document, and this has 0",
		"a: 1\n---\nb: 2":                      "and this has 2",
		"[a]":                                  "g.yaml:1:1: a graph must be a mapping",
		"nodes:":                               "g.yaml: the graph has no nodes",
		"nodez: {}":                            `g.yaml:1:1: unknown key "nodez" in a graph; did you mean "nodes"?`,
		"nodes:\n  a: {unit: sorce}":           `g.yaml:2:13: node a: unknown unit "sorce"; did you mean "source"?`,
		"nodes:\n  a:":                         "g.yaml:2:3: node a names no unit",
		"nodes:\n  a.b: {unit: source}":        "g.yaml:2:3: the node name",
		src + "  src: {unit: source}":          "g.yaml:3:3: ",
		src + "  b: {unit: source, bach: 2}":   `g.yaml:3:21: unknown key "bach" in node b; did you mean "batch"?`,
		src + "  b: {unit: source, batch: 0}":  "g.yaml:3:28: node b: batch must be at least 1",
		src + "  b: {unit: source, batch: }":   "g.yaml:3:21: batch has no value",
		src + "  b: {unit: source, device: x}": `g.yaml:3:29: node b: unit source has no implementation for the device "x"`,
		src + "  b: {unit: source, concurrency: 2}":         "cannot be called concurrently",
		src + "  b: {unit: source, with: {rat: 1}}":         `g.yaml:3:28: node b: unit source has no option "rat"; did you mean "rate"?`,
		src + "  b: {unit: source, with: {rate: x}}":        `g.yaml:3:34: node b: rate takes a number such as 0.5, not "x"`,
		src + "  b: {unit: source, with: {text: {a: b}}}":   "text must be a single value",
		src + "  b: {unit: source, with: {text: ${x}}}":     `write "${name}" in quotes`,
		src + "  b: {unit: source, with: {text: \"${\"}}":   "${ is not closed",
		src + "  b: {unit: source, with: {path: *.mp4}}":    "needs quotes",
		src + "  b: {unit: strict}":                         `g.yaml:3:3: node b needs the option "mode"`,
		src + "  b: {unit: strict, with: {mode: x}}":        "node b: the mode is not good",
		src + "edges:\n  - src -> srk":                      `g.yaml:4:12: unknown node "srk"; did you mean "src"?`,
		src + "edges:\n  - \"src -> srk\"":                  "g.yaml:4:13: ",
		src + "edges:\n  - {from: src}":                     "g.yaml:4:5: an edge in the long form needs from and to",
		src + "edges: src -> src":                           "g.yaml:3:8: edges must be a list",
		src + "params: {p: {}}":                             `the parameter "p" has no default`,
		src + "params: {p: {default: \"${q}\"}}":            `unknown parameter "q"`,
		"nodes:\n\ta: {unit: source}":                       "line 2 has a tab",
		"nodes:\n  a:\n    unit:\u00a0source\n    batch: 2": "line 3 has a tab or a no-break space",
		"nodes: &a {<<: *a}":                                "must be a mapping",
	} {
		t.Run(want, func(t *testing.T) {
			_, err := check(text, nil)
			wantMistake(t, err, want)
		})
	}
}

func TestEveryMistakeIsReportedInTheOrderOfTheFile(t *testing.T) {
	_, err := check("edges: [a -> x]\nnodes:\n  a: {unit: nope}\n  b: {unit: source, oops: 1}", nil)
	mistakes, _ := errors.AsType[graphs.Mistakes](err)
	if len(mistakes) != 3 || mistakes[0].Line != 1 || mistakes[1].Line != 3 || mistakes[2].Line != 4 {
		t.Errorf("got %v", err)
	}
}

func TestFormsOfAFile(t *testing.T) {
	const plain = "nodes:\n  src:\n    unit: source\n    with: {text: é 007}\n"
	for name, text := range map[string]string{
		"plain":        plain,
		"BOM":          "\ufeff" + plain,
		"CRLF":         strings.ReplaceAll(plain, "\n", "\r\n"),
		"UTF-16":       utf16LE(plain),
		"marked":       "%YAML 1.2\n---\n# a comment\n" + plain + "...\n",
		"JSON":         "{\n\t\"nodes\": {\"src\":{\"unit\":\"source\",\"with\":{\"text\":\"\\u00e9 007\"}}}\n}",
		"block scalar": "nodes:\n  src:\n    unit: source\n    with:\n      text: |\n        é 007\n",
		"alias":        "params: {p: {default: &t é 007}}\nnodes: {src: {unit: source, with: {text: *t}}}",
		"merge":        "nodes:\n  src: {<<: *b, with: {text: é 007}}\n  b: &b {unit: source, with: {text: other}}",
		"merged list":  "nodes:\n  src: {<<: [{with: {text: é 007}}, {unit: source, with: {text: other}}]}",
	} {
		t.Run(name, func(t *testing.T) {
			plan, err := check(text, nil)
			if got := firstSource(t, plan, err).Text; got != "é 007" {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestLoadNamesAFileThatCannotBeRead(t *testing.T) {
	_, err := graphs.Load(filepath.Join(t.TempDir(), "missing.yaml"))
	wantMistake(t, err, "missing.yaml: no such file")
}
