package graphs

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/frameloom/frameloom/flowunit"
)

// shape makes as many numbered ports as a node's edges need, and returns the inputs among them.
func (s *scope) shape(node string, instance *flowunit.Instance) (numbered map[string]bool, err error) {
	outputs, alone := instance.Outputs, len(instance.Inputs) == 1
	// An end that names no input is for a unit's only field of them.
	unnamed := func(end *End) bool {
		return alone && (end.Port == "" || end.inChain && slices.ContainsFunc(outputs, func(p flowunit.Port) bool { return strings.HasPrefix(end.Port, p.Name) }))
	}
	numbered = map[string]bool{}
	return numbered, instance.Shape(func(port flowunit.Port, input bool) int {
		count := s.countPorts(side{node, input}, port, unnamed)
		for i := 0; input && i < count; i++ {
			numbered[fmt.Sprint(port.Name, i)] = true
		}
		for _, other := range outputs { // a branch has a port of each field, whether or not that is used
			if !input && other.Many && instance.Kind == flowunit.Condition {
				count = max(count, s.countPorts(side{node, false}, other, nil))
			}
		}
		return count
	})
}

// countPorts says how many ports a field with many needs, and gives a number to each edge into it that has none.
func (s *scope) countPorts(at side, field flowunit.Port, unnamed func(*End) bool) int {
	used, count := map[int]bool{}, 0
	var unnumbered []*End
	for _, end := range s.ends[at] {
		digits, ours := strings.CutPrefix(end.Port, field.Name)
		if n, err := strconv.Atoi(digits); ours && err == nil && n >= 0 {
			used[n], count = true, max(count, min(n, MaxPorts)+1)
		} else if at.input && (end.Port == field.Name || unnamed(end)) {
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

// finishInputs reports the inputs that have no edge, and puts a merge before those that have several.
func (s *scope) finishInputs(name string, node *placed) {
	var holes []string
	for i, feeds := range node.feeds {
		port := node.inputs[i]
		switch {
		case len(feeds) > MaxPorts:
			s.tooLarge = true
		case len(feeds) > 1:
			node.link(i, s.merge(name+"."+port.Name, port, feeds))
		case len(feeds) == 1:
			node.link(i, feeds[0].Link)
		case node.doubtful:
			node.link(i, Link{})
			for _, target := range node.targets[i] {
				target.step.unsure = true
			}
		case node.numbered[port.Name] && len(node.numbered) > 1:
			holes = append(holes, name+"."+port.Name)
			node.link(i, Link{})
		case port.Optional:
			for _, target := range node.targets[i] {
				if target.step.Links[target.port].connected = false; target.step.Point != nil && !target.step.Inputs[target.port].Optional {
					s.mistakes.add(node.pos, "nothing is connected to the input %s.%s, which %s needs", name, port.Name, target.step.Name)
				}
			}
		case node.exit:
			s.mistakes.add(node.pos, "nothing is connected to the graph's output %s; add an edge such as: NODE -> output.%s", port.Name, port.Name)
		default:
			s.mistakes.add(node.pos, "nothing is connected to the input %s.%s", name, port.Name)
		}
	}
	if holes != nil {
		s.mistakes.add(node.pos, "nothing is connected to %s; numbered inputs run from 0 without a hole", inWords(holes, "or"))
	}
}

// merge adds the step that several edges into one input lead to, and returns the edge from that to the input.
func (s *scope) merge(name string, port flowunit.Port, feeds []feed) Link {
	step := s.addStep(name, flowunit.MergePoint(len(feeds), cmp.Or(port.Type, anyType)), feeds[1].pos)
	step.Role = Merge
	link := Link{Output: Output{step, 0}, pos: step.pos}
	link.Overflow = feeds[0].Overflow
	for i, feed := range feeds {
		step.Links[i], step.feeders = feed.Link, append(step.feeders, feed.node)
		link.Limit, link.unsure = max(link.Limit, feed.Limit), link.unsure || feed.unsure
		if feed.Overflow == "wait" { // one branch's items are not dropped for another's sake
			link.Overflow = "wait"
		} else if feed.Overflow != link.Overflow && link.Overflow != "wait" {
			link.Overflow = ""
		}
	}
	return link
}
