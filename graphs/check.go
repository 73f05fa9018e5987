package graphs

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
)

// Check returns the plan of a graph, or its [Mistakes].
func (g *Graph) Check(set Set) (*Plan, error) { return g.check(set, false) }

// Lint returns a graph's [Mistakes], or nil. Unlike Check, it does not mind
// parameters and environment variables that have no value yet.
func (g *Graph) Lint(set Set) error {
	_, err := g.check(set, true)
	return err
}

// sketch is Lint that also returns the plan, to be looked at and not run. A
// node whose shape depends on a missing value is left out, and so links may have no From.
func (g *Graph) sketch(set Set) (*Plan, error) { return g.check(set, true) }

type checker struct {
	lint      bool
	mistakes  Mistakes
	steps     []*Step
	files     map[string]*Graph // those that nodes stand for
	camera    map[string]string // one camera's values, which may bring in no further file
	budget    int               // bytes that values may still expand to
	shortcuts map[Output]Output // see origin
	omitted   int               // nodes that were too wrong, or too little known, to place

	nodes, edges, ports, parameters int
	tooLarge                        bool
}

// count adds to a total, and reports whether the graph is still within every limit.
func (c *checker) count(total *int, n, limit int) bool {
	*total += n
	c.tooLarge = c.tooLarge || *total > limit
	return !c.tooLarge
}

func newChecker(lint bool) *checker {
	return &checker{lint: lint, budget: maxExpanded, files: map[string]*Graph{}, shortcuts: map[Output]Output{}}
}

func (g *Graph) check(set Set, lint bool) (*Plan, error) { return newChecker(lint).check(g, set) }

func (c *checker) check(g *Graph, set Set) (*Plan, error) {
	if len(g.Nodes) == 0 && len(g.mistakes) == 0 {
		c.mistakes.add(g.pos, "the graph has no nodes")
	}
	top := &scope{params: c.bindSet(g, set), nodes: map[string]*placed{}, keys: Keys{EntryKeys: EntryKeys{Thread: NoThread}}}
	if file, err := os.Stat(g.pos.File); err == nil {
		top.within = []fs.FileInfo{file}
	}
	plan := &Plan{Files: []string{g.pos.File}, origins: origins{g, set, c.files}, nodes: top.nodes, outputNames: g.Outputs}
	top.placeHostPorts(g, plan)
	top.place(g)
	if c.tooLarge { // the other mistakes come of giving up
		return nil, Mistakes{{g.pos, fmt.Sprintf("the graph is past the limit of %d nodes, of %d edges, ports or parameters, of %d ports a node, or of %d composites within each other", MaxNodes, MaxEdges, MaxPorts, MaxNesting)}}
	}
	plan.Steps = c.sort()
	c.checkTypes(plan.Steps)
	for _, step := range plan.Steps {
		c.bindPorts(step)
		c.label(step)
	}
	if err := c.mistakes.err(); err != nil {
		return nil, err
	}
	plan.Files = append(plan.Files, slices.Sorted(maps.Keys(c.files))...)
	plan.prioritise()
	plan.groupDrops()
	return plan, nil
}

// sort orders the steps so that producers come first, and reports cycles.
func (c *checker) sort() []*Step {
	const visiting, visited = 1, 2
	state := make(map[*Step]int, len(c.steps))
	var sorted, path []*Step
	var visit func(*Step)
	visit = func(step *Step) {
		switch state[step] {
		case visiting:
			names := []string{step.Name}
			for _, on := range slices.Backward(path[slices.Index(path, step):]) {
				names = append(names, on.Name)
			}
			if len(names) > 2*mostListed {
				names = slices.Replace(names, mostListed, len(names)-2, "...")
			}
			c.mistakes.add(step.pos, "a graph has no cycles, but this has: %s", strings.Join(names, " -> "))
		case 0:
			state[step], path = visiting, append(path, step)
			for _, link := range step.Links {
				if link.From != nil && !c.mistakes.full() {
					visit(link.From)
				}
			}
			state[step], path = visited, path[:len(path)-1]
			sorted = append(sorted, step)
		}
	}
	for _, step := range c.steps {
		visit(step)
	}
	return sorted
}
