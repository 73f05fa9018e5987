package rules_test

import (
	"slices"
	"strings"
	"testing"
)

func TestAConditionHoldsAndCoolsDown(t *testing.T) {
	there := func(frames int) scene { return stand(frames, 500, 500) }
	tell(t, options{"conditions": `someone = count("person") > 0 hold=3s cooldown=10s`},
		story{"a long spell", there(200), "condition@30/3s"},
		story{"two short ones", slices.Concat(there(25), unseen(3), there(25)), ""},
		story{"a missed frame or two", slices.Concat(there(15), unseen(2), there(15)), "condition@30/3s"},
		story{"a break in the frames", slices.Concat(there(15), make(scene, 100), there(15)), ""},
		story{"a frame in five seconds", slices.Repeat(append(there(1), make(scene, 49)...), 4), "condition@100/5s"},
		story{"a spell within the cool-down", slices.Concat(there(40), unseen(10), there(40), unseen(100)), "condition@30/3s"},
		story{"one that outlasts it", slices.Concat(there(40), unseen(10), there(100)), "condition@30/3s condition@130/8s"},
	)
	tell(t, options{"conditions": "someone = len(objects) > 0"},
		story{"flicker", slices.Repeat(append(there(1), frame()), 8), "condition@0 condition@10"})
}

func TestConditionsSeeZonesAndLines(t *testing.T) {
	path := slices.Concat(walk(500, 100), stand(20, 500, 600), walk(500, 100))
	for condition, want := range map[string]string{
		`inside("yard") == 1`:                      "condition@1",
		`dwell("yard") >= 1.5`:                     "condition@16",
		`crossed_in("door") > crossed_out("door")`: "condition@1",
		`crossed_out("door") == 1`:                 "condition@21",
	} {
		r := path.play(t, options{"lines": door["lines"], "zones": yard["zones"], "conditions": "c = " + condition})
		if got := r.story(); !strings.Contains(got+" ", want+" ") || strings.Count(got, "condition") != 1 {
			t.Errorf("%s gives %s, want %s", condition, got, want)
		}
	}
}

func TestAFailingConditionLosesNoOtherEvent(t *testing.T) {
	r := walk(500, 400, 500, 600).play(t, options{"lines": door["lines"], "conditions": "second = objects[1].score > 0"})
	if r.story() != "in@1" || strings.Count(r.log.String(), "condition second") != 1 {
		t.Errorf("got %q, and the log %s", r.story(), r.log.String())
	}
}
