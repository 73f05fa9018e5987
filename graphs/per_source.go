package graphs

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/suggest"
)

// origins is what a plan was made of, so that it can be made again with one camera's values.
type origins struct {
	graph *Graph
	set   Set
	files map[string]*Graph
}

// PerSourceParams returns the parameters that each camera may have its own value of, with the defaults that now hold.
func (p *Plan) PerSourceParams() (params []Param) {
	for _, param := range p.origins.graph.Params {
		if value, ok := p.origins.set[param.Name]; ok {
			param.Default = &value
		}
		if param.PerSource {
			params = append(params, param)
		}
	}
	return params
}

// PerSource turns one camera's values of parameters into its stream's Options. The values
// need not be trusted: they can change only per-stream options, and cannot move a path out of its folder.
func (p *Plan) PerSource(values map[string]string) (map[string]map[string]string, error) {
	if len(values) == 0 {
		return nil, nil
	}
	own, err := p.remake(values)
	if err != nil {
		return nil, flowunit.Invalid(err)
	}
	names := strings.Join(slices.Sorted(maps.Keys(values)), " or ")
	steps := slices.DeleteFunc(slices.Clone(p.Steps), func(s *Step) bool { return s.Role == Observer })
	if !slices.EqualFunc(steps, own.Steps, sameShape) {
		return nil, flowunit.Invalid(fmt.Errorf("%s would change the graph itself, which is the same for all cameras", names))
	}
	options := map[string]map[string]string{}
	for i, step := range own.Steps {
		for _, option := range slices.Concat(step.Options, step.Undeclared) {
			switch text := step.Given(option.Name); {
			case text == steps[i].Given(option.Name):
			case !option.PerStream:
				return nil, flowunit.Invalid(fmt.Errorf("%s would change the option %s of node %s, which is the same for all cameras", names, option.Name, step.Node))
			case option.Locates() && !p.namesOnly(values, own, i, option.Name):
				return nil, flowunit.Invalid(fmt.Errorf("%s goes into a path, so it must be a plain name, without / or a leading dot", names))
			case options[step.Node] == nil:
				options[step.Node] = map[string]string{option.Name: text}
			default:
				options[step.Node][option.Name] = text
			}
		}
	}
	return options, nil
}

// namesOnly reports whether those of the values that bear on a step's option are plain names. with is the plan that all of them make.
func (p *Plan) namesOnly(values map[string]string, with *Plan, step int, option string) bool {
	plain := maps.Clone(values)
	maps.DeleteFunc(plain, func(_, text string) bool { return !plainName(text) })
	without, err := p.remake(plain)
	return err == nil && slices.EqualFunc(with.Steps, without.Steps, sameShape) && with.Steps[step].Given(option) == without.Steps[step].Given(option)
}

// plainName reports whether a text stays in its folder, wherever in a path it stands.
func plainName(text string) bool {
	return text != "" && text != "-" && !strings.HasPrefix(text, ".") && !strings.ContainsAny(text, "/\\:\x00")
}

func (p *Plan) remake(values map[string]string) (*Plan, error) {
	g := p.origins.graph
	if slices.ContainsFunc(g.Nodes, func(n *Node) bool { return n.value != nil }) {
		return nil, errors.New("a graph with a node from AddValue has no parameters for each camera; set the stream's Options instead")
	}
	var known []string
	for _, param := range p.PerSourceParams() {
		known = append(known, param.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("%q is not a parameter that a camera can set%s", name, suggest.Hint(name, known))
		}
	}
	c := newChecker(false)
	c.files, c.camera = p.origins.files, values
	own, err := c.check(g, p.origins.set)
	if mistakes, ok := errors.AsType[Mistakes](err); ok { // whoever sent the values did not write the file
		err = errors.New(mistakes[0].Message)
	}
	return own, err
}

func sameShape(a, b *Step) bool {
	return a.Name == b.Name && a.Spec.Name == b.Spec.Name && a.EntryKeys == b.EntryKeys && slices.Equal(a.Device, b.Device) && slices.EqualFunc(a.Links, b.Links, func(x, y Link) bool {
		return x.From.Name == y.From.Name && x.Port == y.Port && x.EdgeKeys == y.EdgeKeys
	})
}
