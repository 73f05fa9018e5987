package graphs

import (
	"fmt"
	"slices"
	"strings"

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

	source  *Step
	expands []*Step // those that are open, from the outermost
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
	return &label{outer: l, by: by, source: l.source, expands: l.expands}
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
		in = &label{by: step, source: step}
	case step.doubtful || len(step.Links) == 0 || slices.ContainsFunc(step.Links, func(link Link) bool { return link.label() == nil }):
		return
	case step.Role == Merge:
		in = c.merged(step)
	case step.When != nil:
		in = step.Links[0].label()
		for i := range step.Links {
			other := step.Links[i].label()
			step.Links[i].Loose = other.source != in.source || len(other.expands) < len(in.expands) || !slices.Equal(other.expands[:len(in.expands)], in.expands)
		}
	default:
		var err error
		if in, err = joined(step); err != nil {
			c.mistakes.add(step.pos, "%v", err)
		}
	}
	if in != nil {
		step.Source, step.Depth = in.source, len(in.expands)
		c.labelOutputs(step, in)
	}
}

func (c *checker) labelOutputs(step *Step, in *label) {
	out := in
	switch step.Kind {
	case flowunit.FreeStream:
		out = &label{outer: in.outer, by: step, closable: in.closable, source: in.source, expands: in.expands}
	case flowunit.Expand:
		out = in.push(step)
		out.closable, out.expands = true, append(slices.Clip(in.expands), step)
	case flowunit.Collapse:
		if out = in.outer; len(in.expands) == 0 {
			c.mistakes.add(step.pos, "node %s is a collapse, but there is no expand before it whose sub-streams are still open", step.Name)
			return
		} else if !in.closable {
			c.mistakes.add(step.pos, "node %s is a collapse of %s; branches must merge before the sub-streams of %s can be collapsed", step.Name, in, in.expands[len(in.expands)-1].Name)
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
	for _, link := range step.Links[1:] {
		if b := link.label(); a.source != b.source {
			return nil, fmt.Errorf("node %s joins the independent sources %s and %s, whose items cannot match; count them with when instead", step.Name, a.source.Name, b.source.Name)
		} else if a != b {
			return nil, fmt.Errorf("node %s joins %s with %s, which cannot match: %s", step.Name, a, b, brokenRule(a, b))
		}
	}
	return a, nil
}

func brokenRule(a, b *label) string {
	switch {
	case len(a.expands) != len(b.expands):
		return "a sub-stream must be collapsed before it is joined with items from outside it"
	case !slices.Equal(a.expands, b.expands):
		return "each expand makes sub-streams of its own, so collapse them first"
	case a.branch != "" && a.by == b.by:
		return "branches of one condition may merge into one port, but not go to different ports of one node"
	case a.branch != "" || b.branch != "":
		return "a join in a branch takes only edges of that branch, so merge the branches first"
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
		case l.branch == "" && l.by.Kind == flowunit.FreeStream && l.outer != nil && !l.closable:
			why = fmt.Sprintf(", and the free stream unit %s may not be in a branch that merges", l.by.Name)
		case l.branch == "" || first.branch == "":
			why = "."
		case l.by != first.by:
			why = fmt.Sprintf(", and these are branches of %s and of %s; merge those of the inner one first", first.by.Name, l.by.Name)
		case seen[l]:
			why = fmt.Sprintf(", and %s comes twice", l)
		}
		if seen[l] = true; why != "" {
			last := len(step.feeders) - 1
			c.mistakes.add(step.pos, "the input %s has edges from both %s and %s; an input has one edge, except where different branches of one condition merge%s",
				step.Name, strings.Join(step.feeders[:last], ", "), step.feeders[last], strings.TrimSuffix(why, "."))
			return nil
		}
	}
	return first.outer
}
