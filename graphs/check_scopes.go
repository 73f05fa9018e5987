package graphs

import (
	"fmt"
	"slices"

	"github.com/frameloom/frameloom/flowunit"
)

// A label is the top of the stack of scopes that an edge lies in. Items of two
// edges can match only if the edges have the same label.
type label struct {
	outer *label
	// by is the source, expand, condition or free stream unit that made the scope.
	by     *Step
	branch string // of a condition
	// closable marks an expand's scope, also after a free stream unit.
	closable bool

	source *Step
	nest   *nest
}

// A nest is the expands that are open, from the innermost. That of a source has none.
type nest struct {
	outer  *nest
	expand *Step
	depth  int
}

func (n *nest) within(other *nest) bool {
	for n.depth > other.depth {
		n = n.outer
	}
	return n == other
}

func (l *label) String() string {
	switch {
	case l.branch != "":
		return fmt.Sprintf("the branch %s.%s", l.by.Name, l.branch)
	case l.by.Kind == flowunit.Expand:
		return "the sub-streams of " + l.by.Name
	}
	return "items numbered by " + l.by.Name
}

func (l *label) push(by *Step) *label {
	return &label{outer: l, by: by, source: l.source, nest: l.nest}
}

func (o Output) label() *label {
	if o.From == nil || o.From.labels == nil {
		return nil
	}
	return o.From.labels[o.Port]
}

// label refuses a step whose inputs could not match, and labels its outputs. After a mistake they have none.
func (c *checker) label(step *Step) {
	var in *label
	switch {
	case step.Kind == flowunit.Source:
		in = &label{by: step, source: step, nest: &nest{}}
	case step.doubtful || len(step.Links) == 0 || slices.ContainsFunc(step.Links, func(link Link) bool { return link.label() == nil }):
		return
	case step.Role == Merge:
		in = c.merged(step)
	case step.When != nil:
		in = step.Links[0].label()
		for i := range step.Links {
			step.Links[i].Loose = !step.Links[i].label().nest.within(in.nest)
		}
	default:
		var err error
		if in, err = joined(step); err != nil {
			c.mistakes.add(step.pos, "%v", err)
		}
	}
	if in != nil {
		step.Source, step.Depth = in.source, in.nest.depth
		c.labelOutputs(step, in)
	}
}

func (c *checker) labelOutputs(step *Step, in *label) {
	out := in
	switch step.Kind {
	case flowunit.FreeStream:
		out = &label{outer: in.outer, by: step, closable: in.closable, source: in.source, nest: in.nest}
	case flowunit.Expand:
		out = in.push(step)
		out.closable, out.nest = true, &nest{in.nest, step, in.nest.depth + 1}
	case flowunit.Collapse:
		if out = in.outer; in.nest.depth == 0 {
			c.mistakes.add(step.pos, "node %s is a collapse, but there is no expand before it whose sub-streams are still open", step.Name)
			return
		} else if !in.closable {
			c.mistakes.add(step.pos, "node %s is a collapse of %s; branches must merge before the sub-streams of %s can be collapsed", step.Name, in, in.nest.expand.Name)
			return
		}
	}
	step.labels = make([]*label, len(step.Outputs))
	branches := map[string]*label{}
	for i, port := range step.Outputs {
		if step.labels[i] = out; step.Kind == flowunit.Condition {
			if branches[port.Branch] == nil {
				branches[port.Branch] = in.push(step)
				branches[port.Branch].branch = port.Name
			}
			step.labels[i] = branches[port.Branch]
		}
	}
}

// joined returns the label that all of a step's inputs have.
func joined(step *Step) (*label, error) {
	a := step.Links[0].label()
	for i, link := range step.Links[1:] {
		if b := link.label(); a.source != b.source {
			return nil, fmt.Errorf("node %s joins the independent sources %s and %s, whose items cannot match; count them instead, as in when: \"require(%s, 1) and all(%s)\"", step.Name, a.source.Name, b.source.Name, step.Inputs[0].Name, step.Inputs[i+1].Name)
		} else if a != b {
			return nil, fmt.Errorf("node %s joins %s with %s, which cannot match: %s", step.Name, a, b, brokenRule(a, b))
		}
	}
	return a, nil
}

func brokenRule(a, b *label) string {
	switch {
	case a.nest.depth != b.nest.depth:
		return "a sub-stream must be collapsed before it is joined with items from outside it"
	case a.nest != b.nest:
		return "each expand makes sub-streams of its own, so collapse them first"
	case a.branch != "" && a.by == b.by:
		return "branches of one condition may merge into one port, but not go to different ports of one node"
	case a.outer != b.outer || a.by.Kind != flowunit.FreeStream && b.by.Kind != flowunit.FreeStream:
		return "a join in a branch takes only edges of that branch, so merge the branches first, or send both values through the condition, as with the input frames of a switch"
	}
	return "a free stream unit may not be on one arm of a join"
}

// merged returns the label from before the condition whose branches a merge takes.
func (c *checker) merged(step *Step) *label {
	first := step.Links[0].label()
	seen := map[*label]bool{}
	for _, link := range step.Links {
		l, why := link.label(), ""
		switch {
		case l.by.Kind == flowunit.FreeStream && l.outer != nil && !l.closable:
			why = fmt.Sprintf("the free stream unit %s may not be in a branch that merges", l.by.Name)
		case l.by.Kind == flowunit.Expand:
			why = fmt.Sprintf("%s are no branch", l)
		case l.branch == "":
			why = link.From.Name + " is in no branch"
		case l.by != first.by:
			why = fmt.Sprintf("these are branches of %s and of %s; merge those of each condition by themselves, the inner one first", first.by.Name, l.by.Name)
		case seen[l]:
			why = fmt.Sprintf("%s comes twice", l)
		}
		if seen[l] = true; why != "" {
			c.mistakes.add(step.pos, "the input %s has %d edges, from %s; an input has one edge, except where different branches of one condition merge, and %s",
				step.Name, len(step.feeders), inWords(step.feeders, "and"), why)
			return nil
		}
	}
	return first.outer
}
