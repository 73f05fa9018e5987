package expression

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/file"

	"github.com/frameloom/frameloom/internal/suggest"
)

// functions are those of the library's that are quick, and give the same answer each time.
var functions = strings.Fields("abs all any ceil count filter float floor hasPrefix hasSuffix int len lower map max mean min none one round sum upper")

// review walks an expression before it is compiled. It refuses what is unknown or
// unbounded, notes the names that are used, and has each loop count its steps.
type review struct {
	known, needs []string
	places       places
	counted      []string // the labels that count was given
	// uncalled has the functions of places that have been named, until their calls are met.
	uncalled []string
	err      error
}

func (r *review) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		r.use(n.Value)
		if _, isPlace := r.places[n.Value]; isPlace {
			r.uncalled = append(r.uncalled, n.Value)
		}
	case *ast.BuiltinNode:
		if !slices.Contains(functions, n.Name) {
			r.refuse("there is no function %q%s", n.Name, suggest.Hint(n.Name, functions))
		} else if n.Name == "count" && len(n.Arguments) == 1 {
			r.countLabel(n)
		}
	case *ast.CallNode:
		r.place(n)
	case *ast.PredicateNode:
		countSteps(n)
	case *ast.VariableDeclaratorNode:
		r.err = errors.New("let is not allowed") // this, not that its variable is unknown
	case *ast.BinaryNode:
		if _, literal := n.Right.(*ast.StringNode); n.Operator == "matches" && !literal {
			r.refuse("matches takes a pattern in quotes")
		}
	}
}

func (r *review) refuse(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

func (r *review) use(name string) {
	_, isFunction := builtin.Index[name]
	switch {
	case slices.Contains(r.needs, name):
	case slices.Contains(r.known, name):
		r.needs = append(r.needs, name)
	case slices.Contains(names[Object](), name):
		r.refuse("%[1]s belongs to an object; write .%[1]s in a loop, as in any(objects, .score > 0.5)", name)
	case slices.Contains(names[Event](), name):
		r.refuse(`%[1]s belongs to an event; use filter's option events, or write .%[1]s in a loop, as in any(events, .kind == "cross")`, name)
	case slices.Contains(names[Box](), name):
		r.refuse("%[1]s belongs to a box; write box.%[1]s", name)
	case isFunction:
		r.refuse("%s is a function, and needs brackets", name)
	default:
		hint := suggest.Hint(name, slices.Concat(r.known, functions))
		if !strings.HasSuffix(hint, "?") {
			hint = suggest.Hint(name, r.known) + "; a text needs quotes"
		}
		r.refuse("unknown name %q%s", name, hint)
	}
}

// countLabel writes out count("person").
func (r *review) countLabel(call *ast.BuiltinNode) {
	label, ok := call.Arguments[0].(*ast.StringNode)
	if !ok {
		r.refuse(`count takes a label in quotes, or a list and a test; for all the objects, write len(objects)`)
		return
	}
	r.use("objects")
	r.counted = append(r.counted, label.Value)
	own := &ast.MemberNode{Node: &ast.PointerNode{}, Property: &ast.StringNode{Value: "label"}}
	test := &ast.PredicateNode{Node: &ast.BinaryNode{Operator: "==", Left: own, Right: label}}
	countSteps(test)
	call.Arguments = []ast.Node{&ast.IdentifierNode{Value: "objects"}, test}
}

func countSteps(body *ast.PredicateNode) {
	body.Node = &ast.SequenceNode{Nodes: []ast.Node{&ast.CallNode{Callee: &ast.IdentifierNode{Value: "$step"}}, body.Node}}
}

var noField = regexp.MustCompile(`^type expression\.(\w+) has no (?:field|method) (.*)`)

// explain adds a suggestion to an error of the library's.
func explain(err error) error {
	located, ok := errors.AsType[*file.Error](err)
	if !ok {
		return err
	}
	if found := noField.FindStringSubmatch(located.Message); found != nil {
		fields := map[string][]string{"Object": names[Object](), "Event": names[Event](), "Box": names[Box](), "Attribute": names[Attribute]()}[found[1]]
		return fmt.Errorf("no %s has %q%s", strings.ToLower(found[1]), found[2], suggest.Hint(found[2], fields))
	}
	if strings.Contains(located.Message, "EOF") {
		return errors.New("it ends too soon; in YAML, put an expression in single quotes, or a comma or # may cut it short")
	}
	return fmt.Errorf("%s, at character %d", located.Message, located.From+1)
}
