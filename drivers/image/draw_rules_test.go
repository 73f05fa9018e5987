package image_test

import (
	goimage "image"
	"slices"
	"testing"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
)

// ruled returns a grey picture of some size with rules on it.
func ruled(t *testing.T, size string, rules ...media.Rule) (picture videotest.Picture) {
	t.Helper()
	g := videotest.Decoding(0, videotest.Clip(t, "a.png", grey+"-frames:v 1 -s "+size))
	videotest.Find(g, nil)
	g.AddValue("rules", flowunit.Spec{}, flowunit.Func(func(*media.Objects) (*media.Events, error) { return &media.Events{Rules: rules}, nil }))
	g.Add("draw", "draw")
	g.Connect("decode -> draw", "find -> draw", "find -> rules -> draw")
	plan := videotest.Plan(t, g)
	videotest.Observe(t, plan, "draw", frameloom.Observer[*media.Frame]{Item: func(_ flowunit.Item, frame *media.Frame) {
		picture = videotest.Seen(t, frame)
	}})
	videotest.Runner{}.Run(t, plan).Clean(t)
	return picture
}

func TestDrawShowsALineWithItsDirectionAndCounts(t *testing.T) {
	door := media.Rule{Name: "door", Kind: "line", Corners: [][2]float32{{0.1, 0.505}, {0.9, 0.505}}}
	before, white := ruled(t, "200x200", door), [3]byte{255, 255, 255}
	expect(t, before, white, []goimage.Point{{24, 100}, {176, 100}, {100, 108}}, []goimage.Point{{10, 100}, {190, 100}, {170, 110}})
	door.Counts = map[string]int64{"in": 7}
	if slices.Equal(before.RGB, ruled(t, "200x200", door).RGB) {
		t.Error("the count is not written")
	}
	slices.Reverse(door.Corners)
	expect(t, ruled(t, "200x200", door), white, nil, []goimage.Point{{100, 108}})
}

func TestDrawClosesAZoneAndColoursItWhileItIsOccupied(t *testing.T) {
	yard := media.Rule{Name: "yard", Kind: "zone", Corners: [][2]float32{{0, 0.505}, {1, 0.505}, {1, 1}, {0, 1}}}
	outline, within := []goimage.Point{{150, 100}, {199, 150}, {100, 199}, {0, 150}}, []goimage.Point{{100, 150}}
	expect(t, ruled(t, "200x200", yard), [3]byte{10, 225, 255}, outline, within)
	yard.Counts = map[string]int64{"inside": 1}
	expect(t, ruled(t, "200x200", yard), [3]byte{255, 225, 10}, outline, within)
}

func TestDrawTakesAnyRuleAndSize(t *testing.T) {
	odd := media.Rule{Name: "门", Kind: "line", Corners: [][2]float32{{-5, 1e30}, {0.5, 0.5}, {0.5, 0.5}, {1, 0}}}
	for _, size := range []string{"1x1", "3x200", "161x121"} {
		ruled(t, size, odd, odd, media.Rule{Kind: "zone"})
	}
}
