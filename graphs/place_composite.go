package graphs

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/suggest"
)

// ownPorts makes a graph's own inputs or outputs, whose types follow from their edges.
func (s *scope) ownPorts(section string, names []string, pos Pos) (ports []flowunit.Port) {
	if s.tooLarge = s.tooLarge || len(names) > MaxPorts; s.tooLarge {
		return nil
	}
	seen := map[string]bool{}
	for _, name := range names {
		if seen[name] {
			s.mistakes.add(pos, "%s names %q twice", section, name)
			continue
		}
		if !validName.MatchString(name) {
			s.mistakes.add(pos, "the name %q in %s may hold only letters, digits, _ and -", name, section)
		}
		seen[name], ports = true, append(ports, flowunit.Port{Name: name})
	}
	return ports
}

// placeHostPorts adds the nodes "input" and "output" of a graph that has such ports.
func (s *scope) placeHostPorts(g *Graph, plan *Plan) {
	if ports := s.ownPorts("inputs", g.Inputs, g.inputsPos); len(ports) > 0 {
		point, _ := flowunit.HostPoint(portNames(ports)) // they all differ
		plan.Input = s.addStep("input", point, g.inputsPos)
		plan.Input.Role = Host
		s.nodes["input"] = newPlaced(nil, ports, g.inputsPos)
		s.nodes["input"].lead(plan.Input)
	}
	if ports := s.ownPorts("outputs", g.Outputs, g.outputsPos); len(ports) > 0 {
		s.nodes["output"], plan.exit = newExit(ports, g.outputsPos)
	}
}

// newExit returns the node "output", and the stand-in step whose links are what leads there.
func newExit(ports []flowunit.Port, pos Pos) (*placed, *Step) {
	exit, step := newPlaced(ports, nil, pos), &Step{Links: make([]Link, len(ports))}
	exit.exit = true
	for i := range exit.targets {
		exit.targets[i] = []input{{step, i}}
	}
	return exit, step
}

// placeFile opens out a node that stands for a graph file.
func (s *scope) placeFile(node *Node, name string, pos Pos) *placed {
	keys, _ := s.readKeys(node, name, nil, pos)
	g, file := s.include(node, name, cmp.Or(node.File.pos, pos))
	if g == nil {
		s.reportStrays(node, nil)
		return nil
	}
	values := s.bindFile(g, node, name, pos)
	result := newPlaced(s.ownPorts("inputs", g.Inputs, g.inputsPos), s.ownPorts("outputs", g.Outputs, g.outputsPos), pos)
	first, omitted := len(s.steps), s.omitted
	s.within = append(s.within, file)
	s.openOut(g, values, name, keys, result)
	s.within = s.within[:len(s.within)-1]
	if node.hasKey("device") && s.omitted == omitted {
		var kinds []device.Kind
		for _, step := range s.steps[first:] {
			kinds = append(kinds, step.Devices...)
		}
		s.checkDevice(node, keys, g.pos.File, kinds, pos)
	}
	for i, targets := range result.targets {
		port := &result.inputs[i]
		port.Optional = true
		for _, target := range targets {
			inside := target.step.Inputs[target.port]
			port.Type, port.Optional = narrower(port.Type, inside.Type), port.Optional && inside.Optional
		}
	}
	return result
}

// narrower returns whichever of two types that inputs take says more. Either may be nil.
func narrower(a, b reflect.Type) reflect.Type {
	if a == nil || b != nil && a.Kind() == reflect.Interface && b.Implements(a) {
		return b
	}
	return a
}

// bindFile gives a graph file's parameters the values under a node's with.
func (s *scope) bindFile(g *Graph, node *Node, name string, pos Pos) *params {
	given := map[string]*filled{}
	for _, option := range node.Options {
		given[option.Name] = s.fill(option.Value)
	}
	var missing []string
	inner := s.bind(g, given, func(param Param) { missing = append(missing, param.Name) })
	known := slices.Collect(maps.Keys(inner.values))
	s.reportStrays(node, known)
	for _, param := range missing {
		if !s.mistakes.full() && !node.attempts(param, known) {
			s.mistakes.add(pos, "node %s needs the parameter %q, under with", name, param)
		}
	}
	for _, option := range node.Options {
		if _, ok := inner.values[option.Name]; !ok && !s.mistakes.full() {
			s.mistakes.add(cmp.Or(option.namePos, pos), "node %s: %s has no parameter %q%s", name, g.pos.File, option.Name, suggest.Hint(option.Name, known))
		}
	}
	return inner
}

// include returns the graph file that a node names, or nil.
func (s *scope) include(node *Node, name string, at Pos) (*Graph, fs.FileInfo) {
	value := s.fill(*node.File)
	if value == nil {
		return nil, nil
	} else if node.Unit != "" || len(value.texts) != 1 || value.texts[0].Value == "" {
		s.mistakes.add(at, "node %s must name either one unit or one graph file", name)
		return nil, nil
	}
	path := flowunit.Path(value.texts[0].Value).Locate(value.texts[0].Dir)
	file, err := os.Stat(path)
	if tidy, _ := os.Stat(filepath.Clean(path)); err != nil || os.SameFile(file, tidy) {
		path = filepath.Clean(path)
	} else if resolved, err := filepath.EvalSymlinks(path); err == nil { // it has a .. after a link
		path = resolved
	}
	switch {
	case s.camera != nil && s.files[path] == nil:
		s.mistakes.add(at, "node %s would stand for another graph file, but the graph is the same for all cameras", name)
	case s.camera != nil:
		return s.files[path], file
	case err != nil:
		s.mistakes.add(at, "node %s: %s: %v", name, path, errors.Unwrap(err))
	case !file.Mode().IsRegular(): // reading a pipe might never end
		s.mistakes.add(at, "node %s: %s is not a regular file", name, path)
	case slices.ContainsFunc(s.within, func(outer fs.FileInfo) bool { return os.SameFile(outer, file) }):
		s.mistakes.add(at, "node %s: %s would contain itself", name, path)
	default:
		return s.load(path, name, at), file
	}
	return nil, nil
}

func (s *scope) load(path, name string, at Pos) *Graph {
	if g, known := s.files[path]; known {
		return g
	}
	g, err := Load(path)
	if mistakes, ok := err.(Mistakes); ok { //nolint:errorlint // Load wraps nothing
		for _, mistake := range mistakes {
			if mistake.File == "" {
				mistake = Mistake{at, "node " + name + ": " + mistake.Message}
			}
			s.mistakes.add(mistake.Pos, "%s", mistake.Message)
		}
	}
	if g != nil && len(g.Nodes) == 0 && len(g.mistakes) == 0 {
		s.mistakes.add(at, "node %s: %s has no nodes", name, path)
		g = nil
	}
	s.files[path] = g
	return g
}

// openOut places a composite's inner graph, and leads outer's ports to it.
func (s *scope) openOut(g *Graph, values *params, name string, keys Keys, outer *placed) {
	// Inside, the composite's inputs are outputs of a stand-in, and the reverse.
	entrance, entranceStep := newPlaced(nil, outer.inputs, outer.pos), &Step{}
	for i := range entrance.sources {
		entrance.sources[i] = Output{entranceStep, i}
	}
	exit, exitStep := newExit(outer.outputs, cmp.Or(g.outputsPos, outer.pos))
	inner := &scope{
		params: values, nodes: map[string]*placed{}, within: slices.Clip(s.within),
		prefix: name + "/", keys: keys, pos: outer.pos, depth: s.depth + 1,
	}
	if len(outer.inputs) > 0 {
		inner.nodes["input"] = entrance
	}
	if len(outer.outputs) > 0 {
		inner.nodes["output"] = exit
	}
	first := len(s.steps)
	inner.place(g)
	for _, step := range s.steps[first:] {
		for port, link := range step.Links {
			if link.From == entranceStep {
				outer.targets[link.Port] = append(outer.targets[link.Port], input{step, port})
				step.Links[port].Output = Output{}
			}
		}
	}
	for i, link := range exitStep.Links {
		if outer.exitKeys = append(outer.exitKeys, link.EdgeKeys); link.From == entranceStep {
			s.mistakes.add(link.pos, "node %s: a composite's input cannot lead straight to its output", name)
			continue
		}
		outer.sources[i] = link.Output
	}
}
