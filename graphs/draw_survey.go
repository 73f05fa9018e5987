package graphs

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/frameloom/frameloom/flowunit"
)

// drawnKeys are the keys of nodes and edges that a drawing shows.
var drawnKeys = []string{"device", "thread", "when", "limit", "overflow"}

// surveyor compares a graph, and the files within it, with its sketch.
type surveyor struct {
	*checker
	sketched   map[string]bool
	composites map[string]string
}

// survey returns the unit or file of each node by its name, or what a missing value keeps out of the sketch.
func survey(g *Graph, set Set, plan *Plan) (map[string]string, error) {
	s := &surveyor{checker: &checker{lint: true, budget: maxExpanded, files: map[string]*Graph{}}, sketched: map[string]bool{}, composites: map[string]string{}}
	for _, step := range plan.Steps {
		for path := step.Node; path != ""; path, _ = splitPath(path) {
			s.sketched[path] = true
		}
	}
	s.walk(g, s.bindSet(g, set), "", nil)
	return s.composites, s.mistakes.err()
}

// walk blames given, if there are any: the outermost graph's missing values are those that its user can set.
func (s *surveyor) walk(g *Graph, p *params, prefix string, given []string) {
	blame := func(names []string) []string {
		if len(given) > 0 && len(names) > 0 {
			return given
		}
		return names
	}
	for _, node := range g.Nodes {
		name, keys := prefix+node.Name, slices.Clone(node.Keys)
		for _, entry := range node.Entries {
			keys = append(keys, entry.Keys...)
		}
		s.composites[name] = node.Unit
		s.refuse(node.pos, "node "+name, blame(p.unsetKeys(keys)))
		var unset []string
		for _, option := range node.Options {
			unset = append(unset, p.unset(option.Value)...)
		}
		switch {
		case node.File != nil && p.fill(*node.File) == nil:
			s.refuse(node.pos, "node "+name, blame(p.unset(*node.File)))
		case node.File != nil:
			s.walkFile(node, p, name, blame(unset))
		case !s.sketched[name]:
			s.refuse(node.pos, "node "+name, blame(unset))
		}
	}
	for _, edge := range g.Edges {
		s.refuse(edge.To.pos, "the edge to "+prefix+edge.To.Node, blame(p.unsetKeys(edge.Keys)))
	}
}

func (s *surveyor) walkFile(node *Node, p *params, name string, unset []string) {
	file := p.fill(*node.File).texts[0]
	s.composites[name] = filepath.Base(file.Value)
	g := (&scope{params: p}).load(filepath.Clean(flowunit.Path(file.Value).Locate(file.Dir)), name, node.pos)
	if g == nil {
		return
	}
	values := map[string]*filled{}
	for _, option := range node.Options {
		values[option.Name] = p.fill(option.Value)
	}
	s.walk(g, s.bind(g, values, func(Param) {}), name+"/", unset)
}

func (s *surveyor) refuse(pos Pos, what string, unset []string) {
	if len(unset) == 0 {
		return
	}
	unset = slices.Compact(slices.Sorted(slices.Values(unset)))
	how := "--set " + unset[0] + "=..."
	if variable, ok := strings.CutPrefix(unset[0], "env."); ok {
		how = variable + "=... in the environment"
	}
	s.mistakes.add(pos, "%s cannot be drawn without a value for ${%s}; give one, as in %s", what, strings.Join(unset, "}, ${"), how)
}

// unset returns the names that a value refers to and that have no value themselves.
func (p *params) unset(value Value) (names []string) {
	if !value.template {
		return nil
	}
	for _, text := range value.Texts {
		for _, match := range reference.FindAllString(text, -1) {
			if name := strings.TrimSuffix(match[2:], "}"); match != "$${" && p.lookup(name, value.pos) == nil {
				names = append(names, name)
			}
		}
	}
	return names
}

func (p *params) unsetKeys(keys []Setting) (names []string) {
	for _, key := range keys {
		if slices.Contains(drawnKeys, key.Name) {
			names = append(names, p.unset(key.Value)...)
		}
	}
	return names
}
