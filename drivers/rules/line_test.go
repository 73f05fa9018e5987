package rules_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/frameloom/frameloom/media"
)

var door = options{"lines": "door = 0.2,0.5 0.8,0.5"}

func unseen(frames int) scene { return slices.Repeat(scene{frame()}, frames) }

func TestALineCountsEachCrossingOnce(t *testing.T) {
	jitter := slices.Repeat(walk(500, 498, 500, 502), 25)
	tell(t, door,
		story{"down and up", walk(500, 400, 500, 600, 500, 400), "in@1 out@2"},
		story{"a step onto the line", walk(500, 400, 500, 500, 500, 600), "in@2"},
		story{"jitter, then on", slices.Concat(walk(500, 400), jitter, walk(500, 600)), "in@51"},
		story{"jitter, then back", slices.Concat(walk(500, 400), jitter, walk(500, 400)), ""},
		story{"jitter from birth, then on", slices.Concat(jitter, walk(500, 600)), "in@50"},
		story{"nothing but jitter", jitter, ""},
		story{"round the end", walk(500, 400, 900, 400, 900, 600, 500, 600), ""},
		story{"over the end and back round it", walk(790, 400, 798, 498, 798, 502, 802, 502, 802, 498, 790, 400), ""},
		story{"vanishing just beyond", slices.Concat(walk(500, 400, 500, 503), unseen(30)), "in@22"},
		story{"the file ending just beyond", walk(500, 400, 500, 503), "in@1"},
		story{"a short loss", slices.Concat(walk(500, 400), unseen(19), walk(500, 600)), "in@20"},
		story{"a long loss", slices.Concat(walk(500, 400), unseen(20), walk(500, 600)), ""},
		story{"a long break in the frames", slices.Concat(walk(500, 400), make(scene, 20), walk(500, 600)), ""},
		story{"two tracks", scene{frame(person(1, 500, 400)), frame(person(2, 500, 600))}, ""},
	)
}

func TestTheMarginGrowsWithTheObject(t *testing.T) {
	var lorry scene
	for _, y := range []float32{400, 515, 485, 515, 485, 600} {
		lorry = append(lorry, frame(media.Object{Track: 1, Box: media.Box{Left: 300, Top: y - 300, Width: 400, Height: 300}}))
	}
	tell(t, door, story{"a lorry", lorry, "in@5"}, story{"a person", walk(500, 400, 500, 515, 500, 485, 500, 515), "in@1 out@2 in@3"})
}

func TestALineMayHaveCorners(t *testing.T) {
	tell(t, options{"lines": "v = 0.4,0.2 0.5,0.6 0.6,0.2"},
		story{"through both arms", walk(300, 300, 500, 300, 700, 300), "out@1 in@2"},
		story{"over both in a step", walk(300, 300, 700, 300), ""},
		story{"through the tip", walk(500, 300, 500, 700, 500, 300), "in@1 out@2"},
		story{"off the tip, to either side", walk(500, 400, 520, 620, 500, 400, 480, 620), "in@1 out@2 in@3"},
	)
}

func TestALineCountsOnlyItsClasses(t *testing.T) {
	crossing := walk(500, 400, 500, 600)
	tell(t, options{"lines": "door = 0,0.5 1,0.5 classes=traffic light, Person"}, story{"a person", crossing, "in@1"})
	tell(t, options{"lines": "door = 0,0.5 1,0.5 classes=car"}, story{"no car", crossing, ""})
}

func TestCrossingsAlternateAndAddUpToWhereATrackEnds(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		path := walk(500, 400)
		for _, y := range rapid.SliceOfN(rapid.IntRange(488, 512), 0, 40).Draw(r, "heights") {
			path = append(path, walk(float32(rapid.IntRange(300, 700).Draw(r, "x")), float32(y))...)
		}
		ends := rapid.IntRange(0, 1).Draw(r, "ends across")
		events := append(path, walk(500, float32(400+200*ends))...).play(t, door).events
		for i, e := range events {
			if e.Direction != [...]string{"in", "out"}[i%2] {
				r.Fatalf("crossing %d is %s", i, e.Direction)
			}
		}
		if len(events)%2 != ends {
			r.Fatalf("%d crossings", len(events))
		}
	})
}

func TestLinesGoByLooksAndNotByGuesses(t *testing.T) {
	guessed := func(n int, y float32) scene {
		guess := frame(person(1, 500, y))
		guess.Basis = media.Skipped
		return slices.Repeat(scene{guess}, n)
	}
	tell(t, door,
		story{"a guess that overshoots", slices.Concat(walk(500, 400), guessed(3, 600), walk(500, 450)), ""},
		story{"a guess that the next look confirms", slices.Concat(walk(500, 400), guessed(3, 600), walk(500, 600)), "in@4"},
		story{"a guess that is a track's last", slices.Concat(walk(500, 400), guessed(3, 600), unseen(1)), "in@4"},
		story{"looks further apart than a track lives", slices.Concat(walk(500, 400), guessed(30, 400), walk(500, 600, 500, 400)), "out@32"})
	rare := slices.Repeat(slices.Concat(walk(500, 400), guessed(30, 400)), 8)
	if log := rare.play(t, door).log.String(); strings.Count(log, "more than 2s apart") != 1 {
		t.Errorf("the log has %s", log)
	}
}
