package rules_test

import (
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
)

func TestRulesCarryOnAtAnotherSize(t *testing.T) {
	small := func(x, y float32) *media.Objects {
		return &media.Objects{Width: 640, Height: 360, List: []media.Object{person(1, x*0.64, y*0.36)}}
	}
	tell(t, options{"lines": door["lines"], "zones": yard["zones"]},
		story{"standing", scene{frame(person(1, 700, 700)), small(700, 700), frame(person(1, 700, 700))}, "enter@0 leave@2/200ms"},
		story{"crossing", scene{frame(person(1, 700, 400)), small(700, 700), small(700, 900)}, "enter@0 in@1 leave@2/200ms"})
}

func TestEventsSayWhoDidWhatAndIDsRiseAcrossRuns(t *testing.T) {
	pacing := slices.Repeat(walk(500, 400, 500, 600), 500)
	p := pacing.file()
	p.stream.Meta = &media.Source{Lease: 7}
	events := slices.Concat(run(t, videotest.Plan(t, p.graph(door))).events, pacing.play(t, door).events)
	if e := events[0]; e.Source != "clip" || e.Rule != "door" || e.PTS != tick || !e.Time.IsZero() || e.Lease != 7 || e.Object.Box != person(1, 500, 600).Box {
		t.Errorf("got %+v", e)
	}
	plain := regexp.MustCompile(`^[0-9a-f-]{36}$`)
	for i, e := range events[1:] {
		if e.ID <= events[i].ID || !plain.MatchString(e.ID) {
			t.Fatalf("%s follows %s", e.ID, events[i].ID)
		}
	}
}

func TestLinesNeedTracksAndConditionsDoNot(t *testing.T) {
	untracked := slices.Repeat(scene{frame(person(0, 500, 500))}, 3)
	if r := run(t, videotest.Plan(t, untracked.file().graph(door))); len(r.Errors) != 1 || !strings.Contains(r.Errors[0].Error(), "find -> track -> rules") {
		t.Errorf("got %v", r.Errors)
	}
	tell(t, options{"conditions": "any = len(objects) > 0"}, story{"a condition", untracked, "condition@0"})
}

func TestTheLogHasTheTotals(t *testing.T) {
	log := walk(500, 400, 500, 600).play(t, options{"lines": "door = 0,0.5 1,0.5", "zones": yard["zones"]}).log.String()
	for _, want := range []string{"clip: line door: 1 in, 0 out", "clip: zone yard: 1 entered"} {
		if !strings.Contains(log, want) {
			t.Errorf("%s is not in %s", want, log)
		}
	}
}

func TestAClassThatTheDetectorDoesNotReportIsPointedOut(t *testing.T) {
	for _, tiles := range []string{"1x1", "2x1"} {
		g := new(graphs.Graph)
		g.Add("camera", "video_source").With("url", fixture.FFmpeg(t, t.TempDir()+"/a.mp4", "-f", "lavfi", "-i", "testsrc=d=2"))
		g.Add("decode", "decode").With("fps", 1)
		g.Add("find", "detect").With("model", fixture.Data(t, "models/yolox_nano.onnx")).With("classes", "person,car").With("tiles", tiles).With("every", 100).With("exact", true)
		g.Add("track", "track")
		g.Add("rules", "rules").With("lines", "typo = 0,0.5 1,0.5 classes=Car,persn").With("zones", "pen = 0,0 1,0 1,1 classes=sheep").
			With("conditions", `busy = count("Person") + count("car") > 1`)
		g.Connect("camera -> decode -> find -> track -> rules")
		log := strings.ReplaceAll(run(t, videotest.Plan(t, g)).log.String(), `\"`, `"`)
		for _, want := range []string{
			`line typo counts "persn", which the detector does not report; did you mean "person"?`,
			`zone pen counts "sheep", which the detector does not report; choose from car, person`,
			`condition busy counts "Person"`,
		} {
			if !strings.Contains(log, want) || strings.Count(log, "does not report") != 3 {
				t.Errorf("with tiles %s, the log should have three warnings, one being %s: %s", tiles, want, log)
			}
		}
	}
}

func TestALongRunOfSkippedFramesDoesNotPileUpAtAJoin(t *testing.T) {
	s := append(stand(5, 500, 500), unseen(2000)...)
	p := s.file()
	g, err := graphs.Parse("g.yaml", []byte(`
nodes:
  some: {unit: filter, with: {if: len(objects) > 0}}
  rules: {unit: rules, with: {zones: "all = 0,0 1,0 1,1 0,1"}}
edges: [play -> some -> rules -> join, play -> join]`))
	if err != nil {
		t.Fatal(err)
	}
	g.AddValue("play", flowunit.Spec{Kind: flowunit.Source}, p)
	g.AddValue("join", flowunit.Spec{}, new(join))
	run(t, videotest.Plan(t, g)).Clean(t)
}

type join struct {
	Objects flowunit.In[*media.Objects]
	Events  flowunit.In[*media.Events]
}

func (*join) Process(flowunit.Item) error { return nil }

func TestMemoryIsFlatOverManyTracks(t *testing.T) {
	const tracks, atOnce = 100_000, 20
	p := scene{}.file()
	p.length, p.stream.Meta = tracks/atOnce*2, &media.Source{Duration: tracks / atOnce * 2 * tick}
	p.at = func(i int) *media.Objects {
		objects := frame()
		for n := range atOnce {
			objects.List = append(objects.List, person(int64(i/2*atOnce+n+1), 500, float32(400+i%2*200)))
		}
		return objects
	}
	plan := videotest.Plan(t, p.graph(options{"lines": door["lines"], "zones": yard["zones"]}))
	var heaps []uint64
	var last []media.Rule
	videotest.Observe(t, plan, "rules", frameloom.Observer[*media.Events]{Item: func(item flowunit.Item, events *media.Events) {
		if last = events.Rules; item.Stamp().Time%(100*time.Second) == 99*time.Second {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			heaps = append(heaps, stats.HeapAlloc)
		}
	}})
	videotest.Runner{}.Run(t, plan).Clean(t)
	if grown := int64(heaps[len(heaps)-1]) - int64(heaps[0]); grown > 1<<20 || last[0].Counts["in"] != tracks || last[1].Counts["inside"] != 0 {
		t.Errorf("the heap went %v, and the counts are %v", heaps, last)
	}
}
