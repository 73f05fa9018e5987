package graphs

// Drops says which streams an edge drops the oldest buffers of.
type Drops int

// The streams that an edge may drop for.
const (
	DropsNone Drops = iota
	DropsLive
	DropsAll
)

// groupDrops settles which edges drop, and which of them do so together: those of one output that meet again.
func (p *Plan) groupDrops() {
	consumers := map[*Step][]*Step{}
	dropping := map[Output][]input{}
	for _, step := range p.Steps {
		for i := range step.Links {
			link := &step.Links[i]
			if link.From == nil { // in a sketch
				continue
			}
			consumers[link.From] = append(consumers[link.From], step)
			switch {
			case link.Overflow == "drop_oldest":
				link.Drops = DropsAll
			case link.Overflow == "" && (step.Inputs[i].DropsLive || link.From.Outputs[link.Port].DropsLive):
				link.Drops = DropsLive
			default:
				continue
			}
			dropping[link.Output] = append(dropping[link.Output], input{step, i})
		}
	}
	for _, edges := range dropping {
		for i, group := range meetings(edges, consumers) {
			edges[i].step.Links[edges[i].port].Group = group
		}
	}
}

// meetings gives each edge the number of one that stands for all whose ways meet.
func meetings(edges []input, consumers map[*Step][]*Step) []int {
	groups := make([]int, len(edges))
	find := func(i int) int {
		for groups[i] != i {
			groups[i] = groups[groups[i]]
			i = groups[i]
		}
		return i
	}
	reachedBy := map[*Step]int{}
	for i, edge := range edges {
		groups[i] = i
		for todo := []*Step{edge.step}; len(todo) > 0 && len(edges) > 1; {
			step := todo[len(todo)-1]
			todo = todo[:len(todo)-1]
			if other, seen := reachedBy[step]; seen {
				groups[find(other)] = find(i)
			} else {
				reachedBy[step], todo = i, append(todo, consumers[step]...)
			}
		}
	}
	for i := range groups {
		groups[i] = find(i)
	}
	return groups
}
