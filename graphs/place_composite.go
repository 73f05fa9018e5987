package graphs

import (
	"cmp"
	"maps"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/suggest"
)

// untyped makes ports whose types follow from their edges.
func untyped(names []string) []flowunit.Port {
	ports := make([]flowunit.Port, len(names))
	for i, name := range names {
		ports[i].Name = name
	}
	return ports
}

// placeHostPorts adds the nodes "input" and "output" of a graph that has such ports.
func (s *scope) placeHostPorts(g *Graph, plan *Plan) {
	if len(g.Inputs) > 0 && len(g.Inputs) <= MaxPorts {
		point, err := flowunit.HostPoint(g.Inputs)
		if err != nil {
			s.mistakes.add(g.pos, "inputs: %v", err)
			return
		}
		plan.Input = s.addStep("input", point, g.pos)
		plan.Input.Role = Host
		s.nodes["input"] = newPlaced(nil, untyped(g.Inputs), g.pos)
		s.nodes["input"].lead(plan.Input)
	}
	if len(g.Outputs) > 0 {
		s.nodes["output"], plan.exit = newExit(untyped(g.Outputs), g.pos)
	}
}

// newExit returns the node "output", and the stand-in step whose links are what leads there.
func newExit(ports []flowunit.Port, pos Pos) (*placed, *Step) {
	exit, step := newPlaced(ports, nil, pos), &Step{Links: make([]Link, len(ports))}
	for i := range exit.targets {
		exit.targets[i] = []input{{step, i}}
	}
	return exit, step
}

// placeFile opens out a node that stands for a graph file.
func (s *scope) placeFile(node *Node, name string, pos Pos) *placed {
	at := cmp.Or(node.File.pos, pos)
	keys := s.readKeys(node, name, nil, pos)
	file := s.fill(*node.File)
	switch {
	case file == nil:
		return nil
	case node.Unit != "" || len(file.texts) != 1:
		s.mistakes.add(at, "node %s must name either one unit or one graph file", name)
		return nil
	}
	path := filepath.Clean(flowunit.Path(file.texts[0].Value).Locate(file.texts[0].Dir))
	if slices.ContainsFunc(s.within, func(outer string) bool { return outer != "" && filepath.Clean(outer) == path }) {
		s.mistakes.add(at, "node %s: %s would contain itself", name, path)
		return nil
	}
	g := s.load(path, name, at)
	if g == nil {
		return nil
	}
	given := map[string]*filled{}
	for _, option := range node.Options {
		given[option.Name] = s.fill(option.Value)
	}
	inner := s.bind(g, given, func(param string) { s.mistakes.add(pos, "node %s needs the parameter %q, under with", name, param) })
	for _, option := range node.Options {
		if _, ok := inner.values[option.Name]; !ok {
			s.mistakes.add(cmp.Or(option.namePos, pos), "node %s: %s has no parameter %q%s", name, path, option.Name, suggest.Hint(option.Name, slices.Collect(maps.Keys(inner.values))))
		}
	}
	result := newPlaced(untyped(g.Inputs), untyped(g.Outputs), pos)
	s.openOut(g, inner, name, keys, result)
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
	exit, exitStep := newExit(outer.outputs, outer.pos)
	inner := &scope{
		params: values, nodes: map[string]*placed{"input": entrance, "output": exit}, within: append(slices.Clip(s.within), g.pos.File),
		prefix: name + "/", keys: keys, pos: outer.pos, depth: s.depth + 1,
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
		if link.From == entranceStep {
			s.mistakes.add(outer.pos, "node %s: a composite's input cannot lead straight to its output", name)
			continue
		}
		outer.sources[i] = link.Output
	}
}
