package stream

import (
	"cmp"
	"errors"
	"fmt"
)

// Condition says when a node that counts its inputs is called, and what it takes.
// A slot is an input's name, or its number from 0.
type Condition struct {
	op          operator
	slot        string
	n           int
	left, right *Condition

	port int // set by Bind
}

type operator string

const (
	require operator = "require"
	all     operator = "all"
	and     operator = "and"
	or      operator = "or"
)

// Require holds when n items wait in the slot, and takes them.
func Require[S int | string](slot S, n int) *Condition {
	return &Condition{op: require, slot: fmt.Sprint(slot), n: n}
}

// All always holds, and takes whatever waits in the slot.
func All[S int | string](slot S) *Condition { return &Condition{op: all, slot: fmt.Sprint(slot)} }

// And takes from both sides or from neither.
func And(left, right *Condition) *Condition { return &Condition{op: and, left: left, right: right} }

// Or takes from its left side if that holds, else from its right.
func Or(left, right *Condition) *Condition { return &Condition{op: or, left: left, right: right} }

// String gives the text that [ParseCondition] reads.
func (c *Condition) String() string {
	if c == nil || c.op == "" {
		return "nothing"
	}
	switch c.op {
	case require:
		return fmt.Sprintf("require(%s, %d)", c.slot, c.n)
	case all:
		return fmt.Sprintf("all(%s)", c.slot)
	}
	left, right := c.left.String(), c.right.String()
	if c.op == and && c.left.is(or) {
		left = "(" + left + ")"
	}
	if c.right.is(or) || c.right.is(c.op) {
		right = "(" + right + ")"
	}
	return fmt.Sprintf("%s %s %s", left, c.op, right)
}

func (c *Condition) is(op operator) bool { return c != nil && c.op == op }

// Absent is the port of an optional input that is not connected: a slot that stays empty.
const Absent = -1

// Bind returns a copy whose slots are the ports that find gives. It refuses a condition with a part that could never act.
func (c *Condition) Bind(find func(slot string) (port int, err error)) (*Condition, error) {
	bound, err := c.bind(find)
	if err != nil {
		return nil, err
	}
	if unmet := bound.unmet(); unmet != nil {
		return nil, fmt.Errorf("it can never hold, since %s counts an input that is not connected", unmet)
	}
	return bound, nil
}

func (c *Condition) bind(find func(slot string) (port int, err error)) (_ *Condition, err error) {
	if c == nil || c.op == "" {
		return nil, errors.New("a part of it is missing")
	}
	bound := *c
	switch {
	case c.op == require && c.n < 1:
		err = fmt.Errorf("%s must ask for at least 1 item", c)
	case c.op == require || c.op == all:
		bound.port, err = find(c.slot)
	default:
		if bound.left, err = c.left.bind(find); err == nil {
			bound.right, err = c.right.bind(find)
		}
		if err == nil && c.op == or && c.left.alwaysHolds() {
			err = fmt.Errorf("the left side of an or, %s, always holds, so its right side would never be used", c.left)
		}
	}
	return &bound, err
}

// unmet returns a Require of an absent port that keeps a bound condition from ever holding, or nil.
func (c *Condition) unmet() *Condition {
	switch {
	case c.op == and:
		return cmp.Or(c.left.unmet(), c.right.unmet())
	case c.op == or && c.right.unmet() != nil:
		return c.left.unmet()
	case c.op == require && c.port == Absent:
		return c
	}
	return nil
}

func (c *Condition) alwaysHolds() bool {
	switch c.op {
	case and:
		return c.left.alwaysHolds() && c.right.alwaysHolds()
	case or:
		return c.left.alwaysHolds() || c.right.alwaysHolds()
	}
	return c.op == all
}

// Needs returns the most items that a bound condition requires of a port, and whether it takes from it at all.
func (c *Condition) Needs(port int) (n int, takes bool) {
	if c.left == nil {
		if c.port != port {
			return 0, false
		}
		return c.n, true
	}
	left, fromLeft := c.left.Needs(port)
	right, fromRight := c.right.Needs(port)
	if c.op == and {
		return left + right, fromLeft || fromRight
	}
	return max(left, right), fromLeft || fromRight
}

// A claim is the items of one port that a condition would take.
type claim struct{ port, n int }

// holds appends a bound condition's claims on what the ports have. If it does not hold, it appends none.
func (c *Condition) holds(have []int, claims *[]claim) bool {
	switch c.op {
	case or:
		return c.left.holds(have, claims) || c.right.holds(have, claims)
	case and:
		before := len(*claims)
		if c.left.holds(have, claims) && c.right.holds(have, claims) {
			return true
		}
		*claims = (*claims)[:before]
		return false
	}
	if c.port == Absent {
		return c.op == all
	}
	if c.op == all { // it takes what the rest leaves, wherever it stands
		*claims = append(*claims, claim{c.port, 0})
		return true
	}
	left := have[c.port]
	for _, earlier := range *claims {
		if earlier.port == c.port {
			left -= earlier.n
		}
	}
	if left >= c.n {
		*claims = append(*claims, claim{c.port, c.n})
	}
	return left >= c.n
}
