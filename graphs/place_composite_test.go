package graphs_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/goccy/go-yaml"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
)

// folder writes files into a new current folder, and loads main.yaml. A text that starts with @ is a link's target.
func folder(t *testing.T, files map[string]string) *graphs.Graph {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		err := os.MkdirAll(filepath.Dir(name), 0o700)
		if target, link := strings.CutPrefix(text, "@"); err == nil && link {
			err = os.Symlink(target, name)
		} else if err == nil {
			err = os.WriteFile(name, []byte(text), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	g, err := graphs.Load("main.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// around is a graph with a node c between a source and a sink.
func around(keys string) string {
	return "nodes:\n  c: {" + keys + "}\n  src: {unit: source}\n  out: {unit: sink}\nedges: [src -> c -> out]"
}

// through is a graph of one node p between its input and its output.
func through(keys string) string {
	return "inputs: [in]\noutputs: [out]\nnodes:\n  p: {" + keys + "}\nedges: [input -> p -> output]\n"
}

func TestGraphFileMistakes(t *testing.T) {
	const inner = "graph: sub/inner.yaml"
	needs := through("unit: map") + "params: {size: {}}"
	for name, test := range map[string]struct{ keys, inner, want string }{
		"good":                  {inner, through("unit: map"), ""},
		"a sink called output":  {"unit: map}\n  d: {" + inner, "nodes: {s: {unit: source}, output: {unit: sink}}\nedges: [s -> output]", ""},
		"missing":               {"graph: sub/iner.yaml", "", "main.yaml:2:14: node c: sub/iner.yaml: no such file"},
		"a folder":              {"graph: sub", "", "node c: sub is not a regular file"},
		"no name":               {`graph: ""`, "", "must name either one unit or one graph file"},
		"and a unit":            {inner + ", unit: map", "", "must name either one unit or one graph file"},
		"no nodes":              {inner, "nodes:", "main.yaml:2:14: node c: sub/inner.yaml has no nodes"},
		"syntax":                {inner, "nodes: {a", "sub/inner.yaml:1:"},
		"inner line":            {inner, through("unit: mapp"), `sub/inner.yaml:4:13: node c/p: unknown unit "mapp"; did you mean "map"?`},
		"inner output":          {inner, "inputs: in\noutputs: out\nnodes: {p: {unit: map}}\nedges: [input -> p]", "sub/inner.yaml:2:10: nothing is connected to the graph's output out"},
		"straight through":      {inner, "inputs: in\noutputs: out\nnodes: {s: {unit: source}}\nedges: [input -> output]", "sub/inner.yaml:4:18: node c: a composite's input cannot lead straight"},
		"type":                  {inner, through("unit: from_numbers"), "main.yaml:5:16: the ports have different types: src gives out (int), but c takes in"},
		"itself":                {inner, through("graph: inner.yaml"), "sub/inner.yaml:4:14: node c/p: sub/inner.yaml would contain itself"},
		"its user":              {inner, through("graph: ../main.yaml"), "node c/p: main.yaml would contain itself"},
		"itself, by a link":     {inner, through("graph: link.yaml"), "node c/p: sub/link.yaml would contain itself"},
		"by a folder's link":    {inner, through("graph: here/inner.yaml"), "node c/p: sub/here/inner.yaml would contain itself"},
		"up from a link":        {"graph: deep/../inner.yaml", through("graph: sub.yaml"), ""},
		"parameter missing":     {inner, needs, `main.yaml:2:3: node c needs the parameter "size", under with`},
		"parameter misspelt":    {inner + ", with: {sise: 1}", needs, `main.yaml:2:37: node c: sub/inner.yaml has no parameter "sise"; did you mean "size"?`},
		"parameter beside":      {inner + ", size: 1", needs, "it goes under with"},
		"when":                  {inner + ", when: all(in)", through("unit: map"), "node c is a composite, so it cannot have when"},
		"unknown device":        {inner + ", device: cdua", through("unit: anywhere"), `main.yaml:2:38: node c: sub/inner.yaml has no implementation for the device "cdua"; choose auto, cpu or cuda`},
		"a device for one node": {inner + ", device: cuda", "inputs: in\noutputs: out\nnodes: {a: {unit: anywhere}, b: {unit: chain}}\nedges: [input -> a -> b -> output]", ""},
	} {
		t.Run(name, func(t *testing.T) {
			verdict(t, folder(t, map[string]string{
				"main.yaml": around(test.keys), "sub/inner.yaml": test.inner, "sub/sub.yaml": through("unit: map"),
				"sub/link.yaml": "@inner.yaml", "sub/here": "@.", "sub/deep/file": "", "deep": "@sub/deep",
			}), test.want)
		})
	}
}

func TestAGraphFilesParametersAndPaths(t *testing.T) {
	plan := accepted(t, folder(t, map[string]string{
		"main.yaml": `
params: {rate: {default: 7}}
nodes:
  one: {graph: sub/inner.yaml, with: {given: a.mp4, rate: "${rate}"}}
  two: {graph: ./sub/inner.yaml, with: {given: [b.mp4, c.mp4]}}`,
		"sub/inner.yaml": `
params: {given: {}, own: {default: own.mp4}, rate: {default: 1}}
nodes: {src: {unit: source, with: {rate: "${rate}", paths: ["${given}", "${own}"]}}}`,
	}))
	one, two := stepOf(t, plan, "one/src").Unit.(*source), stepOf(t, plan, "two/src").Unit.(*source)
	equal(t, "one", fmt.Sprint(one.Rate, one.Paths), "7 [a.mp4 sub/own.mp4]")
	equal(t, "two", fmt.Sprint(two.Rate, two.Paths), "1 [b.mp4 c.mp4 sub/own.mp4]")
	equal(t, "files", fmt.Sprint(plan.Files), "[main.yaml sub/inner.yaml]")
}

// everything has each key of a graph file, and a merge on each side of a composite's input and output.
var everything = map[string]string{
	"main.yaml": `inputs: [n]
outputs: [result]
nodes:
  odd: {unit: if}
  c: {graph: inner.yaml, batch: 8, concurrency: 2, thread: 1, device: "cuda:1", with: {take: 2}}
  two:
    unit: two_entries
    entries:
      add: {thread: 2, when: "require(a, 1) and all(b)"}
edges:
  - input.n -> odd.yes -> c.in
  - odd.no -> c.in
  - {from: c.out, to: two.a, overflow: drop_oldest}
  - {chain: c.mean -> two.b, limit: 9}
  - two.sum -> two.tick
  - two.sum -> output.result
`,
	"inner.yaml": `params:
  take: {help: "Größe"}
inputs: [in, unused, optional]
outputs: [out, mean]
nodes:
  split: {unit: if}
  batch: {unit: batcher, thread: 3}
  gpu: {unit: anywhere}
  m: {unit: maybe, when: "require(a, ${take}) and all(b)"}
edges:
  - {from: input.in, to: split, limit: 5}
  - input.in -> m.a
  - input.optional -> m.b
  - {chain: split.yes -> batch -> output.out, limit: 6}
  - split.no -> gpu -> output.out
  - {from: gpu, to: output.mean, limit: 7}
`,
}

func TestAGraphFileIsOpenedOut(t *testing.T) {
	plan := accepted(t, folder(t, everything))
	for name, want := range map[string]string{
		"c.in": "in0<odd.yes in1<odd.no", "c/split": "in<c.in.out", "c/m": "a<c.in.out",
		"c/output.out": "in0<c/batch.out in1<c/gpu.out", "two:add": "a<c/output.out.out b<c/gpu.out",
	} {
		equal(t, name, feeders(stepOf(t, plan, name)), want)
	}
	keys := func(name string) string {
		step := stepOf(t, plan, name)
		return fmt.Sprintf("%q %d %d %d", step.Device, step.Batch, step.Concurrency, step.Thread)
	}
	equal(t, "keys that it can use", keys("c/batch"), `[] 8 2 3`)
	equal(t, "keys that it can use", keys("c/gpu"), `["cuda:1"] 0 0 1`)
	equal(t, "a limit at the input", stepOf(t, plan, "c/split").Links[0].Limit, 5)
	add := stepOf(t, plan, "two:add")
	equal(t, "a limit at the output", add.Links[0].EdgeKeys, graphs.EdgeKeys{Limit: 6, Overflow: "drop_oldest"})
	equal(t, "the outer limit", add.Links[1].Limit, 9)
	equal(t, "the input's type", plan.Input.Outputs[0].Type.String(), "int")
}

func TestBranchesMergeInsideAGraphFile(t *testing.T) {
	g := folder(t, map[string]string{
		"main.yaml":  "nodes: {src: {unit: source}, if: {unit: if}, c: {graph: inner.yaml}}\nedges: [src -> if, if.yes -> c.a, if.no -> c.b]",
		"inner.yaml": "inputs: [a, b]\nnodes: {e: {unit: expand}}\nedges: [input.a -> e, input.b -> e]",
	})
	plan := accepted(t, g)
	equal(t, "merge", feeders(stepOf(t, plan, "c/e.in")), "in0<if.yes in1<if.no")
	equal(t, "kind", stepOf(t, plan, "c/e").Kind, flowunit.Expand)
	g.Edges = slices.Delete(g.Edges, 2, 3)
	verdict(t, g, "nothing is connected to the input c.b")
}

// Without the limits, each would open out to billions of nodes or edges.
func TestNestsOfGraphFilesAreRefusedQuickly(t *testing.T) {
	for name, leaf := range map[string]string{
		"nodes":      "nodes: {s: {unit: source}}",
		"edges":      "nodes: {s: {unit: source}, p: {unit: map}}\nedges:\n" + strings.Repeat("- s -> p\n", 1000),
		"ports":      "nodes: {s: {unit: source}, p: {unit: pair_switch}, o: {unit: sink}}\nedges: [s -> p.x1000 -> o]",
		"parameters": "nodes: {s: {unit: source}}\nparams:\n" + repeat(4000, "  p#: {default: 1}\n"),
	} {
		t.Run(name, func(t *testing.T) {
			files := map[string]string{"main.yaml": "nodes: {n: {graph: 0.yaml}}", "6.yaml": leaf}
			for i := range 6 {
				files[fmt.Sprint(i, ".yaml")] = "nodes:\n" + repeat(50, fmt.Sprintf("  n#: {graph: %d.yaml}\n", i+1))
			}
			verdict(t, folder(t, files), "main.yaml: the graph is past the limit of 5000 nodes, of 50000 edges")
		})
	}
}

func utf16LE(text string) string {
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	return string(wide)
}

func TestEveryFormOfAFileGivesTheSamePlan(t *testing.T) {
	want := describe(accepted(t, folder(t, everything)))
	windows := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	for name, save := range map[string]func(string) string{
		"Windows":         windows,
		"byte-order mark": func(text string) string { return "\ufeff" + windows(text) },
		"UTF-16":          func(text string) string { return utf16LE(windows(text)) },
		"JSON": func(text string) string {
			compact, err := yaml.YAMLToJSON([]byte(text))
			if err == nil {
				compact, err = json.MarshalIndent(json.RawMessage(compact), "", "\t")
			}
			if err != nil {
				t.Error(err)
			}
			return string(compact)
		},
	} {
		t.Run(name, func(t *testing.T) {
			files := map[string]string{"main.yaml": save(everything["main.yaml"]), "inner.yaml": save(everything["inner.yaml"])}
			equal(t, "plan", describe(accepted(t, folder(t, files))), want)
		})
	}
}
