package rules_test

import (
	"fmt"
	"slices"
	"testing"
)

var yard = options{"zones": "yard = 0.2,0.2 0.8,0.2 0.8,0.8 0.2,0.8 dwell=3s"}

func stand(frames int, x, y float32) scene { return slices.Repeat(walk(x, y), frames) }

func TestAZoneTellsOfEachVisitOnce(t *testing.T) {
	outside, jitter := walk(100, 500), slices.Repeat(walk(198, 500, 202, 500), 10)
	tell(t, yard,
		story{"two visits", walk(100, 500, 500, 500, 900, 500, 500, 500, 500, 100), "enter@1 leave@2/100ms enter@3 leave@4/100ms"},
		story{"a long stay", slices.Concat(outside, stand(70, 500, 500), outside), "enter@1 dwell@31/3s leave@71/7s"},
		story{"jitter outside", slices.Concat(outside, jitter, outside), ""},
		story{"jitter inside", slices.Concat(walk(500, 500), jitter, outside), "enter@0 leave@21/2.1s"},
		story{"standing just within", slices.Concat(outside, stand(15, 202, 500), outside), "enter@11 leave@16/1.5s"},
		story{"a short loss", slices.Concat(stand(20, 500, 500), unseen(15), stand(1, 500, 500), outside), "enter@0 dwell@35/3.5s leave@36/3.6s"},
		story{"a track that dies", slices.Concat(stand(20, 500, 500), unseen(60)), "enter@0 leave@40/1.9s"},
		story{"a file that ends", stand(5, 500, 500), "enter@0 leave@4/400ms"},
	)
}

func TestZonesOfOtherShapes(t *testing.T) {
	tell(t, options{"zones": "u = 0.1,0.1 0.3,0.1 0.3,0.7 0.7,0.7 0.7,0.1 0.9,0.1 0.9,0.9 0.1,0.9 0.1,0.1"},
		story{"across a hollow", walk(200, 300, 500, 300, 800, 300, 950, 300), "enter@0 leave@1/100ms enter@2 leave@3/100ms"})
	tell(t, options{"zones": "strip = 0.496,0 0.504,0 0.504,1 0.496,1"},
		story{"narrower than the margin", walk(480, 500, 500, 500, 520, 500), "enter@1 leave@2/100ms"})
	tell(t, options{"zones": "near = 0.5,0.5 1,0.5 1,1 0.5,1"},
		story{"cut off by the picture", walk(400, 1000, 600, 1000, 400, 1000), "enter@1 leave@2/100ms"})
	tell(t, options{"zones": "all = 0,0 1,0 1,1 0,1 classes=car"}, story{"no car", walk(500, 500), ""})
}

func TestEveryFrameHasTheCountsAsTheyWereThen(t *testing.T) {
	both := scene{frame(person(1, 500, 400)), frame(person(1, 500, 400), person(2, 300, 400)), frame(person(1, 500, 900), person(2, 300, 400)), frame()}
	var got []string
	for _, events := range both.play(t, options{"lines": door["lines"], "zones": yard["zones"]}).frames {
		line, zone := events.Rules[0], events.Rules[1]
		got = append(got, fmt.Sprint(line.Kind, len(line.Corners), line.Counts, zone.Kind, len(zone.Corners), zone.Counts["inside"]))
	}
	want := []string{"line2 map[in:0 out:0]zone4 1", "line2 map[in:0 out:0]zone4 2", "line2 map[in:1 out:0]zone4 1", "line2 map[in:1 out:0]zone4 0"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
