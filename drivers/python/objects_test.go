package python_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/frameloom/frameloom/flowunit/unittest"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

func TestObjectsComeBackWhole(t *testing.T) {
	in := scene(100.1, 60, 10)
	in.Basis, in.Weak = media.Still, scene(5).List
	in.List[0].Label, in.List[0].Class, in.List[0].Track = "人 \xff", 3, 1<<40
	in.List[0].Points, in.List[0].Embedding = []media.Point{{X: 1, Y: 2, Score: 0.3}, {X: 4}}, []float32{0.1, -2}
	in.List[0].Attributes = []media.Attribute{{Name: "färg", Label: "röd", Score: 0.7}, {Name: "b"}}
	in.List[0].Mask = &media.Mask{Width: 3, Height: 2, Cells: []bool{true, false, false, true, true, false}}
	unit, _ := function(t, "def f(objects, height=50): return [o for o in objects if o.box.height > height]")
	want := in.Clone()
	want.List = want.List[:1]
	if got := objectsOf(t, unit.With("height", 62.5).Run(unittest.In("objects", in, scene()))); !reflect.DeepEqual(got, []*media.Objects{want, scene()}) {
		t.Errorf("got %+v and %+v", got[0], got[1])
	}
}

func TestNewObjectsAreSortedAndClipped(t *testing.T) {
	unit, _ := function(t, `
import numpy as np
from frameloom import Object
def f(objects):
    row = np.array([-10, 20, 30, 40, 0.25, 7], np.float32)
    yield {"label": np.str_("cat"), "box": row[:4], "score": row[4], "class": row[5], "points": np.ones((1, 2), int)}
    yield Object("dog", (np.int64(1), 2, 3, 4), embedding=np.ones((1, 2)), attributes=[("a", "b")])
    yield Object("outside", (700, 0, 5, 5))
    yield Object("fox", (1, 2, 3, 4))`)
	got := objectsOf(t, unit.Run(scenes(1)))[0].List
	box := media.Box{Left: 1, Top: 2, Width: 3, Height: 4}
	want := []media.Object{
		{Label: "dog", Class: got[0].Class, Score: 1, Box: box, Embedding: []float32{1, 1}, Attributes: []media.Attribute{{Name: "a", Label: "b", Score: 1}}},
		{Label: "fox", Class: got[1].Class, Score: 1, Box: box},
		{Label: "cat", Class: 7, Score: 0.25, Box: media.Box{Top: 20, Width: 20, Height: 40}, Points: []media.Point{{X: 1, Y: 1, Score: 1}}},
	}
	if !reflect.DeepEqual(got, want) || got[0].Class == got[1].Class {
		t.Errorf("got %+v", got)
	}
}

func TestAMaskIsClippedWithItsBoxAndKeptSmall(t *testing.T) {
	unit, _ := function(t, `
import numpy as np
def f(objects):
    yield {"label": "cut", "box": (-2, 0, 4, 1), "mask": [[1, 1, 0, 1]]}
    yield {"label": "large", "box": (0, 0, 400, 400), "mask": np.tri(400, dtype=bool).T}`)
	got := objectsOf(t, unit.Run(scenes(1)))[0].List
	if cut := got[0].Mask; !reflect.DeepEqual(cut, &media.Mask{Width: 2, Height: 1, Cells: []bool{false, true}}) {
		t.Errorf("got %+v", cut)
	}
	if large := got[1]; large.Mask.Width != media.MaxMaskSide || !large.Covers(300, 100) || large.Covers(100, 300) {
		t.Errorf("the mask is %d wide, or the wrong half", large.Mask.Width)
	}
}

func TestWrongResultsFailTheirItemAndAreNamed(t *testing.T) {
	cases := [][2]string{
		{`None`, `f returned None; return the objects`},
		{`objects[0]`, `not a list of objects`},
		{`[(1, 2, 3, 4)]`, `(1, 2, 3, 4) as object 0, not an Object or a dict`},
		{`[{"lable": "a"}]`, `did you mean "label"?`},
		{`[{"label": "a"}]`, `object 0 with no box`},
		{`objects + [{"label": 3, "box": [1, 2, 3, 4]}]`, `object 1 whose label is 3, not text`},
		{`[{"label": "a", "box": [1, 2, 3]}]`, `whose box is [1, 2, 3], not four numbers`},
		{`[{"label": "a", "box": [1, 2, -3, 4]}]`, `object 0 with the box`},
		{`[{"label": "a", "box": [1, 2, 3, 4], "class": 0.5}]`, `not a whole number`},
		{`[{"label": "a", "box": [1, 2, 3, 4], "score": float("nan")}]`, `NaN`},
		{`[{"label": "a", "box": [1, 2, 3, 4], "attributes": {"ab": "c"}}]`, `whose attributes`},
		{`[{"label": "a", "box": [1, 2, 3, 4], "mask": [[0.2, 0.9]]}]`, `whose mask is`},
		{`setattr(objects[0], "scor", 1) or objects`, `did you mean "score"?`},
		{`1 / 0`, "ZeroDivisionError: division by zero\nTraceback (most recent call last):\n  File \""},
		{`sys.exit(3)`, `SystemExit: 3`},
	}
	var code strings.Builder
	code.WriteString("import sys, frameloom\ndef f(objects, info):\n    if info.frame == 0: raise frameloom.Skip\n    return [None,\n")
	for _, c := range cases {
		code.WriteString("        lambda: " + c[0] + ",\n")
	}
	unit, _ := function(t, code.String()+"        lambda: objects][info.frame]()")
	result := unit.Run(scenes(len(cases) + 2))
	out := unittest.Out[*media.Objects](result, "objects")
	if len(result.Errors) != len(cases) || len(out.Values) != 1 || !slices.Equal(out.Skips, []int{0}) {
		t.Fatalf("got %+v and %v", out, result.Errors)
	}
	for i, c := range cases {
		if says(t, result.Errors[i], c[1]); strings.Contains(result.Errors[i].Error(), "<frameloom") {
			t.Errorf("our own code is in the traceback: %v", result.Errors[i])
		}
	}
}

func TestASinkSeesEventsAndPrintsToTheLog(t *testing.T) {
	unit, log := function(t, `
import os
def f(objects, events, info):
    a, b = events
    os.write(1, b"raw\n")
    print(len(objects), a.kind, a.object, a.time, b.object.box.bottom, b.time.isoformat(), b.duration, end=" ")
    print(info.source, info.width, info.basis, info.time.year > 2000, os.environ["OMP_NUM_THREADS"], end="")`)
	t.Setenv("OMP_NUM_THREADS", "3")
	events := &media.Events{List: []media.Event{
		{Kind: "condition"}, {Object: &scene(7).List[0], Time: time.Date(2030, 1, 2, 3, 4, 5, 6000, time.UTC), Duration: 1500 * time.Millisecond},
	}}
	clean(t, unit.With("gives", "nothing").Stream(stream.Stream{Name: "door", Live: true}).Run(scenes(1), unittest.In("events", events)))
	says(t, log, "msg=raw", "1 condition None None 27.0 2030-01-02T03:04:05.000006+00:00 1.5 door 640 detected True 3")
}
