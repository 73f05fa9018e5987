package graphs

import (
	"cmp"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/suggest"
)

// Set gives parameters their values. Relative paths in them start at the current folder.
type Set map[string]Value

// maxText bounds a value with its references filled in.
const maxText = 64 << 10

// perText is what a text counts against [maxExpanded] besides its bytes, so that empty ones count too.
const perText = 8

// reference matches ${name}, its escaped form $${, and a ${ that is never closed.
var reference = regexp.MustCompile(`\$\$\{|\$\{[^}]*\}?`)

// filled is a value with its references replaced.
type filled struct {
	texts []flowunit.Text
	list  bool
}

// params fills in the values of one graph.
type params struct {
	*checker
	dir    string
	values map[string]*filled // nil for one that has no value
}

// bind gives a graph's parameters the given values or their defaults, and tells missing of those that have neither.
func (c *checker) bind(g *Graph, given map[string]*filled, missing func(Param)) *params {
	p := &params{checker: c, dir: g.Dir, values: map[string]*filled{}}
	if !c.count(&c.parameters, len(g.Params), MaxEdges) {
		return p
	}
	for _, param := range g.Params {
		value, ok := given[param.Name]
		if !ok && param.Default != nil {
			value = p.fill(*param.Default)
		} else if !ok {
			missing(param)
		}
		p.values[param.Name] = value
	}
	return p
}

func (c *checker) bindSet(g *Graph, set Set) *params {
	given := map[string]*filled{}
	for name, value := range set {
		given[name] = literal(value, "")
	}
	for name, text := range c.camera {
		given[name] = literal(ValueOf(text), g.Dir)
	}
	p := c.bind(g, given, func(param Param) {
		if !c.lint {
			c.mistakes.add(cmp.Or(param.pos, g.pos), "the parameter %q has no default; give it a value, as in --set %s=...", param.Name, param.Name)
		}
	})
	for _, name := range slices.Sorted(maps.Keys(set)) {
		p.lookup(name, g.pos)
	}
	return p
}

func literal(value Value, dir string) *filled {
	f := &filled{list: value.List}
	for _, text := range value.Texts {
		f.texts = append(f.texts, flowunit.Text{Value: text, Dir: dir})
	}
	return f
}

// fill returns nil for a value that is not known. Where that is a mistake, it has been noted.
func (p *params) fill(value Value) *filled {
	if !value.template {
		return literal(value, p.dir)
	}
	if p.budget < 0 {
		return nil
	}
	f := &filled{list: value.List}
	for _, text := range value.Texts {
		part := p.fillText(text, value.pos)
		if part == nil {
			return nil
		}
		for _, text := range part.texts {
			p.budget -= perText + len(text.Value)
		}
		if p.budget < 0 {
			p.mistakes.add(value.pos, "the parameters expand past the limit of %d bytes", maxExpanded)
			return nil
		}
		f.texts, f.list = append(f.texts, part.texts...), f.list || part.list
	}
	return f
}

func (p *params) fillText(text string, pos Pos) *filled {
	if name, ok := strings.CutPrefix(text, "$"); ok {
		if _, known := p.values[name]; known {
			p.mistakes.add(pos, `write "${%s}" for the value of that parameter`, name)
			return nil
		}
	}
	var out strings.Builder
	dir, done := p.dir, 0
	for _, span := range reference.FindAllStringIndex(text, -1) {
		out.WriteString(text[done:span[0]])
		done = span[1]
		match := text[span[0]:span[1]]
		if match == "$${" {
			out.WriteString("${")
			continue
		}
		name, closed := strings.CutSuffix(match[2:], "}")
		if !closed {
			p.mistakes.add(pos, "${ is not closed; write $${ for the text itself")
			return nil
		}
		value := p.lookup(name, pos)
		switch {
		case value == nil || match == text:
			return value
		case len(value.texts) != 1:
			p.mistakes.add(pos, "${%s} is a list, so it must stand alone", name)
			return nil
		case out.Len()+len(value.texts[0].Value) > maxText:
			p.mistakes.add(pos, "the value is longer than the limit of %d bytes", maxText)
			return nil
		case span[0] == 0:
			dir = value.texts[0].Dir // whoever wrote a path's start decides where it starts
		}
		out.WriteString(value.texts[0].Value)
	}
	out.WriteString(text[done:])
	return &filled{texts: []flowunit.Text{{Value: out.String(), Dir: dir}}}
}

func (p *params) lookup(name string, pos Pos) *filled {
	if variable, ok := strings.CutPrefix(name, "env."); ok {
		if text, ok := os.LookupEnv(variable); ok {
			return literal(ValueOf(text), "")
		}
		if !p.lint {
			p.mistakes.add(pos, "the environment variable %s is not set", variable)
		}
		return nil
	}
	value, ok := p.values[name]
	if !ok && !p.mistakes.full() {
		p.mistakes.add(pos, "unknown parameter %q%s", name, suggest.Hint(name, slices.Collect(maps.Keys(p.values))))
	}
	return value
}

// apply sets options, and reports whether every one has a good, known value.
func (p *params) apply(instance *flowunit.Instance, node string, settings []Setting) bool {
	complete := true
	for _, setting := range settings {
		value := p.fill(setting.Value)
		known := instance.TakesAnyOption() || slices.ContainsFunc(instance.Options, func(o flowunit.Option) bool { return o.Name == setting.Name })
		pos := setting.pos
		if p.mistakes.full() {
			return false
		} else if !known {
			pos, value = setting.namePos, &filled{}
		}
		if value == nil {
			complete = false
		} else if err := instance.Set(setting.Name, value.texts, value.list); err != nil {
			p.mistakes.add(pos, "node %s: %v", node, err)
			complete = false
		}
	}
	return complete
}
