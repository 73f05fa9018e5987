package rules_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/videotest"
)

func TestRulesMayBeWrittenInManyWays(t *testing.T) {
	const lines, conditions = "front door = 0.2,0.5 0.8,0.5 classes=person,car;门é = 0,0.55 1,0.55", `a = any(objects, .label in ["x; y=", "person"]) hold=100ms; b = len("a, b") == 4`
	path := walk(500, 400, 500, 600)
	for name, with := range map[string]options{
		"texts": {"lines": lines, "conditions": conditions},
		"lists": {"lines": strings.Split(lines, ";"), "conditions": []string{`a = any(objects, .label in ["x; y=", "person"]) hold=100ms`, "b = pts >= 0"}},
		"blocks": {
			"lines":      "\ufeff# the hall, from the left\r\nfront door=.2, .5\t.8 ,\u00a0.5 classes = person, car\r\n\r\n  # it's new\r\n门e\u0301 = 0,0.55 1,0.55;\r\n",
			"conditions": "# two, in all\n" + strings.Replace(conditions, "; b", "\r\nb", 1),
		},
	} {
		var got []string
		for _, e := range path.play(t, with).events {
			got = append(got, e.Rule)
		}
		if !slices.Equal(got, []string{"b", "front door", "门é", "a"}) {
			t.Errorf("%s give %q", name, got)
		}
	}
}

func TestACameraHasItsOwnRules(t *testing.T) {
	g, err := graphs.Parse("g.yaml", []byte(`
params:
  lines: {default: "usual = 0,0.1 1,0.1", per_source: true}
  conditions: {default: "", per_source: true}
nodes:
  camera: {unit: video_source, with: {url: a.mp4}}
  decode: {unit: decode}
  find: {unit: detect}
  rules:
    unit: rules
    with:
      lines: ["fixed = 0,0.5 1,0.5 classes=person", "${lines}"]
      conditions: ['always = true', "${conditions}"]
edges: [camera -> decode -> find -> rules]`))
	if err != nil {
		t.Fatal(err)
	}
	plan := videotest.Plan(t, g)
	own, err := plan.PerSource(map[string]string{
		"lines":      "own = 0,0.55 1,0.55; more = 0,0.58 1,0.58",
		"conditions": "low = any(objects, .box.bottom > height / 2)",
	})
	if err != nil {
		t.Fatal(err)
	}
	p := walk(500, 50, 500, 600).file()
	p.stream.Options = own
	var got []string
	for _, e := range run(t, videotest.Plan(t, p.graph(door))).events {
		got = append(got, e.Rule)
	}
	if !slices.Equal(got, []string{"always", "fixed", "own", "more", "low"}) {
		t.Errorf("got %q", got)
	}
	if _, err := plan.PerSource(map[string]string{"conditions": `a = crossed_in("fixd") > 0`}); err == nil || !strings.Contains(err.Error(), `did you mean "fixed"?`) {
		t.Errorf("a misspelt line gives %v", err)
	}
}

func TestCheckReportsWrongRules(t *testing.T) {
	var many []string
	for i := range 65 {
		many = append(many, fmt.Sprintf("l%d = 0,0 1,1", i))
	}
	for _, c := range [][3]string{
		{"lines", "door = 100,540 1800,540", "960,270 of 1920x1080 is 0.5,0.25"},
		{"lines", "0,0 1,1", "must have the form NAME = X,Y"},
		{"lines", "0,0 1,1 classes=car", "must begin with NAME ="},
		{"lines", "a/b = 0,0 1,1", "a name has"},
		{"lines", strings.Repeat("é", 65) + " = 0,0 1,1", "up to 64 letters"},
		{"lines", "a = 0,0 0,0", "at least 2 different points"},
		{"lines", "a =", "at least 2 different points"},
		{"lines", "a = 0,5,0 0,5,1", `"0,5,0" is not a point`},
		{"lines", "a = NaN,0 1,1", "is not a point"},
		{"lines", "a = 0,0 1,1; a = 0,1 1,0", `already a line "a"`},
		{"lines", "a = 0,0 1,1 b = 0,1 1,0", "parted by ;"},
		{"lines", "a = 0,0 1,1, b = 0,1 1,0", "parted by ;"},
		{"lines", "a = 0,0 1,1 classes=car, b = 0,1 1,0", "parted by ;"},
		{"lines", "a = 0,0 1,1 classes=car 0.5,1", "after the points"},
		{"lines", "a = 0,0 1,1 clases=car", `did you mean "classes"?`},
		{"lines", "a = 0,0 1,1 classes=", "classes is empty"},
		{"lines", "a = 0,0 1,1 classes=a classes=b", "given twice"},
		{"lines", "a = " + strings.Repeat("0,0 1,1 ", 51), "at most 100 points"},
		{"lines", strings.Join(many, ";"), "at most 64 lines"},
		{"lines", strings.Repeat("x", 70000), "65536 bytes"},
		{"zones", "a = 0,0 0.3,0.3 0.7,0.7", "lie on one line"},
		{"zones", "a = 0,0 1,0 0,1 1,1", "sides cross each other"},
		{"zones", "a = 0,0 1,0 1,1 dwell=60", "a duration such as 90s"},
		{"conditions", `a = inside("yrad") > 0`, `did you mean "yard"?`},
		{"conditions", `a = crossed_in("yard") > 0`, `there is no line "yard"`},
		{"conditions", `a = dwell(0) > 0`, "one zone, in quotes"},
		{"conditions", `a = dwell > 60`, `write dwell("NAME")`},
		{"conditions", `count("person") >= 2`, "must begin with NAME ="},
		{"conditions", `a = frame = 2`, "written =="},
		{"conditions", `a = true hold=-1s`, "a duration"},
	} {
		with := options{"zones": yard["zones"]}
		with[c[0]] = c[1]
		if _, err := (scene{}).file().graph(with).Check(nil); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%.60s gives %.300v, want %s", c[1], err, c[2])
		}
	}
}
