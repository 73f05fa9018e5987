package graphs

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/frameloom/frameloom/internal/suggest"
	"github.com/frameloom/frameloom/stream"
)

// bindPorts leaves out a step's optional inputs that have no edge, and ties its condition to the others.
func (c *checker) bindPorts(step *Step) {
	var names []string
	ports, next := make([]int, len(step.Inputs)), 0
	for i, port := range step.Inputs {
		if names, ports[i] = append(names, port.Name), stream.Absent; step.Links[i].connected || !port.Optional {
			ports[i], next = next, next+1
		}
	}
	step.Bind(func(i int) bool { return ports[i] != stream.Absent })
	i := -1
	step.Links = slices.DeleteFunc(step.Links, func(Link) bool { i++; return ports[i] == stream.Absent })
	switch {
	case len(names) > 0 && next == 0:
		c.mistakes.add(step.pos, "nothing is connected to any input of %s", step.Name)
	case step.When != nil && ports[0] == stream.Absent:
		c.mistakes.add(step.pos, "nothing is connected to the input %s.%s, whose streams its when counts for", step.Name, names[0])
	case step.When != nil:
		c.bindWhen(step, names, ports)
	}
}

func (c *checker) bindWhen(step *Step, names []string, ports []int) {
	when, err := step.When.Bind(func(slot string) (int, error) {
		if i := slices.Index(names, slot); i >= 0 {
			return ports[i], nil
		}
		if i, err := strconv.Atoi(slot); err == nil && i >= 0 && i < len(ports) {
			return ports[i], nil
		}
		return 0, fmt.Errorf("there is no input %q%s", slot, suggest.Hint(slot, names))
	})
	if err != nil {
		c.mistakes.add(step.whenPos, "node %s: when: %v", step.Name, err)
		return
	}
	if step.When = when; step.unsure {
		return
	}
	for i, link := range step.Links {
		name, limit := step.Inputs[i].Name, link.Room(cmp.Or(step.Batch, step.Tuning.Batch))
		switch n, takes := when.Needs(i); {
		case !takes:
			c.mistakes.add(step.whenPos, "node %s: when never takes from the input %s, which would fill up; add \"and all(%s)\"", step.Name, name, name)
		case n > limit && !link.unsure:
			c.mistakes.add(step.whenPos, "node %s: when requires %d items of %s, more than its edge's limit of %d; give that edge a limit of at least %d", step.Name, n, name, limit, n)
		}
	}
}
