package graphs

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strings"

	"github.com/frameloom/frameloom/flowunit"
)

type object = map[string]any

// The reader takes every value as text, so a number may be in quotes, and a text need not be.
var (
	anyScalar  = []string{"string", "number", "boolean"}
	scalarText = map[reflect.Kind]string{
		reflect.Bool:    `[01tfTF]|true|false|True|False|TRUE|FALSE`,
		reflect.Int:     `[-+]?[0-9]+`,
		reflect.Float64: `[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?`,
		reflect.Int64:   `[-+]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+)`,
	}
)

// Schema returns a JSON Schema (draft 7) of graph files that use the registered units, for editors.
// It knows each value by itself; only [Graph.Check] knows whether the nodes fit together.
func Schema() ([]byte, error) {
	schema := mapping("A Frameloom graph.", object{
		"$schema": object{"type": "string"},
		"params": each("Names that values can refer to as ${name}.", mapping("A parameter. Without a default, it must be set.", object{
			"default":    anyValue("Its value, unless it is set."),
			"help":       object{"type": anyScalar, "description": "What it is for."},
			"per_source": object{"type": "boolean", "description": "Each camera may have its own value."},
		})),
		"inputs":  anyValue("The graph's own input ports, which edges call input.NAME."),
		"outputs": anyValue("The graph's own output ports, which edges call output.NAME."),
		"nodes":   each("The nodes, by name.", nodeSchema()),
		"edges":   object{"type": []string{"array", "null"}, "items": edgeSchema()},
	})
	schema["$schema"], schema["type"], schema["required"] = "http://json-schema.org/draft-07/schema#", "object", []string{"nodes"}
	return json.MarshalIndent(schema, "", "  ")
}

// mapping allows some keys and no others. Like any mapping in a graph, it may be left empty.
func mapping(help string, keys object) object {
	return object{"description": help, "type": []string{"object", "null"}, "properties": keys, "additionalProperties": false}
}

// each allows any key.
func each(help string, value object) object {
	return object{"description": help, "type": []string{"object", "null"}, "additionalProperties": value}
}

func anyValue(help string) object {
	return object{"description": help, "type": append([]string{"array"}, anyScalar...), "items": object{"type": anyScalar}}
}

func requiring(keys ...string) object { return object{"required": keys} }

func nodeSchema() object {
	var names []string
	var helps, rules []any
	for _, def := range flowunit.Registered() {
		names, helps = append(names, def.Name), append(helps, def.Help)
		rules = append(rules, object{
			"if":   object{"required": []string{"unit"}, "properties": object{"unit": object{"const": def.Name}}},
			"then": unitSchema(def),
		})
	}
	keys := optionSchemas(settable("node", &Keys{}).Options)
	keys["unit"] = object{"description": "The unit that the node runs.", "enum": names, "enumDescriptions": helps}
	keys["graph"] = object{"description": "A graph file that the node stands for.", "type": "string"}
	keys["with"] = each("The unit's options, or the graph file's parameters.", anyValue(""))
	keys["entries"] = each("Keys for single entry points.", mapping("An entry point.", optionSchemas(settable("entry point", &EntryKeys{}).Options)))
	node := mapping("A node.", keys)
	node["type"], node["allOf"] = "object", append(rules, object{"oneOf": []any{requiring("unit"), requiring("graph")}})
	return node
}

func unitSchema(def *flowunit.Definition) object {
	with, entries := mapping(def.Help, optionSchemas(def.Options)), object{}
	with["additionalProperties"] = def.TakesAnyOption()
	for _, entry := range def.Entries {
		if entry.Name != "" {
			entries[entry.Name] = object{"description": fmt.Sprintf("An entry point of the kind %s.", entry.Kind)}
		}
	}
	devices, patterns := []string{"auto"}, "auto"
	for _, kind := range def.Devices {
		devices, patterns = append(devices, string(kind)), patterns+"|"+regexp.QuoteMeta(string(kind))+"(:.*)?"
	}
	schema := object{"properties": object{
		"with": with, "entries": mapping("Keys for single entry points.", entries),
		"device": object{"pattern": orReference(patterns), "examples": devices},
	}}
	var required []string
	for _, option := range def.Options {
		if option.Required {
			required = append(required, option.Name)
			with["type"], with["required"], schema["required"] = "object", required, []string{"with"}
		}
	}
	return schema
}

func edgeSchema() object {
	keys := optionSchemas(settable("edge", &EdgeKeys{}).Options)
	keys["from"] = object{"type": anyScalar, "description": "A node, or node.port."}
	keys["to"] = keys["from"]
	keys["chain"] = object{"type": "string", "pattern": "->", "description": "Edges, as in: camera -> decode -> find.frames"}
	long := mapping("Edges with settings.", keys)
	long["type"], long["oneOf"] = "object", []any{requiring("from", "to"), requiring("chain")}
	long["dependencies"] = object{"from": []string{"to"}, "to": []string{"from"}}
	return object{"if": object{"type": "object"}, "then": long, "else": keys["chain"]}
}

func optionSchemas(options []flowunit.Option) object {
	schemas := object{}
	for _, option := range options {
		t := option.Type
		schema := scalarSchema(option, t)
		if t.Kind() == reflect.Slice { // one text may stand for a list with commas
			t = t.Elem()
			item := scalarSchema(option, t)
			schema = object{"anyOf": []any{object{"type": "array", "items": item}, item, object{"type": "string", "pattern": ",|^$"}}}
		}
		if schema["description"] = option.Help; option.Default != "" {
			schema["default"] = option.Default
			if t.Kind() != reflect.String && json.Valid([]byte(option.Default)) {
				schema["default"] = json.RawMessage(option.Default)
			}
		}
		schemas[option.Name] = schema
	}
	return schemas
}

// orReference is a pattern for a whole text, or for any that refers to a parameter.
func orReference(pattern string) string { return `\$\{[^}]+\}|^(` + pattern + `)$` }

func scalarSchema(option flowunit.Option, t reflect.Type) object {
	schema := object{"pattern": orReference(scalarText[t.Kind()])}
	switch t.Kind() {
	case reflect.Bool:
		schema["type"] = []string{"boolean", "string"}
		return schema
	case reflect.Int64: // a duration, whose bounds a pattern cannot hold
		schema["type"], schema["minimum"], schema["maximum"] = []string{"string", "integer"}, 0, 0
		return schema
	case reflect.Int:
		schema["type"] = []string{"integer", "string"}
	case reflect.Float64:
		schema["type"] = []string{"number", "string"}
	default:
		return choiceSchema(option.OneOf)
	}
	for key, bound := range map[string]float64{"minimum": option.Min, "maximum": option.Max} {
		if !math.IsInf(bound, 0) {
			schema[key] = bound
		}
	}
	return schema
}

func choiceSchema(choices []string) object {
	if choices == nil {
		return object{"type": anyScalar}
	}
	var values []any
	var patterns []string
	for _, choice := range choices {
		var value any = choice
		if json.Valid([]byte(choice)) { // a choice such as 90 needs no quotes
			value = json.RawMessage(choice)
		}
		values, patterns = append(values, value), append(patterns, regexp.QuoteMeta(choice))
	}
	return object{"anyOf": []any{object{"enum": values}, object{"type": "string", "pattern": orReference(strings.Join(patterns, "|"))}}}
}
