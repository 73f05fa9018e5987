package graphs

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/suggest"
)

func (s *scope) placeEdge(edge Edge) {
	var keys struct {
		Limit int `option:"limit" min:"1" max:"100000"`
	}
	if edge.Limit != nil {
		s.apply(settable("edge", &keys), edge.To.Node, []Setting{{Name: "limit", Value: *edge.Limit}})
	}
	from, to := s.endNode(edge.From), s.endNode(edge.To)
	if to == nil {
		return
	}
	out, in, ok := s.pickPorts(edge, from, to)
	if !ok {
		to.doubtful = true
		return
	}
	if other := to.fedBy[in]; other != "" {
		s.mistakes.add(s.at(edge.To), "the input %s.%s has edges from both %s and %s; an input has one edge",
			edge.To.Node, to.inputs[in].Name, other, edge.From.Node)
		return
	}
	to.fedBy[in] = edge.From.Node
	for _, target := range to.targets[in] {
		link := &target.step.Links[target.port]
		link.Output, link.Limit = from.sources[out], cmp.Or(keys.Limit, link.Limit)
	}
}

func (s *scope) at(end End) Pos {
	if end.pos.Line == 0 {
		return s.pos
	}
	return end.pos
}

func (s *scope) endNode(end End) *placed {
	node, known := s.nodes[end.Node]
	if !known && !s.mistakes.full() {
		s.mistakes.add(s.at(end), "unknown node %q%s", end.Node, suggest.Hint(end.Node, slices.Collect(maps.Keys(s.nodes))))
	}
	return node
}

// pickPorts finds the one pair of ports that the names and the types allow.
func (s *scope) pickPorts(edge Edge, from, to *placed) (out, in int, ok bool) {
	ins, err := choices(edge.To, to.inputs, to.outputs, "input")
	if err != nil {
		s.mistakes.add(s.at(edge.To), "%v", err)
	}
	if from == nil {
		return 0, 0, false
	}
	outs, err := choices(edge.From, from.outputs, from.inputs, "output")
	if err != nil {
		s.mistakes.add(s.at(edge.From), "%v", err)
	}
	var fits []string
	for _, o := range outs {
		for _, i := range ins {
			if to.inputs[i].Accepts(from.outputs[o].Type) {
				out, in = o, i
				fits = append(fits, fmt.Sprintf("%s.%s -> %s.%s", edge.From.Node, from.outputs[o].Name, edge.To.Node, to.inputs[i].Name))
			}
		}
	}
	switch {
	case len(fits) > 1:
		s.mistakes.add(s.at(edge.To), "there is a choice of ports; write %s", strings.Join(fits, " or "))
	case len(fits) == 0 && len(outs) > 0 && len(ins) > 0:
		s.mistakes.add(s.at(edge.To), "the ports have different types: %s gives %s, but %s takes %s",
			edge.From.Node, describe(from.outputs, outs), edge.To.Node, describe(to.inputs, ins))
	}
	return out, in, len(fits) == 1
}

// choices returns the ports that an end may mean.
func choices(end End, ports, opposite []flowunit.Port, side string) ([]int, error) {
	named := func(p flowunit.Port) bool { return p.Name == end.Port }
	if i := slices.IndexFunc(ports, named); i >= 0 {
		return []int{i}, nil
	}
	if len(ports) == 0 {
		return nil, fmt.Errorf("node %s has no %s", end.Node, side)
	}
	all, names := make([]int, len(ports)), make([]string, len(ports))
	for i, port := range ports {
		all[i], names[i] = i, port.Name
	}
	if end.Port == "" || end.inChain && slices.ContainsFunc(opposite, named) {
		return all, nil
	}
	return nil, fmt.Errorf("node %s has no %s %q%s", end.Node, side, end.Port, suggest.Hint(end.Port, names))
}

func describe(ports []flowunit.Port, chosen []int) string {
	parts := make([]string, len(chosen))
	for i, port := range chosen {
		parts[i] = fmt.Sprintf("%s (%s)", ports[port].Name, ports[port].Type)
	}
	return strings.Join(parts, " or ")
}

// sort orders the steps so that producers come first, and reports cycles.
func (c *checker) sort() []*Step {
	const visiting, visited = 1, 2
	state := make(map[*Step]int, len(c.steps))
	var sorted, path []*Step
	var visit func(*Step)
	visit = func(step *Step) {
		switch state[step] {
		case visiting:
			names := []string{step.Name}
			for _, on := range slices.Backward(path[slices.Index(path, step):]) {
				names = append(names, on.Name)
			}
			c.mistakes.add(step.pos, "a graph has no cycles, but this has: %s", strings.Join(names, " -> "))
		case 0:
			state[step], path = visiting, append(path, step)
			for _, link := range step.Links {
				if link.From != nil && !c.mistakes.full() {
					visit(link.From)
				}
			}
			state[step], path = visited, path[:len(path)-1]
			sorted = append(sorted, step)
		}
	}
	for _, step := range c.steps {
		visit(step)
	}
	return sorted
}

// checkJoins refuses a node whose inputs could not match. Items match only if
// the same step, a source or a free stream unit, numbered them.
func (c *checker) checkJoins(sorted []*Step) {
	numberedBy := make(map[*Step]*Step, len(sorted))
	for _, step := range sorted {
		var first *Step
		for _, link := range step.Links {
			switch other := numberedBy[link.From]; {
			case other == nil:
			case first == nil:
				first, step.Source = other, link.From.Source
			case other.Source != first.Source:
				c.mistakes.add(step.pos, "node %s joins the independent sources %s and %s, whose items cannot match", step.Name, first.Source.Name, other.Source.Name)
			case other != first:
				c.mistakes.add(step.pos, "node %s joins items numbered by %s with items numbered by %s, which cannot match: a free stream unit may not be on one arm of a join",
					step.Name, first.Name, other.Name)
			}
		}
		if step.Kind == flowunit.Source {
			first, step.Source = step, step
		} else if step.Kind == flowunit.FreeStream && first != nil {
			first = step
		}
		numberedBy[step] = first
	}
}
