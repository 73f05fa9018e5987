package control_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/flowunit/unittest"
	"github.com/frameloom/frameloom/media"
)

var happenings = []*media.Events{
	{Rules: []media.Rule{{Name: "door"}}, List: []media.Event{
		{ID: "a", Kind: "cross", Rule: "door", Direction: "in", Object: &media.Object{Label: "person", Track: 7}},
		{ID: "b", Kind: "leave", Rule: "yard", Duration: time.Minute, Object: &media.Object{Label: "car", Class: 2, Track: 8}},
		{ID: "c", Kind: "condition", Rule: "crowd"},
	}},
	{},
}

func ids(events *media.Events) (all string, _ error) {
	for _, e := range events.List {
		all += e.ID
	}
	return all, nil
}

func TestFilterChoosesEventsAndKeepsTheCounts(t *testing.T) {
	for text, want := range map[string]string{
		`kind == "cross" and direction == "in"`: "a", `rule != "door"`: "bc", `duration >= 60`: "b",
		`label == "car" or track == 7`: "ab", `class == 0`: "a", `len(events) == 3 and count("car") == 1`: "abc",
	} {
		got := unittest.Out[*media.Events](unittest.Named(t, "filter").With("events", text).Run(unittest.In("", happenings...)), "").Values
		if kept, _ := ids(got[0]); kept != want || len(got) != 2 || len(got[0].Rules) != 1 {
			t.Errorf("%s keeps %q, want %q", text, kept, want)
		}
	}
}

func TestSwitchAsksAboutEvents(t *testing.T) {
	g := fed(t, `
nodes: {alarm: {unit: switch, with: {if: 'any(events, .kind == "leave" and .label == "car")'}}}
edges: [feed -> alarm.in, alarm.yes -> yes, alarm.no -> no]`, happenings...)
	g.AddValue("yes", flowunit.Spec{}, flowunit.Func(ids))
	g.AddValue("no", flowunit.Spec{}, flowunit.Func(ids))
	gives(t, g, map[string]string{"yes": "[abc]", "no": "[]"})
}

func TestFilterSaysWhichOptionSuitsItsInput(t *testing.T) {
	for want, got := range map[string]*unittest.Result{
		"use the option events":       unittest.Named(t, "filter").With("objects", "true").Run(unittest.In("", happenings...)),
		"events, such as rules gives": unittest.Named(t, "filter").With("events", "true").Run(unittest.In("", new(media.Objects))),
	} {
		if len(got.Errors) != 1 || !strings.Contains(got.Errors[0].Error(), want) {
			t.Errorf("got %v, want %s", got.Errors, want)
		}
	}
}

func TestFilterChoosesWeakObjectsTooAndKeepsTheBasis(t *testing.T) {
	cat, dog := media.Object{Label: "cat"}, media.Object{Label: "dog"}
	in := &media.Objects{List: []media.Object{dog}, Weak: []media.Object{dog, cat}, Basis: media.Still}
	got := unittest.Out[*media.Objects](unittest.Named(t, "filter").With("objects", `label == "cat"`).Run(unittest.In("", in)), "").Values[0]
	if want := (&media.Objects{Weak: []media.Object{cat}, Basis: media.Still}); fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v", got)
	}
}
