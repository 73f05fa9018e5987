package graphs_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/frameloom/frameloom/graphs"
)

func TestTheSchemaAgreesWithTheChecker(t *testing.T) {
	text, err := graphs.Schema()
	wantMistake(t, err, "")
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	wantMistake(t, err, "")
	compiler := jsonschema.NewCompiler()
	wantMistake(t, compiler.AddResource("graph.json", document), "")
	schema := compiler.MustCompile("graph.json")
	validate := func(text string) error {
		var value any
		wantMistake(t, yaml.Unmarshal([]byte(text), &value), "")
		return schema.Validate(value)
	}
	wantMistake(t, validate(drawnOuter), "")
	wantMistake(t, validate(drawnInner), "")

	const graph = "params: {p: }\nnodes: {src: {unit: source}, x: {unit: drawn_doors, KEYS}}\nedges: [src -> x.data, EDGE]"
	agree := func(keys, edge string, good bool) {
		text := strings.NewReplacer("KEYS", keys, "EDGE", edge).Replace(graph)
		g, err := graphs.Parse("", []byte(text))
		wantMistake(t, err, "")
		if bySchema, byChecker := validate(text), g.Lint(nil); (bySchema == nil) != good || (byChecker == nil) != good {
			t.Errorf("%s %s: the schema says %v, and the checker %v", keys, edge, bySchema, byChecker)
		}
	}
	for keys, good := range map[string]bool{
		`with: {level: 9, mode: fast, loud: true, wait: 1m0.5s, sizes: [1, 2.5]}`:                true,
		`with: {level: "4", mode: 90, loud: "false", wait: 0, sizes: "1, 2"}`:                    true,
		`with: {level: "${p}", mode: "${p}", loud: "${p}", wait: "${p}ms", sizes: [1, "${p}"]}`:  true,
		`device: cpu, batch: "${p}", batch_wait: 5ms, entries: {control: {thread: 0, batch: 2}}`: true,
		`with: {levle: 2}`: false, `with: {level: 10}`: false, `with: {level: 1.5}`: false, `with: {level: high}`: false,
		`with: {mode: slow}`: false, `with: {loud: maybe}`: false, `with: {wait: 5}`: false, `with: {sizes: [-1]}`: false,
		`with: {level: [1]}`: false, `level: 2`: false, `device: gpu`: false, `batch: 0`: false, `graph: inner.yaml`: false,
		`entries: {contorl: {thread: 0}}`: false, `entries: {control: {device: cpu}}`: false,
	} {
		agree(keys, "src -> x.control", good)
	}
	for edge, good := range map[string]bool{
		`{from: src, to: x.control, limit: 4}`: true, `{chain: src -> x.control, overflow: drop_oldest}`: true,
		`{from: src}`: false, `src`: false, `{from: src, to: x.control, overflow: drop}`: false,
		`{chain: src -> x.control, from: src}`: false, `{chain: src -> x.control, limt: 1}`: false,
	} {
		agree("batch: 1", edge, good)
	}
	for _, text := range []string{"nodes: {x: {unit: strict}}", "nodes: {x: {unit: sorce}}", "nodes: {x: {}}", "nodes: {}\nedge: []"} {
		if validate(text) == nil {
			t.Errorf("%s is accepted", text)
		}
	}
}
