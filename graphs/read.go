package graphs

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"

	"github.com/frameloom/frameloom/internal/suggest"
	"github.com/frameloom/frameloom/internal/textfile"
)

// Load reads a YAML or JSON graph file. Relative paths in it start at its folder.
// The error is for a file that cannot be read at all; [Graph.Check] reports the rest.
func Load(path string) (*Graph, error) {
	text, err := textfile.Read(path, MaxFileSize)
	if err != nil {
		return nil, Mistakes{{Message: err.Error()}}
	}
	g, err := read(path, text)
	if err == nil {
		g.Dir = filepath.Dir(path)
	}
	return g, err
}

// Parse is Load for a file's bytes. The name, if any, appears in mistakes.
func Parse(name string, data []byte) (*Graph, error) {
	text, err := textfile.Decode(data, MaxFileSize)
	if err != nil {
		return nil, Mistakes{{Pos{File: name}, err.Error()}}
	}
	return read(name, text)
}

func read(name string, text []byte) (*Graph, error) {
	g := &Graph{pos: Pos{File: name}}
	d := &document{file: name, mistakes: &g.mistakes}
	root := d.parse(text)
	if root == nil {
		return nil, g.mistakes.err()
	}
	sections := []string{"$schema", "params", "inputs", "outputs", "nodes", "edges"}
	for _, section := range d.fields(root, "a graph") {
		switch section.name {
		case "params":
			for _, f := range d.fields(section.value, "params") {
				g.Params = append(g.Params, d.param(f))
			}
		case "inputs":
			value, _ := d.value(section)
			g.Inputs, g.inputsPos = value.Texts, value.pos
		case "outputs":
			value, _ := d.value(section)
			g.Outputs, g.outputsPos = value.Texts, value.pos
		case "nodes":
			for _, f := range d.fields(section.value, "nodes") {
				g.Nodes = append(g.Nodes, d.node(f))
			}
		case "edges":
			d.edges(g, section)
		case "$schema":
		default:
			d.mistakes.add(section.pos, "unknown key %q in a graph%s", section.name, suggest.Hint(section.name, sections))
			g.unreadEdges = g.unreadEdges || misspells(section.name, "edges")
		}
	}
	if d.budget < 0 { // the other mistakes come of giving up
		return nil, Mistakes{{g.pos, fmt.Sprintf("its aliases expand past the limit of %d bytes", maxExpanded)}}
	}
	return g, nil
}

func (d *document) param(f field) Param {
	param := Param{Name: f.name, pos: f.pos}
	for _, key := range d.fields(f.value, "parameter "+f.name, "default", "help", "per_source") {
		switch key.name {
		case "default":
			value, _ := d.value(key)
			param.Default = &value
		case "help":
			param.Help, _ = d.scalar(key.value, key.name)
		case "per_source":
			text, ok := d.scalar(key.value, key.name)
			var err error
			if param.PerSource, err = strconv.ParseBool(text); ok && err != nil {
				d.mistakes.add(d.pos(key.value), "per_source takes true or false, not %q", text)
			}
		}
	}
	return param
}

var (
	optionKeys = optionNames(&Keys{})
	nodeKeys   = append(slices.Clip(optionKeys), "unit", "graph", "with", "entries")
)

func (d *document) node(f field) *Node {
	node := &Node{Name: f.name, pos: f.pos, unitPos: f.pos}
	before := d.flaws
	keys := d.fields(f.value, "node "+f.name)
	node.unread = d.flaws > before
	for _, key := range keys {
		switch before = d.flaws; {
		case !slices.Contains(nodeKeys, key.name): // the checker knows whether it is an option
			node.strays = append(node.strays, field{name: key.name, pos: key.pos})
			node.unread = node.unread || misspells(key.name, "unit") || misspells(key.name, "graph") || misspells(key.name, "with")
			continue
		case key.name == "unit":
			node.Unit, _ = d.scalar(key.value, key.name)
			node.unitPos = d.pos(key.value)
		case key.name == "graph":
			if value, ok := d.value(key); ok {
				node.File = &value
			}
		case key.name == "with":
			for _, option := range d.fields(key.value, "with") {
				node.Options = d.appendSetting(node.Options, option)
			}
		case key.name == "entries":
			for _, entry := range d.fields(key.value, "entries") {
				node.Entries = append(node.Entries, d.entry(entry))
			}
			continue
		default:
			node.Keys = d.appendSetting(node.Keys, key)
			continue
		}
		node.unread = node.unread || d.flaws > before
	}
	return node
}

func (d *document) entry(f field) *Node {
	entry := &Node{Name: f.name, pos: f.pos}
	for _, key := range d.fields(f.value, "entry point "+f.name, optionNames(&EntryKeys{})...) {
		entry.Keys = d.appendSetting(entry.Keys, key)
	}
	return entry
}

func (d *document) appendSetting(settings []Setting, f field) []Setting {
	if value, ok := d.value(f); ok {
		return append(settings, Setting{f.name, value, f.pos})
	}
	return settings
}

func (d *document) edges(g *Graph, section field) {
	resolved := d.resolve(section.value)
	list, ok := resolved.(*ast.SequenceNode)
	if !ok {
		if resolved != nil {
			g.unreadEdges = true
			d.mistakes.add(d.pos(resolved), `edges must be a list, with lines such as "- camera -> decode"`)
		}
		return
	}
	for _, item := range list.Values {
		if _, long := d.resolve(item).(*ast.MappingNode); long {
			d.longEdge(g, item)
		} else if chain, ok := d.scalar(item, "an edge"); ok {
			g.connect(chain, d.textPos(item), nil)
		} else {
			g.unreadEdges = true
		}
	}
}

// textPos is where a scalar's text starts, after any quote.
func (d *document) textPos(node ast.Node) Pos {
	pos := d.pos(node)
	if kind := node.GetToken().Type; kind == token.DoubleQuoteType || kind == token.SingleQuoteType {
		pos.Column++
	}
	return pos
}

func (d *document) longEdge(g *Graph, item ast.Node) {
	var (
		edge     Edge
		chain    string
		chainPos Pos
		before   = d.flaws
	)
	for _, key := range d.fields(item, "an edge", append(optionNames(&EdgeKeys{}), "from", "to", "chain")...) {
		if key.name != "from" && key.name != "to" && key.name != "chain" {
			edge.Keys = d.appendSetting(edge.Keys, key)
			continue
		}
		text, _ := d.scalar(key.value, key.name)
		switch pos := d.textPos(key.value); key.name {
		case "from":
			edge.From = parseEnd(text, pos)
		case "to":
			edge.To = parseEnd(text, pos)
		default:
			chain, chainPos = text, pos
		}
	}
	switch {
	case chain != "" && edge.From.Node == "" && edge.To.Node == "":
		g.connect(chain, chainPos, edge.Keys)
	case chain == "" && edge.From.Node != "" && edge.To.Node != "":
		g.Edges = append(g.Edges, edge)
	default:
		if d.flaws == before {
			d.mistakes.add(d.pos(item), "an edge in the long form needs from and to, or else chain")
		}
		g.unread = append(append(g.unread, edge.To.Node), word.FindAllString(chain, -1)...)
		g.unreadEdges = g.unreadEdges || edge.To.Node == "" && chain == ""
	}
}
