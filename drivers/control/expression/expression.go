// Package expression compiles and runs the yes-or-no questions that graphs ask about items.
//
// The language is github.com/expr-lang/expr, over the names of [Item] and, for one object or event, those of [Object] or [Event] too:
//
//	count("person") >= 2 and pts < 60
//	any(objects, .label == "car" and .box.bottom > height / 2)
//	score > 0.5 and attributes.colour.label == "red"
//
// count with one label is short for count(objects, .label == LABEL).
package expression

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"

	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

// Limits on an expression. It has no loops but those over lists, and no clock, files or network.
const (
	MaxLength = 2000 // bytes
	MaxNodes  = 300  // names, values and operators
	// MaxSteps is the most elements that its loops may visit for one item.
	MaxSteps = 100_000
	// maxMade is the most elements of lists, ranges and texts that one run may make.
	maxMade = 10_000
)

// ErrInput is in the error of an expression that asks for what its input's type cannot supply, so that no later item will do better.
var ErrInput = errors.New("the input is of the wrong type")

var errSteps = fmt.Errorf("it visits more than %d elements for one item", MaxSteps)

// Test is a compiled expression about an item. It is safe for concurrent use.
type Test struct{ program }

// Choice is a compiled expression about each of an item's objects. It is safe for concurrent use.
type Choice struct{ program }

// EventChoice is the same about each of its events.
type EventChoice struct{ program }

// NewTest compiles an expression over the names of [Item].
func NewTest(text string) (*Test, error) {
	t := new(Test)
	return t, t.compile(text, &review{known: names[Item]()})
}

// NewChoice compiles an expression over the names of [Item] and [Object].
func NewChoice(text string) (*Choice, error) {
	c := new(Choice)
	return c, c.compile(text, &review{known: slices.Concat(names[Item](), names[Object]()), needs: []string{"objects"}})
}

// NewEventChoice compiles an expression over the names of [Item] and [Event].
func NewEventChoice(text string) (*EventChoice, error) {
	c := new(EventChoice)
	return c, c.compile(text, &review{known: slices.Concat(names[Item](), names[Event]()), needs: []string{"events"}})
}

// Holds reports whether the expression is true of an item. It reads no pixels, so value may be on any device.
func (t *Test) Holds(source string, stamp stream.Stamp, value any) (bool, error) {
	env, err := t.prepare(source, stamp, value)
	if err != nil {
		return false, err
	}
	return t.run(env)
}

// Choose returns the objects, weak ones too, of which the expression is true. They share their embeddings and attributes with value.
func (c *Choice) Choose(source string, stamp stream.Stamp, value any) (*media.Objects, error) {
	env, err := c.prepare(source, stamp, value)
	if err != nil {
		return nil, err
	}
	all, ok := value.(*media.Objects)
	if !ok {
		return nil, c.blame(fmt.Errorf("%w: to choose among events, use the option events", ErrInput))
	}
	chosen := *all
	if chosen.List, err = keep(&c.program, env, all.List, func(i int) { env.Object = env.Objects[i] }); err != nil {
		return nil, err
	}
	chosen.Weak, err = keep(&c.program, env, all.Weak, func(i int) { env.Object = objectOf(&all.Weak[i]) })
	return &chosen, err
}

// Choose returns the events of which the expression is true. They share their objects, and the rules' counts, with value.
func (c *EventChoice) Choose(source string, stamp stream.Stamp, value any) (*media.Events, error) {
	env, err := c.prepare(source, stamp, value)
	if err != nil {
		return nil, err
	}
	chosen := *value.(*media.Events) // prepare has made sure
	chosen.List, err = keep(&c.program, env, chosen.List, func(i int) { env.Event = env.Events[i] })
	return &chosen, err
}

// keep returns the elements of which a program is true, once show has put each in the environment.
func keep[T any](p *program, env *environment, list []T, show func(int)) (kept []T, _ error) {
	for i := range list {
		show(i)
		if holds, err := p.run(env); err != nil {
			return nil, err
		} else if holds {
			kept = append(kept, list[i])
		}
	}
	return kept, nil
}

type program struct {
	text  string
	code  *vm.Program
	needs []string
}

func (p *program) compile(text string, r *review) (err error) {
	if len(text) > MaxLength {
		return fmt.Errorf("an expression may have %d bytes, but this has %d", MaxLength, len(text))
	}
	if strings.TrimSpace(text) == "" {
		return errors.New("the expression is empty")
	}
	p.text = text
	p.code, err = expr.Compile(text, expr.Env(&environment{}), expr.AsBool(), expr.MaxNodes(MaxNodes), expr.Patch(r))
	if len(r.uncalled) > 0 {
		r.refuse(`%[1]s is a function; write %[1]s("NAME")`, r.uncalled[0])
	}
	if p.needs = r.needs; r.err != nil {
		return p.blame(r.err)
	} else if err != nil {
		return p.blame(explain(err))
	}
	return nil
}

func (p *program) prepare(source string, stamp stream.Stamp, value any) (*environment, error) {
	steps := 0
	env := &environment{Step: func() bool {
		if steps++; steps > MaxSteps {
			panic(errSteps) // the machine makes an error of it
		}
		return true
	}}
	return env, p.blame(env.fill(source, stamp, value, p.needs))
}

func (p *program) run(env *environment) (bool, error) {
	machine := vm.VM{MemoryBudget: maxMade}
	result, err := machine.Run(p.code, env)
	holds, ok := result.(bool)
	if err == nil && !ok {
		err = fmt.Errorf("it gives %v, not true or false", result)
	}
	return holds, p.blame(err)
}

// blame quotes the expression, and leaves out the library's picture of it, which takes three lines.
func (p *program) blame(err error) error {
	if err == nil {
		return nil
	}
	if located, ok := errors.AsType[*file.Error](err); ok {
		err = errors.New(located.Message)
	}
	return fmt.Errorf("in %#q: %w", p.text, err)
}
