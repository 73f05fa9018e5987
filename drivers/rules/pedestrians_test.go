package rules_test

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
)

// labelled returns the people of the pedestrians clip, which has a frame every tick.
func labelled(t *testing.T) scene {
	s := make(scene, 795)
	for i := range s {
		s[i] = &media.Objects{Width: 768, Height: 576}
	}
	for row := range strings.Lines(string(fixture.Read(t, fixture.Data(t, "mot/PETS09-S2L1/gt.txt")))) {
		number, o := 0, media.Object{Label: "person"}
		if _, err := fmt.Sscanf(row, "%d,%d,%f,%f,%f,%f", &number, &o.Track, &o.Box.Left, &o.Box.Top, &o.Box.Width, &o.Box.Height); err != nil {
			t.Fatal(err)
		}
		s[number-1].List = append(s[number-1].List, o)
	}
	return s
}

// streets are lines right across the picture, as X,Y X,Y. Nobody lingers on them, where the simplest count would take sway for crossings.
var streets = [][4]float32{
	{0.3, 0, 0.3, 1}, {0.4, 0, 0.4, 1}, {0.5, 0, 0.5, 1}, {0.6, 0, 0.6, 1}, {0.8, 0, 0.8, 1}, {0, 0, 1, 1}, {0, 1, 1, 0},
}

func streetRules() (lines []string) {
	for i, s := range streets {
		lines = append(lines, fmt.Sprintf("l%d = %v,%v %v,%v", i, s[0], s[1], s[2], s[3]))
	}
	return lines
}

// changesOfSide is the simplest count there is.
func changesOfSide(s scene, line [4]float32) (in, out int64) {
	sides := map[int64]bool{}
	for _, objects := range s {
		for _, o := range objects.List {
			x, y := (o.Box.Left+o.Box.Width/2)/768, (o.Box.Top+o.Box.Height)/576
			right := (line[2]-line[0])*(y-line[1]) > (line[3]-line[1])*(x-line[0])
			if was, known := sides[o.Track]; known && right && !was {
				in++
			} else if known && was && !right {
				out++
			}
			sides[o.Track] = right
		}
	}
	return in, out
}

func TestCountsFromTheLabelledTracksAreExact(t *testing.T) {
	people := labelled(t)
	r := people.play(t, options{"lines": streetRules()})
	for i, got := range r.frames[len(r.frames)-1].Rules {
		if in, out := changesOfSide(people, streets[i]); got.Counts["in"] != in || got.Counts["out"] != out || in == 0 {
			t.Errorf("%v counts %v, want %d in and %d out", streets[i], got.Counts, in, out)
		}
	}
}

func example(t *testing.T, name string, values map[string]any) *graphs.Plan {
	t.Helper()
	t.Setenv("FRAMELOOM_MODEL", fixture.Data(t, "models/yolox_nano.onnx"))
	t.Setenv("FRAMELOOM_CACHE", t.TempDir())
	g, err := graphs.Load(filepath.Join(fixture.Root(), "examples", name))
	if err != nil {
		t.Fatal(err)
	}
	set := graphs.Set{}
	for name, value := range values {
		set[name] = graphs.ValueOf(value)
	}
	plan, err := g.Check(set)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func TestCountsFromTheWholePipelineAreWithinATenth(t *testing.T) {
	people := labelled(t)
	plan := example(t, "count.yaml", map[string]any{"source": fixture.Data(t, "video/pedestrians.avi"), "lines": streetRules(), "output": filepath.Join(t.TempDir(), "events.jsonl")})
	// The detector sees each frame alone, so its results need not be made twice.
	halved := make(scene, len(people))
	videotest.Observe(t, plan, "find", frameloom.Observer[*media.Objects]{Item: func(item flowunit.Item, objects *media.Objects) {
		if number := item.Stamp().Frame; number%2 == 0 {
			halved[number] = objects.Clone()
		}
	}})
	whole := run(t, plan)
	whole.Clean(t)

	g := new(graphs.Graph)
	g.AddValue("play", flowunit.Spec{Kind: flowunit.Source}, halved.file())
	g.Add("track", "track")
	g.Add("rules", "rules").With("lines", streetRules())
	g.Connect("play -> track -> rules")
	for name, r := range map[string]*result{"every frame": whole, "every second frame": run(t, videotest.Plan(t, g))} {
		for i, rule := range r.frames[len(r.frames)-1].Rules {
			in, out := changesOfSide(people, streets[i])
			got := rule.Counts["in"] + rule.Counts["out"]
			t.Logf("%s, %v: %v, labelled %d in and %d out", name, streets[i], rule.Counts, in, out)
			if math.Abs(float64(got-in-out)) > float64(in+out)/10 {
				t.Errorf("%s: %v counts %d, and the labels %d", name, streets[i], got, in+out)
			}
		}
	}
}

func TestTheZonesExampleGivesOnlyAlarmsAndAVideo(t *testing.T) {
	dir := t.TempDir()
	clip := fixture.FFmpeg(t, filepath.Join(dir, "yard.avi"), "-i", fixture.Data(t, "video/pedestrians.avi"), "-frames:v", "40", "-c", "copy")
	output, video := filepath.Join(dir, "alarms.jsonl"), filepath.Join(dir, "annotated.mp4")
	r := run(t, example(t, "zones.yaml", map[string]any{"source": clip, "output": output, "video": video}))
	r.Clean(t)
	if alarms := string(fixture.Read(t, output)); strings.Count(alarms, "\n") != 1 || !strings.Contains(alarms, `"rule":"crowd"`) {
		t.Errorf("the alarms are %s", alarms)
	}
	if story := r.story(); strings.Count(story, "enter") < 3 || strings.Count(story, "enter") != strings.Count(story, "leave") {
		t.Errorf("the events are %s", story)
	}
	if frames := fixture.Output(t, "ffprobe", "-v", "error", "-count_packets", "-show_entries", "stream=nb_read_packets", "-of", "csv=p=0", video); string(frames) != "40\n" {
		t.Errorf("the video has %s frames", frames)
	}
}
