package graphs

import (
	"reflect"
	"slices"

	"github.com/frameloom/frameloom/flowunit"
)

// like returns the output that feeds the input whose type this one takes.
func (o Output) like() (from Output, ok bool) {
	name := o.From.Outputs[o.Port].Like
	if name == "" {
		return Output{}, false
	}
	if i := slices.IndexFunc(o.From.Inputs, func(p flowunit.Port) bool { return p.Name == name }); i >= 0 {
		from = o.From.Links[i].Output
	}
	return from, true
}

// origin follows outputs that take an input's type back to one with a type of its own. It is zero if there is none yet.
func (o Output) origin() Output {
	for range 2 * MaxNodes { // there may be a cycle
		if o.From == nil || o.From.Point == nil {
			break
		}
		from, ok := o.like()
		if !ok {
			return o
		}
		o = from
	}
	return Output{}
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
			if from, ok := out.like(); ok {
				origins[out] = origins[from]
			}
		}
	}
	unknown := map[Output]bool{{}: true}
	for _, step := range sorted {
		for i, link := range step.Links {
			if port := step.Inputs[i]; !unknown[link.Output] && !port.Accepts(link.Type()) {
				c.mistakes.add(link.pos, "the ports have different types: %s gives %s (%s), but %s takes %s (%s)",
					link.From.Name, link.From.Outputs[link.Port].Name, link.Type(), step.Name, port.Name, port.Type)
			}
		}
		for i := range step.Outputs {
			out := Output{step, i}
			if from, ok := out.like(); ok && unknown[from] {
				unknown[out] = true
			} else if ok && (step.Role != Merge || step.takesOnly(from.Type())) {
				step.Outputs[i].Type = from.Type()
			}
		}
	}
}

func (s *Step) takesOnly(t reflect.Type) bool {
	return !slices.ContainsFunc(s.Links, func(link Link) bool { return link.From != nil && link.Type() != t })
}
