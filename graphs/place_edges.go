package graphs

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/suggest"
)

// feed is an edge into an input.
type feed struct {
	Link
	node string
}

// countPorts says how many ports a field with many needs, and gives a number to each edge into it that has none.
func (s *scope) countPorts(at side, field flowunit.Port, only bool) int {
	used, count := map[int]bool{}, 0
	var unnumbered []*End
	for _, end := range s.ends[at] {
		digits, ours := strings.CutPrefix(end.Port, field.Name)
		if n, err := strconv.Atoi(digits); ours && err == nil && n >= 0 {
			used[n], count = true, max(count, min(n, MaxPorts)+1)
		} else if at.input && (end.Port == field.Name || end.Port == "" && only) {
			unnumbered = append(unnumbered, end)
		}
	}
	next := 0
	for _, end := range unnumbered {
		for used[next] {
			next++
		}
		end.Port, used[next], count = fmt.Sprint(field.Name, next), true, max(count, next+1)
	}
	if count > MaxPorts {
		s.tooLarge, count = true, 0
	}
	if field.Optional {
		return count
	}
	return max(1, count)
}

// placeEdges leaves an edge for a later round if its ports depend on a type that is not known yet.
func (s *scope) placeEdges(edges []Edge) {
	const rounds = 16
	for round := 1; len(edges) > 0; round++ {
		before := len(edges)
		if edges = slices.DeleteFunc(edges, func(edge Edge) bool { return s.placeEdge(edge, round >= rounds) }); len(edges) == before {
			round = rounds
		}
	}
}

func (s *scope) placeEdge(edge Edge, now bool) (done bool) {
	from, to := s.endNode(edge.From), s.endNode(edge.To)
	link := Link{pos: s.at(edge.To)}
	if edge.Keys != nil {
		s.apply(settable("edge", &link.EdgeKeys), edge.To.Node, edge.Keys)
	}
	if to == nil {
		return true
	}
	fits := s.fits(edge, from, to)
	if len(fits) > 1 && !now && slices.ContainsFunc(fits, func(f fit) bool { return from.outputType(f.out) == nil }) {
		return false
	}
	if len(fits) > 1 {
		fits = s.choose(edge, from, to, fits)
	}
	if len(fits) != 1 {
		to.doubtful = true
		return true
	}
	link.Output = from.sources[fits[0].out]
	in := fits[0].in
	if to.feeds[in] = append(to.feeds[in], feed{link, edge.From.Node}); len(to.feeds[in]) == 1 {
		to.link(in, link)
	}
	return true
}

// link leads an edge to the steps behind an input. Where a composite's own edge has a key too, the outer one wins.
func (p *placed) link(in int, link Link) {
	for _, target := range p.targets[in] {
		old := &target.step.Links[target.port]
		old.Output, old.pos, old.connected = link.Output, link.pos, true
		old.Limit, old.Overflow = cmp.Or(link.Limit, old.Limit), cmp.Or(link.Overflow, old.Overflow)
	}
}

// finishInputs reports the inputs that have no edge, and puts a merge before those that have several.
func (s *scope) finishInputs(name string, node *placed) {
	for i, feeds := range node.feeds {
		port := node.inputs[i]
		switch {
		case len(feeds) == 0 && port.Optional:
			for _, target := range node.targets[i] {
				if target.step.Links[target.port].connected = false; target.step.Point != nil && !target.step.Inputs[target.port].Optional {
					s.mistakes.add(node.pos, "nothing is connected to the input %s.%s, which %s needs", name, port.Name, target.step.Name)
				}
			}
		case len(feeds) == 0 && !node.doubtful:
			s.mistakes.add(node.pos, "nothing is connected to the input %s.%s", name, port.Name)
		case len(feeds) > MaxPorts:
			s.tooLarge = true
		case len(feeds) > 1:
			merge := s.addStep(name+"."+port.Name, flowunit.MergePoint(len(feeds), cmp.Or(port.Type, anyType)), feeds[1].pos)
			merge.Role = Merge
			limit := 0
			for j, feed := range feeds {
				merge.Links[j], merge.feeders, limit = feed.Link, append(merge.feeders, feed.node), max(limit, feed.Limit)
				merge.Links[j].connected = true
			}
			node.link(i, Link{Output: Output{merge, 0}, EdgeKeys: EdgeKeys{Limit: limit}, pos: merge.pos})
		}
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
	if !known && !s.mistakes.full() {
		s.mistakes.add(s.at(end), "unknown node %q%s", end.Node, suggest.Hint(end.Node, slices.Collect(maps.Keys(s.nodes))))
	}
	return node
}

// A fit is a pair of ports that an edge could join.
type fit struct{ out, in int }

// outputType is nil while it is not known.
func (p *placed) outputType(out int) reflect.Type {
	if port := p.outputs[out]; port.Type != nil && port.Like == "" {
		return port.Type
	}
	if origin := p.sources[out].origin(); origin.From != nil && origin.From.Role != Host {
		return origin.Type()
	}
	return nil
}

// fits returns the pairs of ports that the names and the types allow, and says why if there are none.
func (s *scope) fits(edge Edge, from, to *placed) (fits []fit) {
	ins, err := choices(edge.To, to.inputs, to.outputs, "input")
	if err != nil {
		s.mistakes.add(s.at(edge.To), "%v", err)
	}
	if from == nil {
		return nil
	}
	outs, err := choices(edge.From, from.outputs, from.inputs, "output")
	if err != nil {
		s.mistakes.add(s.at(edge.From), "%v", err)
	}
	var gives, takes []string
	for _, out := range outs {
		t := from.outputType(out)
		gives = append(gives, fmt.Sprintf("%s (%s)", from.outputs[out].Name, t))
		for _, in := range ins {
			if len(fits) < MaxPorts && (t == nil || to.inputs[in].Type == nil || to.inputs[in].Accepts(t)) {
				fits = append(fits, fit{out, in})
			}
		}
	}
	if len(fits) == 0 && len(outs) > 0 && len(ins) > 0 {
		for _, in := range ins {
			takes = append(takes, fmt.Sprintf("%s (%s)", to.inputs[in].Name, to.inputs[in].Type))
		}
		s.mistakes.add(s.at(edge.To), "the ports have different types: %s gives %s, but %s takes %s",
			edge.From.Node, strings.Join(gives, " or "), edge.To.Node, strings.Join(takes, " or "))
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
	all, names := make([]int, len(ports)), make([]string, len(ports))
	for i, port := range ports {
		all[i], names[i] = i, port.Name
	}
	if end.Port == "" || end.inChain && slices.ContainsFunc(opposite, named) {
		return all, nil
	}
	return nil, fmt.Errorf("node %s has no %s %q%s", end.Node, side, end.Port, suggest.Hint(end.Port, names))
}
