package graphs

import (
	"cmp"
	"io/fs"
	"regexp"
	"slices"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/suggest"
)

// scope is a graph, or the inside of a composite.
type scope struct {
	*params
	nodes map[string]*placed // nil for a node too wrong to connect
	// ends has the ends of edges at each node, from which its numbered ports are counted.
	ends   map[side][]*End
	within []fs.FileInfo // the graph files that lead here

	// Inside a composite:
	prefix string
	keys   Keys
	pos    Pos
	depth  int
}

type side struct {
	node  string
	input bool
}

// placed is a node as its edges see it. A composite's ports lead to the steps inside it.
type placed struct {
	pos             Pos
	inputs, outputs []flowunit.Port
	targets         [][]input       // of each input
	feeds           [][]feed        // of each input
	sources         []Output        // of each output
	exitKeys        []EdgeKeys      // of the edge to each output inside a composite
	numbered        map[string]bool // its numbered inputs
	exit            bool            // it stands for the graph's own outputs
	doubtful        bool            // an edge into it was wrong, so a missing one is no news
}

type input struct {
	step *Step
	port int
}

func newPlaced(inputs, outputs []flowunit.Port, pos Pos) *placed {
	return &placed{
		pos: pos, inputs: inputs, outputs: outputs,
		targets: make([][]input, len(inputs)), feeds: make([][]feed, len(inputs)), sources: make([]Output, len(outputs)),
	}
}

var (
	validName = regexp.MustCompile(`^[\pL\pN_][\pL\pN\pM_-]*$`)
	word      = regexp.MustCompile(`[\pL\pN_][\pL\pN\pM_-]*`)
)

func (s *scope) place(g *Graph) {
	for _, mistake := range g.mistakes {
		s.mistakes.add(mistake.Pos, "%s", mistake.Message)
	}
	s.tooLarge = s.tooLarge || s.depth > MaxNesting
	if !s.count(&s.checker.nodes, len(g.Nodes), MaxNodes) || !s.count(&s.edges, len(g.Edges)+len(g.unread), MaxEdges) {
		return
	}
	edges := slices.Clone(g.Edges)
	s.ends = map[side][]*End{}
	for i := range edges {
		from, to := side{edges[i].From.Node, false}, side{edges[i].To.Node, true}
		s.ends[from], s.ends[to] = append(s.ends[from], &edges[i].From), append(s.ends[to], &edges[i].To)
	}
	var names []string
	if _, ok := s.nodes["output"]; ok {
		names = append(names, "output")
	}
	for _, node := range g.Nodes {
		pos := cmp.Or(node.pos, s.pos)
		if _, taken := s.nodes[node.Name]; s.tooLarge {
			return
		} else if taken && (node.Name == "input" || node.Name == "output") {
			s.mistakes.add(pos, "the name %s stands for the graph's own %ss; give this node another", node.Name, node.Name)
			continue
		} else if taken {
			s.mistakes.add(pos, "there is already a node %q", node.Name)
			continue
		}
		if !validName.MatchString(node.Name) {
			s.mistakes.add(pos, "the node name %q may hold only letters, digits, _ and -", node.Name)
		}
		result := s.placeNode(node, pos)
		if s.nodes[node.Name], names = result, append(names, node.Name); result == nil {
			s.omitted++
		} else {
			s.count(&s.ports, len(result.inputs)+len(result.outputs), MaxEdges)
		}
	}
	if s.tooLarge || len(g.Nodes) == 0 && len(g.mistakes) > 0 {
		return
	}
	for _, name := range g.unread {
		if node := s.nodes[name]; node != nil {
			node.doubtful = true
		}
	}
	s.placeEdges(edges)
	for _, name := range names {
		if node := s.nodes[name]; node != nil {
			node.doubtful = node.doubtful || g.unreadEdges
			s.finishInputs(s.prefix+name, node)
		}
	}
}

func (s *scope) placeNode(node *Node, pos Pos) *placed {
	name := s.prefix + node.Name
	if node.File != nil {
		return s.placeFile(node, name, pos)
	}
	instance := s.instantiate(node, name, pos)
	if instance == nil {
		s.readKeys(&Node{Keys: slices.DeleteFunc(slices.Clone(node.Keys), func(k Setting) bool { return k.Name == "when" })}, name, nil, pos)
		s.reportStrays(node, nil)
		return nil
	}
	keys, sure := s.readKeys(node, name, &instance.Definition, pos)
	s.checkDevice(node, keys, "unit "+instance.Name, instance.Devices, pos)
	complete := s.configure(instance, node, name, pos)
	if _, named := instance.Unit.(flowunit.PortNamer); named && !complete {
		return nil
	}
	numbered, err := s.shape(node.Name, instance)
	if err != nil {
		s.mistakes.add(pos, "node %s: %v", name, err)
		return nil
	}
	result := newPlaced(instance.Inputs, instance.Outputs, pos)
	if result.numbered = numbered; instance.Kind != flowunit.Composite {
		s.placePoints(instance, node, keys, sure, result)
	} else if composer, ok := instance.Unit.(Composer); !ok {
		s.mistakes.add(pos, "node %s: the composite %s has no Compose method", name, instance.Name)
	} else if complete {
		g := composer.Compose()
		s.openOut(g, s.bind(g, nil, func(Param) {}), name, keys, result)
	} else {
		s.omitted++
	}
	return result
}

// placePoints makes a step of each entry point, and leads the node's ports to them.
func (s *scope) placePoints(instance *flowunit.Instance, node *Node, keys Keys, sure bool, result *placed) {
	points := instance.Points()
	var names []string
	for _, point := range points {
		step := s.addStep(s.prefix+node.Name, point, result.pos)
		if step.Keys, step.unsure = keys, !sure; point.EntryName != "" {
			step.Name, names = step.Node+":"+point.EntryName, append(names, point.EntryName)
		}
		s.readEntryKeys(step, node, len(points) == 1)
		result.lead(step)
	}
	if len(points) > 1 && points[0].EntryName != "" && keys.WhenText != "" {
		s.mistakes.add(keyPos("when", result.pos, node), "node %s has several entry points, so when goes under entries, as in entries: {%s: {when: ...}}", s.prefix+node.Name, names[0])
	}
	for _, entry := range node.Entries {
		if !slices.Contains(names, entry.Name) {
			s.mistakes.add(cmp.Or(entry.pos, result.pos), "node %s has no entry point %q%s", s.prefix+node.Name, entry.Name, suggest.Hint(entry.Name, names))
		}
	}
}

func (c *checker) addStep(name string, point *flowunit.Point, pos Pos) *Step {
	step := newStep(name, point, pos)
	c.steps = append(c.steps, step)
	return step
}

// lead ties those of the node's ports that belong to a step's entry point to that step.
func (p *placed) lead(step *Step) {
	next := 0
	for i, port := range p.inputs {
		if port.Entry == step.EntryName {
			p.targets[i], next = []input{{step, next}}, next+1
		}
	}
	next = 0
	for i, port := range p.outputs {
		if port.Entry == step.EntryName {
			p.sources[i], next = Output{step, next}, next+1
		}
	}
}

func (s *scope) instantiate(node *Node, name string, pos Pos) *flowunit.Instance {
	if node.value != nil {
		instance, err := flowunit.Adopt(node.spec, node.value)
		if err != nil {
			s.mistakes.add(pos, "node %s: %v", name, err)
		}
		return instance
	}
	if node.Unit == "" {
		if !node.unread {
			s.mistakes.add(pos, "node %s names no unit, as in {unit: decode}", name)
		}
		return nil
	}
	def, err := flowunit.Lookup(node.Unit)
	if err != nil {
		s.mistakes.add(cmp.Or(node.unitPos, pos), "node %s: %v", name, err)
		return nil
	}
	return def.New()
}

// configure sets a unit's options, and reports whether they are all known and good.
func (s *scope) configure(instance *flowunit.Instance, node *Node, name string, pos Pos) bool {
	var known []string
	for _, option := range instance.Options {
		known = append(known, option.Name)
	}
	s.reportStrays(node, known)
	options := slices.DeleteFunc(slices.Clone(node.Options), func(o Setting) bool {
		misplaced := !instance.TakesAnyOption() && !slices.Contains(known, o.Name) && slices.Contains(optionKeys, o.Name)
		if misplaced {
			s.mistakes.add(cmp.Or(o.namePos, pos), "node %s: unit %s has no option %q; that is a key of the node, so put it beside unit, not under with", name, instance.Name, o.Name)
		}
		return misplaced
	})
	complete := s.apply(instance, name, options) && !node.unread && !slices.ContainsFunc(node.strays, func(key field) bool { return slices.Contains(known, key.name) })
	for _, option := range instance.Options {
		if option.Required && node.value == nil && !node.attempts(option.Name, known) {
			s.mistakes.add(pos, "node %s needs the option %q, under with", name, option.Name)
			complete = false
		}
	}
	if validator, ok := instance.Unit.(flowunit.Validator); ok && complete {
		if err := validator.Validate(); err != nil {
			s.mistakes.add(pos, "node %s: %v", name, err)
			complete = false
		}
	}
	return complete
}
