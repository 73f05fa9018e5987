package expression

import (
	"slices"
	"time"

	"github.com/expr-lang/expr/ast"

	"github.com/frameloom/frameloom/internal/suggest"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

// Scene is the state of a stream's zones and lines, by their places in the lists that [NewCondition] was given.
type Scene interface {
	Inside(zone int) int
	// Dwell is the longest that one of the objects now in a zone has been there.
	Dwell(zone int) time.Duration
	Crossings(line int) (in, out int)
}

// Condition is a [Test] of objects that may also ask inside("zone"), dwell("zone"), crossed_in("line") and crossed_out("line").
type Condition struct {
	program
	// Counted are the labels that it gives to count.
	Counted []string
}

// places has the names that each of those functions takes.
type places map[string][]string

// NewCondition compiles an expression about objects and a scene with these zones and lines.
func NewCondition(text string, zones, lines []string) (*Condition, error) {
	c, r := new(Condition), &review{
		known:  []string{"source", "frame", "pts", "width", "height", "objects", "inside", "dwell", "crossed_in", "crossed_out"},
		places: places{"inside": zones, "dwell": zones, "crossed_in": lines, "crossed_out": lines},
	}
	err := c.compile(text, r)
	c.Counted = r.counted
	return c, err
}

// Holds reports whether the expression is true of a frame's objects and the scene.
func (c *Condition) Holds(source string, stamp stream.Stamp, objects *media.Objects, scene Scene) (bool, error) {
	env, err := c.prepare(source, stamp, objects)
	if err != nil {
		return false, err
	}
	env.Inside = scene.Inside
	env.Dwell = func(zone int) float64 { return scene.Dwell(zone).Seconds() }
	env.CrossedIn = func(line int) int { in, _ := scene.Crossings(line); return in }
	env.CrossedOut = func(line int) int { _, out := scene.Crossings(line); return out }
	return c.run(env)
}

// place puts the number of a zone or line where a call has its name.
func (r *review) place(call *ast.CallNode) {
	function := call.Callee.String()
	known, ok := r.places[function]
	if !ok {
		return
	}
	r.uncalled = r.uncalled[:len(r.uncalled)-1]
	kind := "line"
	if function == "inside" || function == "dwell" {
		kind = "zone"
	}
	var name *ast.StringNode
	if len(call.Arguments) == 1 {
		name, _ = call.Arguments[0].(*ast.StringNode)
	}
	if name == nil {
		r.refuse("%s takes the name of one %s, in quotes", function, kind)
	} else if i := slices.Index(known, name.Value); i < 0 {
		r.refuse("there is no %s %q%s", kind, name.Value, suggest.Hint(name.Value, known))
	} else {
		call.Arguments[0] = &ast.IntegerNode{Value: i}
	}
}
