package graphs_test

import "testing"

func TestADozenMistakesAreReportedOnceEach(t *testing.T) {
	_, err := check(`params:
  url: {}
nodes:
  camera: {unit: source, rate: 5, with: {path: "${url}"}}
  decode: {unit: decodr, batch: 0}
  find: {unit: batcher, device: gpu, with: {batch: 8}}
  anyone: {unit: if}
  track: {unti: tracker}
  label: {unit: to_text}
  count: {unit: sum}
  pair: {unit: join}
  whole: {unit: collapse}
  save: {unit: strict, with: {mdoe: good}}
  show: {unit: viewer}
  log: {unit: sink}
edges:
  - camera -> decode -> find -> track -> save
  - camera -> anyone
  - anyone.yes -> pair.a
  - anyone.no -> pair.b
  - camera -> label -> count.in0
  - anyone.yse -> count.in2
  - camera -> whole -> shwo
  - camera => log
`, nil)
	const want = `g.yaml:2:3: the parameter "url" has no default; give it a value, as in --set url=...
g.yaml:4:26: unknown key "rate" in node camera; it goes under with, as in with: {rate: ...}
g.yaml:5:18: node decode: unknown unit "decodr"; did you mean "decoder"?
g.yaml:5:33: node decode: batch must be at least 1, not 0
g.yaml:6:33: node find: unit batcher has no implementation for the device "gpu"; choose auto or cpu
g.yaml:6:45: node find: unit batcher has no option "batch"; that is a key of the node, so put it beside unit, not under with
g.yaml:8:11: unknown key "unti" in node track; did you mean "unit"?
g.yaml:10:3: nothing is connected to count.in1; numbered inputs run from 0 without a hole
g.yaml:11:3: node pair joins the branch anyone.yes with the branch anyone.no, which cannot match: branches of one condition may merge into one port, but not go to different ports of one node
g.yaml:12:3: node whole is a collapse, but there is no expand before it whose sub-streams are still open
g.yaml:13:31: node save: unit strict has no option "mdoe"; did you mean "mode"?
g.yaml:21:24: the ports have different types: label gives out (string), but count takes in0 (int)
g.yaml:22:5: node anyone has no output "yse"; did you mean "yes"?
g.yaml:23:24: unknown node "shwo"; did you mean "show"?
g.yaml:24:5: "camera => log" is not an edge; write it as: from -> to`
	if err == nil || err.Error() != want {
		t.Errorf("got\n%v", err)
	}
}

func TestNoMistakeFollowsFromAnother(t *testing.T) {
	const nodes = "nodes:\n  src: {unit: source}\n  j: {unit: join}\n"
	const strict = "edges: [src -> s]\nnodes:\n  src: {unit: source}\n  s: "
	for text, want := range map[string]string{
		nodes + "edgse: [src -> j.a, src -> j.b]":                         `did you mean "edges"?`,
		nodes + "edges: src -> j.a":                                       "edges must be a list",
		nodes + "edges: [src -> j.a, src > j.b]":                          "is not an edge",
		nodes + "edges: [src -> j.a, {form: src, to: j.b}]":               `did you mean "from"?`,
		nodes + "edges: [src -> j.a, {from: src, too: j.b}]":              `did you mean "to"?`,
		nodes + "edges: [src -> j.a, src -> j.c]":                         `no input "c"`,
		nodes + "edges: [src -> j.a, srk -> j.b]":                         `did you mean "src"?`,
		nodes + "  o: {unit: sink}\nedges: [src -> j.a, src -> j.c -> o]": `node j has no port "c"; choose from a, b, out`,
		"nodse: {a: {unit: source}}\nedges: [a -> b]":                     `did you mean "nodes"?`,
		strict + "strict":                             "node s must be a mapping",
		strict + "{unit: [strict]}":                   "unit must be a single value",
		strict + "{unit: strict, mode: good}":         "it goes under with, as in with: {mode: ...}",
		strict + "{unit: strict, wiht: {mode: good}}": `did you mean "with"?`,
		strict + "{unit: strict, with: {mode: }}":     "mode has no value",
		strict + "{unit: maybe}":                      "there is a choice of ports",
	} {
		t.Run(text, func(t *testing.T) { verdict(t, parse(t, text), want) })
	}
}

func TestOneMistakeDoesNotHideAnother(t *testing.T) {
	_, err := check("nodes: {src: {unit: source}, j: {unit: join}, s: {unit: strict, bach: 1}}\nedges: [src.uot -> nowhere, elsewhere -> j.a, src -> s]", nil)
	for _, want := range []string{`no output "uot"`, `"nowhere"`, `"elsewhere"`, "the input j.b", `"bach"`, `needs the option "mode"`} {
		wantMistake(t, err, want)
	}
}
