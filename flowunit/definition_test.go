package flowunit_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/stream"
)

// entered has the entry points that a test gives it.
type entered struct {
	Tick    flowunit.In[int] `entry:"tick"`
	entries []flowunit.EntryPoint
}

func (e *entered) Entries() []flowunit.EntryPoint { return e.entries }

func TestWrongKindsTagsAndEntryPoints(t *testing.T) {
	type point = flowunit.EntryPoint
	entries := func(points ...point) any { return &entered{entries: points} }
	tick := point{Name: "tick", Handler: relay{}}
	for want, test := range map[string]struct {
		spec flowunit.Spec
		unit any
	}{
		"a condition unit needs an output":        {flowunit.Spec{Kind: flowunit.Condition}, &relay{}},
		"an expand unit needs an output":          {flowunit.Spec{Kind: flowunit.Expand}, &relay{}},
		"an expand unit needs a Process":          {flowunit.Spec{Kind: flowunit.Expand}, &sentence{}},
		"a collapse unit needs a Collapse method": {flowunit.Spec{Kind: flowunit.Collapse}, &relay{}},
		"a stream unit needs a Start method":      {flowunit.Spec{Kind: flowunit.FreeStream}, &relay{}},
		"a condition unit cannot have a When":     {flowunit.Spec{Kind: flowunit.Condition, When: stream.All(0)}, &parity{}},
		`port out is like "inn", which is not one of its inputs`: {unit: &struct {
			relay
			Out flowunit.Out[any] `like:"inn"`
		}{}},
		`port tick belongs to the entry point "tick", which Entries does not give`: {unit: entries()},
		`port b belongs to the entry point "b"`: {unit: &struct {
			relay
			B flowunit.In[int] `entry:"b"`
		}{}},
		"entry point tick: each entry point needs a name of its own": {unit: entries(tick, tick)},
		"entry point tick: a map unit needs a Process":               {unit: entries(point{Name: "tick"})},
		`entry point tick: unknown kind "composite"`:                 {unit: entries(point{Name: "tick", Kind: flowunit.Composite})},
		"entry point tock: only a source may have no inputs":         {unit: entries(tick, point{Name: "tock", Handler: relay{}})},
	} {
		test.spec.Name = "u"
		if _, err := flowunit.Adopt(test.spec, test.unit); err == nil || !strings.Contains(err.Error(), `unit "u": `+want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

var errThree = errors.New("not three")

func init() {
	flowunit.RegisterFunc("spell", "Writes a number as text.", func(n int) (string, error) {
		if n == 3 {
			return "", errThree
		}
		return strconv.Itoa(n), nil
	})
}

func TestARegisteredFunctionIsATypedMapUnit(t *testing.T) {
	var g graphs.Graph
	g.Add("numbers", "count").With("to", 4)
	g.Add("spell", "spell")
	g.Connect("numbers -> spell.in")
	plan, err := g.Check(nil)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	if err := frameloom.Observe(plan, "spell.out", frameloom.Observer[string]{Item: func(_ flowunit.Item, s string) { got = append(got, s) }}); err != nil {
		t.Fatal(err)
	}
	if err := frameloom.Run(context.Background(), plan); !errors.Is(err, errThree) || !slices.Equal(got, []string{"1", "2", "4"}) {
		t.Errorf("got %q, %v", got, err)
	}
	g.Add("again", "spell")
	g.Connect("spell -> again")
	if err := g.Lint(nil); err == nil || !strings.Contains(err.Error(), "spell gives out (string), but again takes in (int)") {
		t.Errorf("got %v", err)
	}
}
