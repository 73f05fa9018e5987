package graphs

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/frameloom/frameloom/internal/suggest"
	"github.com/frameloom/frameloom/internal/yamltext"
)

// document walks a YAML tree, keeping positions and noting what has the wrong form.
type document struct {
	file     string
	mistakes *Mistakes
	anchors  map[string]ast.Node
	// budget is the values and bytes of text left to visit; aliases can multiply a small file.
	budget int
	flaws  int // how often a part had the wrong form
}

type field struct {
	name  string
	pos   Pos
	value ast.Node
}

func (d *document) flaw(pos Pos, format string, args ...any) {
	d.flaws++
	d.mistakes.add(pos, format, args...)
}

func (d *document) parse(text []byte) ast.Node {
	tokens := lexer.Tokenize(string(text))
	if excess := yamltext.Check(tokens, MaxNodes); excess != nil {
		d.mistakes.add(d.at(excess.Token), "%s", excess.Message)
		return nil
	}
	file, err := parser.Parse(tokens, 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		d.mistakes.add(d.at(syntax.GetToken()), "%s%s", strings.ReplaceAll(syntax.GetMessage(), "\t", `\t`), syntaxHint(text, tokens))
		return nil
	} else if err != nil {
		d.mistakes.add(Pos{File: d.file}, "%v", err)
		return nil
	}
	docs := slices.DeleteFunc(file.Docs, func(doc *ast.DocumentNode) bool {
		return doc.Body == nil || doc.Body.Type() == ast.DirectiveType
	})
	if len(docs) != 1 {
		d.mistakes.add(Pos{File: d.file}, "a graph file holds one YAML document, and this has %d", len(docs))
		return nil
	}
	d.anchors, d.budget = map[string]ast.Node{}, maxExpanded
	for _, node := range ast.Filter(ast.AnchorType, docs[0].Body) {
		anchor := node.(*ast.AnchorNode)
		name := anchor.Name.GetToken().Value
		if d.anchors[name] != nil {
			d.mistakes.add(d.pos(anchor), "the anchor &%s is defined twice", name)
		}
		d.anchors[name] = anchor.Value
	}
	return docs[0].Body
}

var falseSpace = regexp.MustCompile(`(?m)^ *[\t\x{a0}]|:\x{a0}`)

// syntaxHint explains the commonest syntax errors: ${name} inside braces without quotes, and what only looks like spaces.
func syntaxHint(text []byte, tokens token.Tokens) string {
	for _, t := range tokens {
		if t.Type == token.StringType && strings.HasSuffix(t.Value, "$") && t.NextType() == token.MappingStartType {
			return `; inside { } or [ ], write "${name}" in quotes`
		}
	}
	if at := falseSpace.FindIndex(text); at != nil {
		return fmt.Sprintf("; line %d has a tab or a no-break space where YAML takes only plain spaces", 1+bytes.Count(text[:at[0]], []byte("\n")))
	}
	return ""
}

func (d *document) at(t *token.Token) Pos {
	if t == nil {
		return Pos{File: d.file}
	}
	return Pos{d.file, t.Position.Line, t.Position.Column}
}

func (d *document) pos(node ast.Node) Pos {
	if mapping, ok := node.(*ast.MappingNode); ok && !mapping.IsFlowStyle && len(mapping.Values) > 0 {
		node = mapping.Values[0].Key
	}
	return d.at(node.GetToken())
}

// resolve sees through anchors, aliases and tags. It returns nil for a null.
func (d *document) resolve(node ast.Node) ast.Node {
	for node != nil {
		if d.budget--; d.budget < 0 {
			return nil
		}
		switch n := node.(type) {
		case *ast.AnchorNode:
			node = n.Value
		case *ast.TagNode:
			node = d.untag(n)
		case *ast.AliasNode:
			name := n.Value.GetToken().Value
			if node = d.anchors[name]; node == nil {
				d.mistakes.add(d.pos(n), `there is no anchor &%s; a pattern such as "*.mp4" needs quotes`, name)
			}
		case *ast.NullNode:
			return nil
		case *ast.LiteralNode:
			d.budget -= len(n.Value.Value)
			return node
		default:
			d.budget -= len(node.GetToken().Value)
			return node
		}
	}
	return nil
}

// untag ignores every tag but !!binary, since it is an option that knows its type.
func (d *document) untag(tag *ast.TagNode) ast.Node {
	text, ok := tag.Value.(*ast.StringNode)
	if !ok || tag.Start.Value != string(token.BinaryTag) {
		return tag.Value
	}
	d.budget -= len(text.Value)
	raw, err := base64.StdEncoding.DecodeString(text.Value)
	if err != nil {
		d.mistakes.add(d.pos(tag), "!!binary takes base64: %v", err)
	}
	return ast.String(token.String(string(raw), text.Token.Origin, text.Token.Position))
}

// fields returns a mapping's entries. If known is given, others are mistakes.
func (d *document) fields(node ast.Node, what string, known ...string) []field {
	fields := d.merged(node, what, 0)
	if known == nil {
		return fields
	}
	return slices.DeleteFunc(fields, func(f field) bool {
		unknown := !slices.Contains(known, f.name)
		if unknown {
			d.flaw(f.pos, "unknown key %q in %s%s", f.name, what, suggest.Hint(f.name, known))
		}
		return unknown
	})
}

func (d *document) merged(node ast.Node, what string, depth int) []field {
	if node = d.resolve(node); node == nil {
		return nil
	}
	mapping, ok := node.(*ast.MappingNode)
	if !ok || depth > MaxNesting {
		d.flaw(d.pos(node), "%s must be a mapping of keys to values, as in {key: value}", what)
		return nil
	}
	var fields, inherited []field
	for _, entry := range mapping.Values {
		if d.budget < 0 {
			return nil
		}
		if entry.Key.IsMergeKey() {
			sources := []ast.Node{entry.Value}
			if list, ok := d.resolve(entry.Value).(*ast.SequenceNode); ok {
				sources = list.Values
			}
			for _, source := range sources {
				inherited = append(inherited, d.merged(source, what, depth+1)...)
			}
		} else if name, ok := d.scalar(entry.Key, "a key"); ok {
			fields = append(fields, field{name, d.pos(entry.Key), entry.Value})
		}
	}
	// A key of its own beats a merged one, and an earlier merge a later.
	seen := make(map[string]bool, len(fields))
	return slices.DeleteFunc(append(fields, inherited...), func(f field) bool {
		repeated := seen[f.name]
		seen[f.name] = true
		return repeated
	})
}

func (d *document) scalar(node ast.Node, what string) (string, bool) {
	switch n := d.resolve(node).(type) {
	case *ast.LiteralNode:
		return strings.TrimSuffix(n.Value.Value, "\n"), true
	case ast.ScalarNode:
		return n.GetToken().Value, true // as typed: a class named 007 or no stays so
	}
	d.flaw(d.pos(node), "%s must be a single value", what)
	return "", false
}

// value reads a scalar or a list of scalars.
func (d *document) value(f field) (Value, bool) {
	value := Value{template: true, pos: d.pos(f.value)}
	resolved := d.resolve(f.value)
	if resolved == nil {
		d.flaw(f.pos, "%s has no value", f.name)
		return value, false
	}
	items := []ast.Node{resolved}
	if list, ok := resolved.(*ast.SequenceNode); ok {
		items, value.List = list.Values, true
	}
	for _, item := range items {
		text, ok := d.scalar(item, f.name)
		if !ok {
			return value, false
		}
		value.Texts = append(value.Texts, text)
	}
	return value, true
}
