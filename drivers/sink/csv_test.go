package sink_test

import (
	"bytes"
	"encoding/csv"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/frameloom/frameloom/flowunit/unittest"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

const objectsHeader = "source,frame,pts,time,part,track,label,class,score,left,top,width,height,attributes\n"

var (
	walker = media.Object{Label: "person", Score: 0.9123, Box: media.Box{Left: 12.5, Top: 20, Width: 96.2, Height: 40.8}, Track: 7}
	walk   = unittest.In("", &media.Objects{}, &media.Objects{List: []media.Object{walker}})
	events = unittest.In("", &media.Events{}, &media.Events{List: []media.Event{
		{Source: "door", ID: "a-1", Kind: "cross", Rule: "gate", Direction: "in", Frame: 1, PTS: 40 * time.Millisecond, Object: &walker, Clip: "a.mp4"},
		{Source: "door", ID: "a-2", Kind: "condition", Rule: "busy", Time: time.Unix(1, 0), Duration: 1500 * time.Millisecond},
	}})
	file, live = stream.Stream{Name: "door"}, stream.Stream{Name: "door", Live: true}
)

// written runs a sink on one stream, and returns what its file then holds.
func written(t *testing.T, unit, path string, st stream.Stream, in unittest.Input) string {
	t.Helper()
	if got := unittest.Named(t, unit).With("path", path).Stream(st).Run(in); len(got.Errors) > 0 {
		t.Fatal(got.Errors)
	}
	return string(fixture.Read(t, path))
}

func table(t *testing.T, text string) [][]string {
	t.Helper()
	rows, err := csv.NewReader(bytes.NewBufferString(text)).ReadAll()
	must(t, err)
	return rows
}

func TestRowsOfObjectsAndOfEvents(t *testing.T) {
	t.Chdir(t.TempDir())
	const object = "7,person,0,0.912,12.5,20,96.2,40.8,\n"
	if got := written(t, "csv", "a.csv", file, walk); got != objectsHeader+"door,1,0.04,,,"+object {
		t.Errorf("objects:\n%s", got)
	}
	want := "source,frame,pts,time,id,kind,rule,direction,duration,snapshot,clip,track,label,class,score,left,top,width,height,attributes\n" +
		"door,1,0.04,,a-1,cross,gate,in,0,,a.mp4," + object +
		"door,0,0,1970-01-01T00:00:01.000Z,a-2,condition,busy,,1.5,,,,,,,,,,,\n"
	if got := written(t, "csv", "b.csv", file, events); got != want {
		t.Errorf("events:\n%s", got)
	}
	if got := written(t, "csv", "c.csv", file, unittest.In("", &media.Objects{})); got != objectsHeader {
		t.Errorf("with nothing found:\n%s", got)
	}
}

func TestTextStaysTextInASpreadsheet(t *testing.T) {
	t.Chdir(t.TempDir())
	cells := map[string]string{"=1+1": "'=1+1", "@a": "'@a", "\t+1": "'\t+1", "-2": "'-2", "＝1": "'＝1", `a,"b"` + "\nc": `a,"b"` + "\nc", "大门": "大门", "a;=1": "a;=1"}
	for text, want := range cells {
		o := media.Object{Label: text, Score: float32(math.NaN()), Attributes: []media.Attribute{{Name: text, Label: "red"}, {Name: "hat", Label: "no"}}}
		got := written(t, "csv", t.TempDir()+"/a.csv", stream.Stream{Name: text}, unittest.In("", &media.Objects{List: []media.Object{o}}))
		if row := table(t, got)[1]; row[0] != want || row[6] != want || row[8] != "" || row[13] != want+": red | hat: no" || strings.Contains(got, ",a;") {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

func TestATableThatIsAddedToKeepsOneHeaderAndWholeRows(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, in := range map[string]unittest.Input{"objects": walk, "events": events} {
		first := written(t, "csv", name, live, in)
		rows, header := len(table(t, first))-1, strings.Fields(first)[0]
		for before, old := range map[string]int{
			first: rows, strings.TrimSuffix(first, "\n"): rows, first[:len(first)-3]: rows - 1, first + `door,2,0.08,,,,"a,b`: rows,
			"\ufeff" + strings.ReplaceAll(first, "\n", "\r\n"): rows, header: 0, header[:30]: 0,
		} {
			fixture.Write(t, name, before)
			if got := written(t, "csv", name, live, in); len(table(t, got)) != 1+old+rows {
				t.Errorf("after %q, the file holds %q", before, got)
			}
		}
	}
}

func TestAnotherTableIsNotAddedTo(t *testing.T) {
	t.Chdir(t.TempDir())
	const theirs = "name,age,height,\nAnn,30,1.7,"
	fixture.Write(t, "theirs.csv", theirs)
	if _, err := unittest.Named(t, "csv").With("path", "theirs.csv").Stream(live).Try(walk); err == nil || !strings.Contains(err.Error(), "other columns") {
		t.Errorf("the refusal is %v", err)
	}
	objects := written(t, "csv", "objects.csv", live, walk)
	if got := unittest.Named(t, "csv").With("path", "objects.csv").Stream(live).Run(events); len(got.Errors) == 0 {
		t.Error("events went into a table of objects")
	}
	if string(fixture.Read(t, "theirs.csv")) != theirs || string(fixture.Read(t, "objects.csv")) != objects {
		t.Error("a file has changed")
	}
}

func TestACamerasTablesInAFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	const killed = "out/killed-20260102T150405.000Z"
	fixture.Write(t, killed+".live.part.csv", objectsHeader+"door,1,0.04,,,7,per")
	unittest.Named(t, "csv").With("path", "out/").Stream(live).Run(walk)
	rows := table(t, string(fixture.Read(t, matching(t, "out/door-*Z.csv", 1)[0])))
	if _, err := time.Parse(time.RFC3339, rows[1][3]); err != nil || string(fixture.Read(t, killed+".csv")) != objectsHeader {
		t.Errorf("the rows are %q, and those of the killed run %q", rows, fixture.Read(t, killed+".csv"))
	}
}
