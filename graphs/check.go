package graphs

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/suggest"
)

// Check returns the plan of a graph, or its [Mistakes].
func (g *Graph) Check(set Set) (*Plan, error) { return g.check(set, false) }

// Lint returns a graph's [Mistakes], or nil. Unlike Check, it does not mind
// parameters and environment variables that have no value yet.
func (g *Graph) Lint(set Set) error {
	_, err := g.check(set, true)
	return err
}

type checker struct {
	lint     bool
	mistakes Mistakes
	steps    []*Step
	budget   int // bytes that values may still expand to
	tooLarge bool
}

func (g *Graph) check(set Set, lint bool) (*Plan, error) {
	c := &checker{lint: lint, budget: maxExpanded}
	if len(g.Nodes) == 0 && len(g.mistakes) == 0 {
		c.mistakes.add(g.pos, "the graph has no nodes")
	}
	top := &scope{params: c.bind(g, set), nodes: map[string]*placed{}}
	top.place(g)
	if c.tooLarge || len(c.steps) > MaxNodes { // the other mistakes come of giving up
		return nil, Mistakes{{g.pos, fmt.Sprintf("the graph is past the limit of %d nodes, or of %d composites within each other", MaxNodes, MaxNesting)}}
	}
	plan := &Plan{Steps: c.sort(), File: g.pos.File, nodes: top.nodes}
	c.checkJoins(plan.Steps)
	if err := c.mistakes.err(); err != nil {
		return nil, err
	}
	plan.prioritise()
	return plan, nil
}

// scope is a graph, or the inside of a composite.
type scope struct {
	*params
	nodes map[string]*placed // nil for a node too wrong to connect

	// Inside a composite:
	prefix string
	keys   Keys
	pos    Pos
	depth  int
}

// placed is a node as its edges see it. A composite's ports lead to the steps inside it.
type placed struct {
	pos             Pos
	inputs, outputs []flowunit.Port
	targets         [][]input // of each input
	sources         []Output  // of each output
	fedBy           []string  // of each input
	doubtful        bool      // an edge into it was wrong, so a missing one is no news
}

type input struct {
	step *Step
	port int
}

func newPlaced(inputs, outputs []flowunit.Port, pos Pos) *placed {
	return &placed{
		pos: pos, inputs: inputs, outputs: outputs,
		targets: make([][]input, len(inputs)), sources: make([]Output, len(outputs)), fedBy: make([]string, len(inputs)),
	}
}

var validName = regexp.MustCompile(`^[\pL\pN_][\pL\pN\pM_-]*$`)

func (s *scope) place(g *Graph) {
	for _, mistake := range g.mistakes {
		s.mistakes.add(mistake.Pos, "%s", mistake.Message)
	}
	if s.tooLarge || len(s.steps)+len(g.Nodes) > MaxNodes || s.depth > MaxNesting {
		s.tooLarge = true
		return
	}
	for _, node := range g.Nodes {
		pos := cmp.Or(node.pos, s.pos)
		if _, taken := s.nodes[node.Name]; taken {
			s.mistakes.add(pos, "there is already a node %q", node.Name)
			continue
		}
		if !validName.MatchString(node.Name) {
			s.mistakes.add(pos, "the node name %q may hold only letters, digits, _ and -", node.Name)
		}
		s.nodes[node.Name] = s.placeNode(node, pos)
	}
	for _, edge := range g.Edges {
		s.placeEdge(edge)
	}
	for _, node := range g.Nodes {
		s.checkConnected(node.Name)
	}
}

func (s *scope) checkConnected(name string) {
	node := s.nodes[name]
	if node == nil || node.doubtful {
		return
	}
	for i, from := range node.fedBy {
		if from == "" {
			s.mistakes.add(node.pos, "nothing is connected to the input %s%s.%s", s.prefix, name, node.inputs[i].Name)
		}
	}
}

func (s *scope) placeNode(node *Node, pos Pos) *placed {
	name := s.prefix + node.Name
	instance := s.instantiate(node, name, pos)
	if instance == nil {
		return nil
	}
	keys := s.readKeys(node, name, instance.Definition, pos)
	result := newPlaced(instance.Inputs, instance.Outputs, pos)
	complete := s.configure(instance, node, name, pos)
	if instance.Kind != flowunit.Composite {
		step := &Step{Name: name, Instance: instance, Keys: keys, Links: make([]Link, len(instance.Inputs)), pos: pos}
		s.steps = append(s.steps, step)
		for i := range result.targets {
			result.targets[i] = []input{{step, i}}
		}
		for i := range result.sources {
			result.sources[i] = Output{step, i}
		}
		return result
	}
	if composer, ok := instance.Unit.(Composer); !ok {
		s.mistakes.add(pos, "node %s: the composite %s has no Compose method", name, instance.Name)
	} else if complete {
		s.openOut(composer.Compose(), name, keys, result)
	}
	return result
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
		s.mistakes.add(pos, "node %s names no unit, as in {unit: decode}", name)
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
	complete := s.apply(instance, name, node.Options)
	for _, option := range instance.Options {
		given := slices.ContainsFunc(node.Options, func(o Setting) bool { return o.Name == option.Name })
		if option.Required && !given && node.value == nil {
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

// settable reads the engine's own keys by the rules of a unit's options.
func settable(name string, keys any) *flowunit.Instance {
	instance, err := flowunit.Adopt(flowunit.Spec{Name: name, Kind: flowunit.Composite}, keys)
	if err != nil {
		panic(err)
	}
	return instance
}

func keyNames() []string { return []string{"device", "batch", "batch_wait", "concurrency"} }

func (s *scope) readKeys(node *Node, name string, def *flowunit.Definition, pos Pos) Keys {
	// A composite's keys go to the nodes inside it that can use them.
	var keys Keys
	composite := def.Kind == flowunit.Composite
	if composite || def.Batches() {
		keys.Batch, keys.BatchWait = s.keys.Batch, s.keys.BatchWait
	}
	if composite || def.Concurrent {
		keys.Concurrency = s.keys.Concurrency
	}
	if composite || slices.Contains(def.Devices, device.KindOf(s.keys.Device)) {
		keys.Device = s.keys.Device
	}
	s.apply(settable("node", &keys), name, node.Keys)
	at := func(key string) Pos {
		if i := slices.IndexFunc(node.Keys, func(k Setting) bool { return k.Name == key }); i >= 0 {
			return node.Keys[i].pos
		}
		return pos
	}
	if keys.Concurrency > 1 && !def.Concurrent && !composite {
		s.mistakes.add(at("concurrency"), "node %s: unit %s cannot be called concurrently, so concurrency must be 1", name, def.Name)
	}
	if keys.Device == "auto" {
		keys.Device = ""
	}
	if keys.Device != "" && !slices.Contains(def.Devices, device.KindOf(keys.Device)) {
		kinds := []string{"auto"}
		for _, kind := range def.Devices {
			kinds = append(kinds, string(kind))
		}
		s.mistakes.add(at("device"), "node %s: unit %s has no implementation for the device %q%s", name, def.Name, keys.Device, suggest.Hint(keys.Device, kinds))
	}
	return keys
}

// openOut places a composite's inner graph, and leads outer's ports to it.
func (s *scope) openOut(g *Graph, name string, keys Keys, outer *placed) {
	// Inside, the composite's inputs are outputs of a stand-in, and the reverse.
	entrance, exit := newPlaced(nil, outer.inputs, outer.pos), newPlaced(outer.outputs, nil, outer.pos)
	entranceStep, exitStep := &Step{}, &Step{Links: make([]Link, len(outer.outputs))}
	for i := range entrance.sources {
		entrance.sources[i] = Output{entranceStep, i}
	}
	for i := range exit.targets {
		exit.targets[i] = []input{{exitStep, i}}
	}
	inner := &scope{
		params: s.bind(g, nil), nodes: map[string]*placed{"input": entrance, "output": exit},
		prefix: name + "/", keys: keys, pos: outer.pos, depth: s.depth + 1,
	}
	first := len(s.steps)
	inner.place(g)
	inner.checkConnected("output")
	for _, step := range s.steps[first:] {
		for port, link := range step.Links {
			if link.From == entranceStep {
				outer.targets[link.Port] = append(outer.targets[link.Port], input{step, port})
				step.Links[port].Output = Output{}
			}
		}
	}
	for i, link := range exitStep.Links {
		if link.From == entranceStep {
			s.mistakes.add(outer.pos, "node %s: a composite's input cannot lead straight to its output", name)
			continue
		}
		outer.sources[i] = link.Output
	}
}
