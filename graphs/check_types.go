package graphs

import (
	"reflect"
	"slices"

	"github.com/frameloom/frameloom/flowunit"
)

// like returns the edge of the input whose type this output takes.
func (o Output) like() (link *Link, optional bool) {
	if o.From == nil {
		return nil, false
	}
	if name := o.From.Outputs[o.Port].Like; name != "" {
		if i := slices.IndexFunc(o.From.Inputs, func(p flowunit.Port) bool { return p.Name == name }); i >= 0 {
			return &o.From.Links[i], o.From.Inputs[i].Optional
		}
	}
	return nil, false
}

// origin follows outputs that take an input's type back to one with a type of its own. It is zero if there is none yet.
func (c *checker) origin(start Output) Output {
	passed := map[Output]bool{} // there may be a cycle
	for o := start; o.From != nil && o.From.Point != nil && !passed[o]; {
		passed[o] = true
		if further, ok := c.shortcuts[o]; ok {
			o = further
		}
		c.shortcuts[start] = o // so that a long chain is not walked again for each edge
		link, _ := o.like()
		if link == nil {
			return o
		}
		o = link.Output
	}
	return Output{}
}

// typeFrom returns the output whose type this one has, once all edges are placed.
func (o Output) typeFrom() (from Output, ok bool) {
	link, optional := o.like()
	if link == nil || optional && !link.connected {
		return Output{}, false
	}
	return link.Output, true
}

// checkTypes settles the types that follow from edges, and checks the edges that were placed without them.
func (c *checker) checkTypes(sorted []*Step) {
	origins := map[Output]Output{}
	for _, step := range sorted {
		for i, link := range step.Links {
			if origin := origins[link.Output]; origin.From != nil && origin.From.Role == Host {
				port := &origin.From.Outputs[origin.Port]
				port.Type = narrower(port.Type, step.Inputs[i].Type)
			}
		}
		for i := range step.Outputs {
			out := Output{step, i}
			origins[out] = out
			if from, ok := out.typeFrom(); ok {
				origins[out] = origins[from]
			}
		}
	}
	known := map[Output]bool{} // not after a mistake, nor round a cycle
	for _, step := range sorted {
		fit := true
		for i, link := range step.Links {
			if !known[link.Output] {
				continue
			}
			if source, optional := link.like(); optional && !source.connected {
				if port := link.From.Outputs[link.Port]; slices.ContainsFunc(link.From.Links, func(l Link) bool { return l.connected }) {
					c.mistakes.add(link.pos, "%s.%s passes on the input %s.%s, but nothing is connected to that", link.From.Node, port.Name, link.From.Node, port.Like)
				}
				fit = false
			} else if port := step.Inputs[i]; !port.Accepts(link.Type()) {
				c.mistakes.add(link.pos, "the ports have different types: %s gives %s (%s), but %s takes %s (%s)",
					link.From.Name, link.From.Outputs[link.Port].Name, link.Type(), step.Name, port.Name, port.Type)
				fit = false
			}
		}
		for i := range step.Outputs {
			out := Output{step, i}
			from, like := out.typeFrom()
			if known[out] = !like || fit && known[from]; like && known[out] && (step.Role != Merge || step.takesOnly(from.Type(), known)) {
				step.Outputs[i].Type = from.Type()
			}
		}
	}
}

func (s *Step) takesOnly(t reflect.Type, known map[Output]bool) bool {
	return !slices.ContainsFunc(s.Links, func(link Link) bool { return known[link.Output] && link.Type() != t })
}
