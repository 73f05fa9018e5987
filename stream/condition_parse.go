package stream

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// MaxCondition is the most bytes in a condition's text.
const MaxCondition = 4096

var (
	conditionToken = regexp.MustCompile(`[\pL\pN\pM_-]+|[^\s\pZ]`)
	slotName       = regexp.MustCompile(`^[\pL\pN\pM_-]+$`)
)

// ParseCondition reads a text such as "require(a, 2) and all(b) or require(c, 1)",
// in which and binds more tightly than or, and brackets group.
func ParseCondition(text string) (*Condition, error) {
	if len(text) > MaxCondition {
		return nil, fmt.Errorf("it is longer than the limit of %d bytes", MaxCondition)
	}
	p := &conditionParser{tokens: conditionToken.FindAllString(text, -1)}
	c := p.series(or)
	if len(p.tokens) > 0 {
		p.fail(`"and", "or" or the end`)
	}
	if p.err != nil {
		return nil, p.err
	}
	return c, nil
}

type conditionParser struct {
	tokens []string
	err    error
}

func (p *conditionParser) fail(want string) {
	if p.err != nil {
		return
	}
	found := "the end"
	if len(p.tokens) > 0 {
		found = strconv.Quote(p.tokens[0])
	}
	p.err, p.tokens = fmt.Errorf("expected %s, but found %s", want, found), nil
}

func (p *conditionParser) accept(word string) bool {
	if len(p.tokens) == 0 || !strings.EqualFold(p.tokens[0], word) {
		return false
	}
	p.tokens = p.tokens[1:]
	return true
}

func (p *conditionParser) expect(word string) {
	if !p.accept(word) {
		p.fail(strconv.Quote(word))
	}
}

// next takes a token that is good.
func (p *conditionParser) next(want string, good func(string) bool) (token string) {
	if len(p.tokens) == 0 || !good(p.tokens[0]) {
		p.fail(want)
		return ""
	}
	token, p.tokens = p.tokens[0], p.tokens[1:]
	return token
}

func (p *conditionParser) series(op operator) *Condition {
	side := p.term
	if op == or {
		side = func() *Condition { return p.series(and) }
	}
	c := side()
	for p.accept(string(op)) {
		c = &Condition{op: op, left: c, right: side()}
	}
	return c
}

func (p *conditionParser) term() *Condition {
	c := &Condition{op: all}
	switch {
	case p.accept("("):
		c = p.series(or)
		p.expect(")")
		return c
	case p.accept(string(require)):
		c.op = require
	case !p.accept(string(all)):
		p.fail("require(INPUT, N) or all(INPUT)")
	}
	p.expect("(")
	c.slot = p.next("an input's name or number", slotName.MatchString)
	if c.op == require {
		p.expect(",")
		p.next("a number of items", func(token string) bool {
			n, err := strconv.ParseInt(token, 10, 32)
			c.n = int(n)
			return err == nil
		})
	}
	p.expect(")")
	return c
}
