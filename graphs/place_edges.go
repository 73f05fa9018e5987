package graphs

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/suggest"
)

// feed is an edge into an input.
type feed struct {
	Link
	node string
}

// placeEdges places the edges into a node before those out of it, whose types may follow from them.
func (s *scope) placeEdges(edges []Edge) {
	into := map[string][]Edge{}
	for _, edge := range edges {
		into[edge.To.Node] = append(into[edge.To.Node], edge)
	}
	var placeInto func(node string)
	placeInto = func(node string) {
		own := into[node]
		delete(into, node)
		for _, edge := range own {
			placeInto(edge.From.Node)
		}
		for _, edge := range own {
			if !s.mistakes.full() {
				s.placeEdge(edge)
			}
		}
	}
	for _, edge := range edges {
		placeInto(edge.To.Node)
	}
}

func (s *scope) placeEdge(edge Edge) {
	from, to := s.endNode(edge.From), s.endNode(edge.To)
	link := Link{pos: s.at(edge.To), connected: true}
	if edge.Keys != nil {
		link.unsure = !s.apply(settable("edge", &link.EdgeKeys), s.prefix+edge.To.Node, edge.Keys)
	}
	outs, ins := s.endPorts(edge.From, from, "output"), s.endPorts(edge.To, to, "input")
	fits := s.fits(edge, from, to, outs, ins)
	if len(fits) > 1 {
		fits = s.choose(edge, from, to, fits)
	}
	if len(fits) == 1 {
		link.Output, ins = from.sources[fits[0].out], []int{fits[0].in}
		if from.exitKeys != nil {
			link.EdgeKeys = link.over(from.exitKeys[fits[0].out])
		}
	}
	// A wrong edge still takes up its input, if that is known, so that no other mistake follows from it.
	if len(ins) == 1 {
		if to.feeds[ins[0]] = append(to.feeds[ins[0]], feed{link, edge.From.Node}); len(to.feeds[ins[0]]) == 1 {
			to.link(ins[0], Link{Output: link.Output})
		}
	} else if to != nil {
		to.doubtful = true
	}
}

// over fills in the keys that an edge lacks from a composite's own edge, which it continues.
func (k EdgeKeys) over(inner EdgeKeys) EdgeKeys {
	return EdgeKeys{cmp.Or(k.Limit, inner.Limit), cmp.Or(k.Overflow, inner.Overflow)}
}

// link leads an edge to the steps behind an input.
func (p *placed) link(in int, link Link) {
	for _, target := range p.targets[in] {
		old := &target.step.Links[target.port]
		*old = Link{Output: link.Output, EdgeKeys: link.over(old.EdgeKeys), pos: link.pos, connected: true, unsure: link.unsure || old.unsure}
	}
}

var anyType = reflect.TypeFor[any]()

func (s *scope) at(end End) Pos {
	if end.pos.Line == 0 {
		return s.pos
	}
	return end.pos
}

func (s *scope) endNode(end End) *placed {
	node, known := s.nodes[end.Node]
	switch {
	case known:
	case end.Node == "input" || end.Node == "output":
		s.mistakes.add(s.at(end), "unknown node %q; a graph's own ports are declared first, as in %ss: [%s]", end.Node, end.Node, cmp.Or(end.Port, "NAME"))
	default:
		s.mistakes.add(s.at(end), "unknown node %q%s", end.Node, suggest.Hint(end.Node, slices.Collect(maps.Keys(s.nodes))))
		for name, meant := range s.nodes {
			if meant != nil && misspells(end.Node, name) {
				meant.doubtful = true
			}
		}
	}
	return node
}

// endPorts returns the inputs or outputs that an end may mean, and says why if there are none.
func (s *scope) endPorts(end End, node *placed, side string) []int {
	if node == nil {
		return nil
	}
	ports, opposite := node.inputs, node.outputs
	if side == "output" {
		ports, opposite = opposite, ports
	}
	meant, err := choices(end, ports, opposite, side)
	if end.inChain && end.Port != "" && err != nil && len(ports) > 0 { // it is wrong for both its edges
		err = fmt.Errorf("node %s has no port %q%s", end.Node, end.Port, suggest.Hint(end.Port, portNames(slices.Concat(ports, opposite))))
	}
	if err != nil {
		s.mistakes.add(s.at(end), "%v", err)
	}
	return meant
}

func portNames(ports []flowunit.Port) (names []string) {
	for _, port := range ports {
		names = append(names, port.Name)
	}
	return names
}

// A fit is a pair of ports that an edge could join.
type fit struct{ out, in int }

// outputType is nil while it is not known.
func (c *checker) outputType(p *placed, out int) reflect.Type {
	if port := p.outputs[out]; port.Type != nil && port.Like == "" {
		return port.Type
	}
	if origin := c.origin(p.sources[out]); origin.From != nil && origin.From.Role != Host {
		return origin.Type()
	}
	return nil
}

// fits returns the pairs of some outputs and inputs that the types allow, and says why if there are none.
func (s *scope) fits(edge Edge, from, to *placed, outs, ins []int) (fits []fit) {
	for _, out := range outs {
		t := s.outputType(from, out)
		for _, in := range ins {
			if len(fits) > MaxPorts {
				return fits
			}
			if t == nil || to.inputs[in].Type == nil || to.inputs[in].Accepts(t) {
				fits = append(fits, fit{out, in})
			}
		}
	}
	if len(fits) == 0 && len(outs) > 0 && len(ins) > 0 {
		var gives, takes []string
		for _, out := range outs {
			gives = append(gives, fmt.Sprintf("%s (%s)", from.outputs[out].Name, s.outputType(from, out)))
		}
		for _, in := range ins {
			takes = append(takes, fmt.Sprintf("%s (%s)", to.inputs[in].Name, to.inputs[in].Type))
		}
		s.mistakes.add(s.at(edge.To), "the ports have different types: %s gives %s, but %s takes %s",
			edge.From.Node, inWords(gives, "or"), edge.To.Node, inWords(takes, "or"))
	}
	return fits
}

// choose takes, of several pairs, the one whose ports have the same name.
func (s *scope) choose(edge Edge, from, to *placed, fits []fit) []fit {
	namesakes := slices.DeleteFunc(slices.Clone(fits), func(f fit) bool { return from.outputs[f.out].Name != to.inputs[f.in].Name })
	if len(namesakes) == 1 && !slices.ContainsFunc(fits, func(f fit) bool { return f.out != namesakes[0].out }) {
		return namesakes
	}
	var ways []string
	for _, f := range fits[:min(6, len(fits))] {
		ways = append(ways, fmt.Sprintf("%s.%s -> %s.%s", edge.From.Node, from.outputs[f.out].Name, edge.To.Node, to.inputs[f.in].Name))
	}
	s.mistakes.add(s.at(edge.To), "there is a choice of ports; write %s", strings.Join(ways, " or "))
	return nil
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
	// In a chain, the port may be the other side's, also numbered ones by the name that they share.
	if end.Port == "" || end.inChain && slices.ContainsFunc(opposite, func(p flowunit.Port) bool { return named(p) || p.Name == end.Port+"0" }) {
		all := make([]int, len(ports))
		for i := range all {
			all[i] = i
		}
		return all, nil
	}
	return nil, fmt.Errorf("node %s has no %s %q%s", end.Node, side, end.Port, suggest.Hint(end.Port, portNames(ports)))
}
