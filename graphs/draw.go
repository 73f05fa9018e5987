package graphs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/frameloom/frameloom/flowunit"
)

// DrawnMark is in the first lines of every drawing, so that a program can tell one that it may replace.
const DrawnMark = "Drawn by frameloom graph."

// longestLine is the most characters in a line of a drawing; the rest are cut.
const longestLine = 100

// Drawing is a picture of a graph: its nodes with their devices and priorities, and its edges with their limits and copies.
type Drawing struct {
	root   *cluster
	boxes  []*box // producers first
	arrows []*arrow
}

// cluster is the whole graph, a composite, or a node with several entry points.
type cluster struct {
	id       int
	title    string
	parent   *cluster
	clusters []*cluster
	boxes    []*box
}

type shape int

const (
	unitShape shape = iota
	conditionShape
	scopeShape // an expand or a collapse
	portShape
	junctionShape
)

type box struct {
	id    int
	shape shape
	lines []string // the first is its name
	in    *cluster
	step  string // set only by Plan.Draw
}

type arrow struct {
	from, to *box
	lines    []string
	drops    bool
	copying  copying
}

// Draw returns a graph's picture, or its [Mistakes]. It opens nothing, and needs
// only those parameters to have values that decide what the picture shows.
func (g *Graph) Draw(set Set) (*Drawing, error) {
	plan, err := g.sketch(set)
	if err != nil {
		return nil, err
	}
	composites, err := survey(g, set, plan)
	if err != nil {
		return nil, err
	}
	return draft(plan, composites, nil), nil
}

// Draw returns the picture of a plan, without its observers, for a page that keeps it current. Each node has the
// given lines below its name, and in the SVG its shape and lines have the step's name as their attribute data-step.
func (p *Plan) Draw(lines ...string) *Drawing { return draft(p, nil, lines) }

func draft(plan *Plan, composites map[string]string, live []string) *Drawing {
	d := &drafter{
		Drawing: &Drawing{root: &cluster{}}, composites: composites, live: live,
		clusters: map[string]*cluster{}, origins: map[Output]*box{}, held: whereabouts{},
	}
	for _, step := range plan.Steps {
		if step.Role != Observer {
			d.addStep(step)
		}
	}
	for i, name := range plan.outputNames {
		d.addArrow(plan.exit.Links[i], d.addBox(d.root, portShape, "output."+name), "", hostSite)
	}
	return d.Drawing
}

// Edges is the number of edges in the picture.
func (d *Drawing) Edges() int { return len(d.arrows) }

type drafter struct {
	*Drawing
	composites map[string]string // what each stands for
	live       []string          // the lines of every node, if set
	clusters   map[string]*cluster
	origins    map[Output]*box
	held       whereabouts
}

func (d *drafter) addStep(step *Step) {
	d.held.follow(step)
	if step.Role == Host {
		for i, port := range step.Outputs {
			d.origins[Output{step, i}] = d.addBox(d.root, portShape, "input."+port.Name)
		}
		return
	}
	b := d.stepBox(step)
	for i := range step.Outputs {
		d.origins[Output{step, i}] = b
	}
	for i, link := range step.Links {
		name := ""
		if step.Role != Merge && len(step.Instance.Inputs) > 1 {
			name = step.Inputs[i].Name
		}
		d.addArrow(link, b, name, inputSite(step, i))
	}
}

func (d *drafter) stepBox(step *Step) *box {
	node, _, _ := strings.Cut(step.Node, ".") // a merge is named after a port
	outer, name := splitPath(node)
	in := d.cluster(outer, d.composites[outer])
	if step.Role == Merge {
		return d.addBox(in, junctionShape)
	}
	kind := string(step.Kind)
	if len(step.Outputs) == 0 {
		kind += " sink"
	}
	what := step.Spec.Name + " · " + kind
	switch {
	case len(step.Entries) > 1:
		in, name, what = d.cluster(node, step.Spec.Name), cmp.Or(step.EntryName, name), "entry point · "+kind
	case step.EntryName != "":
		name += ":" + step.EntryName
	}
	lines := []string{name, what, fmt.Sprintf("%s · priority %d", nodeSite(step), step.Priority)}
	if step.When != nil {
		lines = append(lines, "when "+cmp.Or(step.WhenText, step.When.String()))
	}
	if step.Thread != NoThread {
		lines = append(lines, fmt.Sprint("thread ", step.Thread))
	}
	shapes := map[flowunit.Kind]shape{flowunit.Condition: conditionShape, flowunit.Expand: scopeShape, flowunit.Collapse: scopeShape}
	if d.live == nil {
		return d.addBox(in, shapes[step.Kind], lines...)
	}
	b := d.addBox(in, shapes[step.Kind], append(lines[:1], d.live...)...)
	b.step = step.Name
	return b
}

func splitPath(path string) (outer, name string) {
	i := strings.LastIndexByte(path, '/')
	return path[:max(0, i)], path[i+1:]
}

func (d *drafter) cluster(path, what string) *cluster {
	if path == "" {
		return d.root
	}
	if d.clusters[path] == nil {
		outer, title := splitPath(path)
		if what != "" {
			title += " · " + what
		}
		parent := d.cluster(outer, d.composites[outer])
		c := &cluster{id: len(d.clusters), title: legible(title), parent: parent}
		d.clusters[path], parent.clusters = c, append(parent.clusters, c)
	}
	return d.clusters[path]
}

func (d *drafter) addBox(in *cluster, s shape, lines ...string) *box {
	b := &box{id: len(d.boxes), shape: s, in: in}
	for _, line := range lines {
		b.lines = append(b.lines, legible(line))
	}
	d.boxes, in.boxes = append(d.boxes, b), append(in.boxes, b)
	return b
}

// addArrow draws a link to an input, which has a name only where there is a choice.
func (d *drafter) addArrow(link Link, to *box, input string, target site) {
	a := &arrow{from: d.origins[link.Output], to: to, drops: link.Drops != DropsNone || link.Overflow == "drop_oldest"}
	var ports, limit, drops, copies string
	if from := link.From; from.Role == Written && len(from.Instance.Outputs) > 1 {
		ports = from.Outputs[link.Port].Name
	}
	if input != "" {
		ports = strings.TrimSpace(ports + " → " + input)
	}
	if link.Limit > 0 {
		limit = fmt.Sprint("limit ", link.Limit)
	}
	if link.Drops == DropsLive {
		drops = "drops if live"
	} else if a.drops {
		drops = "drops oldest"
	}
	a.copying, copies = d.held.copying(link.Output, target)
	for _, line := range slices.DeleteFunc([]string{ports, limit, drops, copies}, func(line string) bool { return line == "" }) {
		a.lines = append(a.lines, legible(line))
	}
	d.arrows = append(d.arrows, a)
}

// legible makes any text one line of visible characters.
func legible(text string) string {
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > longestLine {
		runes = append(runes[:longestLine-1], '…')
	}
	for i, r := range runes {
		if !unicode.IsGraphic(r) {
			runes[i] = unicode.ReplacementChar
		}
	}
	return string(runes)
}
