// Package graphs is the graph model, its YAML form and its checker.
//
// A [Graph] comes from [Load], from [Parse], or from building one:
//
//	var g graphs.Graph
//	g.Add("camera", "video_source").With("url", "door.mp4")
//	g.Add("decode", "decode")
//	g.Connect("camera -> decode")
//
// [Graph.Check] fills in parameters, opens out composites and returns a [Plan]
// that an engine can start. It opens no source, model or device.
package graphs

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/yamltext"
)

// Limits on a graph. A larger one is refused.
const (
	MaxFileSize = 1 << 20
	MaxNodes    = 5000                // with composites opened out; also the most keys in a block mapping
	MaxEdges    = 50_000              // with composites opened out; also the most ports, and parameters
	MaxPorts    = 1024                // numbered ones, of one field
	MaxNesting  = yamltext.MaxNesting // of YAML collections, and of composites

	// maxExpanded bounds the text that aliases, and then parameters, make of a file.
	maxExpanded = 8 * MaxFileSize
)

// Graph is a graph as it was written.
type Graph struct {
	// Dir is where relative paths start; empty means the current folder.
	Dir    string
	Params []Param
	// Inputs and Outputs name the graph's own ports, for a host program or a graph
	// that uses this one. Edges call them input.NAME and output.NAME.
	Inputs, Outputs []string
	Nodes           []*Node
	Edges           []Edge

	pos, inputsPos, outputsPos Pos
	mistakes                   Mistakes // found while reading, and reported with the checker's
	// unread has the words of edges that could not be read, and unreadEdges is set if even those are not known.
	unread      []string
	unreadEdges bool
}

// Param is a name that values can refer to as ${name}.
type Param struct {
	Name, Help string
	// Default is nil for a parameter that must be set.
	Default *Value
	// PerSource marks one that each camera may have its own value of.
	PerSource bool

	pos Pos
}

// Node is one use of a unit.
type Node struct {
	Name, Unit string
	// File, in place of Unit, is a graph file that the node stands for. Its Options are that graph's parameters.
	File *Value
	// Keys belong to the engine (see [Keys]), Options to the unit.
	Keys, Options []Setting
	// Entries holds keys for single entry points, as nodes with only a name and keys.
	Entries []*Node

	pos, unitPos Pos
	spec         flowunit.Spec
	value        any
	strays       []field // keys that a node does not have
	unread       bool    // its unit or its options could not be read
}

// Setting is a named value.
type Setting struct {
	Name string
	Value

	namePos Pos
}

// Value is one text or a list of them.
type Value struct {
	Texts []string
	List  bool

	template bool // the texts may hold ${...}
	pos      Pos
}

// Text gives the value as one text. A list's items are parted by commas or, if they are like rules and have a , or = of their own, by line ends.
func (v Value) Text() string {
	if strings.ContainsAny(strings.Join(v.Texts, ""), ",=") {
		return strings.Join(v.Texts, "\n")
	}
	return strings.Join(v.Texts, ",")
}

// Edge leads from an output port to an input port.
type Edge struct {
	From, To End
	// Keys are "limit", the most buffers of a stream that wait here, and "overflow".
	Keys []Setting
}

// End is a node and, where there is a choice, one of its ports.
type End struct {
	Node, Port string

	// inChain is set in the middle of a chain, where the port may be meant for the other side.
	inChain bool
	pos     Pos
}

// Composer is a unit of kind [flowunit.Composite]. In the graph that it
// returns, the nodes "input" and "output" stand for the unit's own ports.
type Composer interface {
	Compose() *Graph
}

// Add adds a node of a registered unit.
func (g *Graph) Add(name, unit string) *Node {
	node := &Node{Name: name, Unit: unit}
	g.Nodes = append(g.Nodes, node)
	return node
}

// AddFile adds a node that stands for another graph file.
func (g *Graph) AddFile(name, path string) *Node {
	node := g.Add(name, "")
	node.File = new(ValueOf(path))
	return node
}

// AddValue adds a node that runs a struct of the caller's; see [flowunit.Adopt].
func (g *Graph) AddValue(name string, spec flowunit.Spec, unit any) *Node {
	if spec.Name == "" {
		spec.Name = name
	}
	node := g.Add(name, spec.Name)
	node.spec, node.value = spec, unit
	return node
}

// With sets an option of the unit to a value, or to a slice of them.
func (n *Node) With(option string, value any) *Node {
	n.Options = append(n.Options, Setting{Name: option, Value: ValueOf(value)})
	return n
}

// Set sets a key of the engine's. That of "when" may be a stream.Condition.
func (n *Node) Set(key string, value any) *Node {
	n.Keys = append(n.Keys, Setting{Name: key, Value: ValueOf(value)})
	return n
}

// Entry returns the node's entry point of a name, to Set its keys.
func (n *Node) Entry(name string) *Node {
	if i := slices.IndexFunc(n.Entries, func(e *Node) bool { return e.Name == name }); i >= 0 {
		return n.Entries[i]
	}
	n.Entries = append(n.Entries, &Node{Name: name})
	return n.Entries[len(n.Entries)-1]
}

// ValueOf makes a literal value of a string, number, bool or duration, or a slice of them.
func ValueOf(value any) Value {
	list := reflect.ValueOf(value)
	if list.Kind() != reflect.Slice {
		return Value{Texts: []string{fmt.Sprint(value)}}
	}
	texts := make([]string, list.Len())
	for i := range texts {
		texts[i] = fmt.Sprint(list.Index(i))
	}
	return Value{Texts: texts, List: true}
}

// Connect adds the edges of chains such as "a -> b.frames -> c".
func (g *Graph) Connect(chains ...string) {
	for _, chain := range chains {
		g.connect(chain, Pos{}, nil)
	}
}

// ConnectLimited is Connect for one chain whose edges have a limit.
func (g *Graph) ConnectLimited(chain string, limit int) {
	g.connect(chain, Pos{}, []Setting{{Name: "limit", Value: ValueOf(limit)}})
}

// ConnectDropping is ConnectLimited for edges that drop their oldest buffer instead of making the producer wait.
func (g *Graph) ConnectDropping(chain string, limit int) {
	g.connect(chain, Pos{}, []Setting{{Name: "limit", Value: ValueOf(limit)}, {Name: "overflow", Value: ValueOf("drop_oldest")}})
}

func (g *Graph) connect(chain string, pos Pos, keys []Setting) {
	parts := strings.Split(chain, "->")
	if len(parts) < 2 || slices.ContainsFunc(parts, func(part string) bool { return strings.TrimSpace(part) == "" }) {
		g.mistakes.add(pos, "%q is not an edge; write it as: from -> to", chain)
		g.unread = append(g.unread, word.FindAllString(chain, -1)...)
		return
	}
	var from End
	for i, part := range parts {
		to := parseEnd(part, pos)
		to.inChain = i > 0 && i < len(parts)-1
		if i > 0 {
			g.Edges = append(g.Edges, Edge{From: from, To: to, Keys: keys})
		}
		from = to
		pos.Column += len([]rune(part)) + len("->")
	}
}

func parseEnd(text string, pos Pos) End {
	pos.Column += len(text) - len(strings.TrimLeft(text, " \t"))
	node, port, _ := strings.Cut(strings.TrimSpace(text), ".")
	return End{Node: node, Port: port, pos: pos}
}

func (e End) String() string {
	if e.Port == "" {
		return e.Node
	}
	return e.Node + "." + e.Port
}

// Remove takes nodes, and their edges, out of the graph.
func (g *Graph) Remove(names ...string) {
	g.Nodes = slices.DeleteFunc(g.Nodes, func(n *Node) bool { return slices.Contains(names, n.Name) })
	g.Edges = slices.DeleteFunc(g.Edges, func(e Edge) bool {
		return slices.Contains(names, e.From.Node) || slices.Contains(names, e.To.Node)
	})
}
