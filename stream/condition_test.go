package stream_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/stream"
)

// abc has the ports a and b, and c, which is not connected.
func abc(slot string) (int, error) {
	port, ok := map[string]int{"a": 0, "0": 0, "b": 1, "c": stream.Absent}[slot]
	if !ok {
		return 0, fmt.Errorf("no slot %s", slot)
	}
	return port, nil
}

var (
	oneA, allB     = stream.Require("a", 1), stream.All("b")
	conditionTexts = map[string]*stream.Condition{
		"require(0, 2)":                                stream.Require(0, 2),
		"all(größe-1)":                                 stream.All("größe-1"),
		"all(and) and all(or)":                         stream.And(stream.All("and"), stream.All("or")),
		"require(a, 1) or require(a, 1) and all(b)":    stream.Or(oneA, stream.And(oneA, allB)),
		"(require(a, 1) or all(b)) and all(b)":         stream.And(stream.Or(oneA, allB), allB),
		"all(b) and (require(a, 1) or all(b))":         stream.And(allB, stream.Or(oneA, allB)),
		"require(a, 1) or require(a, 1) or all(b)":     stream.Or(stream.Or(oneA, oneA), allB),
		"require(a, 1) and (require(a, 1) and all(b))": stream.And(oneA, stream.And(oneA, allB)),
	}
)

func TestAConditionAndItsTextAgree(t *testing.T) {
	for text, want := range conditionTexts {
		if got := want.String(); got != text {
			t.Errorf("got %s, want %s", got, text)
		}
		loud := strings.NewReplacer("require(", "Require (", " and ", "\n\tAND ", ", ", ",\u00a0").Replace(text)
		for _, text := range []string{text, "((" + text + "))", loud} {
			if got, err := stream.ParseCondition(text); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s: got %v, %v", text, got, err)
			}
		}
	}
}

func TestWrongConditions(t *testing.T) {
	for text, want := range map[string]string{
		"":                                 "expected require(INPUT, N) or all(INPUT), but found the end",
		"any(a)":                           `but found "any"`,
		"require(a)":                       `expected ",", but found ")"`,
		"require(a, two)":                  `expected a number of items, but found "two"`,
		"require(a, 99999999999)":          "expected a number of items",
		"all()":                            "expected an input's name or number",
		"all(a) && all(b)":                 `expected "and", "or" or the end, but found "&"`,
		"(all(a)":                          `expected ")", but found the end`,
		strings.Repeat("(", 5000):          "longer than the limit of 4096 bytes",
		"require(a, 0)":                    "require(a, 0) must ask for at least 1 item",
		"all(a) and require(x, 1)":         "no slot x",
		"all(a) and all(b) or all(a)":      "the left side of an or, all(a) and all(b), always holds",
		"require(a,1) or all(b) or all(a)": "always holds",
		"all(a) and require(c, 1)":         "it can never hold, since require(c, 1) counts an input that is not connected",
		"require(c, 1) or require(c, 2)":   "it can never hold",
	} {
		c, err := stream.ParseCondition(text)
		if err == nil {
			_, err = c.Bind(abc)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %s", text, err, want)
		}
	}
	for _, c := range []*stream.Condition{{}, stream.And(oneA, nil), stream.Or(nil, oneA)} {
		if _, err := c.Bind(abc); err == nil || !strings.Contains(err.Error(), "missing") {
			t.Errorf("%s: got %v", c, err)
		}
	}
}

func TestWhatAConditionNeeds(t *testing.T) {
	for text, want := range map[string]string{ // of a, and of b
		"require(a, 3)":                               "3 true 0 false",
		"require(b, 2) and all(a)":                    "0 true 2 true",
		"require(a, 2) and require(0, 3)":             "5 true 0 false",
		"require(a, 3) or require(a, 2) and all(b)":   "3 true 0 true",
		"require(c, 9) or require(b, 1) and all(c)":   "0 false 1 true",
		"require(a, 1) and (require(a, 4) or all(b))": "5 true 0 true",
	} {
		c, _ := stream.ParseCondition(text)
		bound, err := c.Bind(abc)
		if err != nil {
			t.Fatal(err)
		}
		a, takesA := bound.Needs(0)
		b, takesB := bound.Needs(1)
		if got := fmt.Sprint(a, takesA, b, takesB); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
		if fresh, _ := stream.ParseCondition(text); !reflect.DeepEqual(c, fresh) {
			t.Errorf("%s: Bind changed what other nodes share", text)
		}
	}
}

func FuzzParseCondition(f *testing.F) {
	for text := range conditionTexts {
		f.Add(text)
	}
	f.Add(strings.Repeat("(", 2000) + "all(a)" + strings.Repeat(")", 2000))
	f.Fuzz(func(t *testing.T, text string) {
		c, err := stream.ParseCondition(text)
		if err != nil || len(c.String()) > stream.MaxCondition { // String adds spaces
			return
		}
		if again, err := stream.ParseCondition(c.String()); err != nil || !reflect.DeepEqual(again, c) {
			t.Errorf("%s came back as %v, %v", c, again, err)
		}
		if bound, err := c.Bind(abc); err == nil {
			if n, takes := bound.Needs(0); n < 0 || n > 0 && !takes {
				t.Errorf("%s needs %d, %v", c, n, takes)
			}
		}
	})
}
