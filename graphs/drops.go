package graphs

// Drops says which streams an edge drops the oldest buffers of.
type Drops int

// The streams that an edge may drop for.
const (
	DropsNone Drops = iota
	DropsLive
	DropsAll
)

// groupDrops settles which edges drop, and which of them do so together: those of one output that meet again at a join.
func (p *Plan) groupDrops() {
	ways := make(map[*Step]*way, len(p.Steps))
	dropping := map[Output][]input{}
	for _, step := range p.Steps {
		ways[step] = &way{}
		for i := range step.Links {
			link := &step.Links[i]
			if link.From == nil { // in a sketch
				continue
			}
			if (input{step, i}).passes() {
				ways[link.From].next = append(ways[link.From].next, ways[step])
			}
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
	todo := make([]*way, 0, len(p.Steps))
	for _, edges := range dropping {
		for i, group := range meetings(edges, ways, todo) {
			edges[i].step.Links[edges[i].port].Group = group
		}
	}
}

// passes reports whether an input's items keep their place in the step's streams. A condition's further slots are
// not matched, so what feeds them need not drop with slot 0, which a slow arm would then starve.
func (in input) passes() bool { return in.port == 0 || in.step.When == nil }

// A way is a step as the search for meetings sees it.
type way struct {
	next []*way
	// search is the first edge of the search that last came here, and edge the one that it came by.
	search input
	edge   int
}

// meetings gives each edge the number of one that stands for all whose ways meet. todo is scratch space.
func meetings(edges []input, ways map[*Step]*way, todo []*way) []int {
	groups := make([]int, len(edges))
	find := func(i int) int {
		for groups[i] != i {
			groups[i] = groups[groups[i]]
			i = groups[i]
		}
		return i
	}
	for i, edge := range edges {
		if groups[i] = i; len(edges) > 1 && edge.passes() {
			todo = append(todo, ways[edge.step])
		}
		for len(todo) > 0 {
			w := todo[len(todo)-1]
			if todo = todo[:len(todo)-1]; w.search == edges[0] {
				groups[find(w.edge)] = find(i)
			} else {
				w.search, w.edge, todo = edges[0], i, append(todo, w.next...)
			}
		}
	}
	for i := range groups {
		groups[i] = find(i)
	}
	return groups
}
