package gate

import (
	"image"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/media"
)

func thingAt(x int) scene { return scene{thing: image.Rect(x, 40, x+16, 72), contrast: 60} }

func TestWhichFramesAreLookedAt(t *testing.T) {
	type with = map[string]any
	arrives := func(i int) scene { return thingAt(min(i/6, 1)*200 - 100) }
	for name, c := range map[string]struct {
		with with
		at   func(int) scene
		want string
	}{
		"all by default":        {nil, arrives, "LLL"},
		"every third":           {with{"every": 3}, arrives, "L--L--L-"},
		"what arrives":          {with{"motion": true}, arrives, "L.....L..."},
		"both, without a delay": {with{"motion": true, "every": 4}, arrives, "L---..L---.."},
		"again after a while":   {with{"motion": true, "refresh": "200ms"}, func(int) scene { return scene{} }, "L....L....L"},
		"a fade adds up": {
			with{"motion": true}, func(i int) scene { return scene{thing: thingAt(40).thing, contrast: float64(3 * i)} }, "L...L...L",
		},
		"a slow change of light": {with{"motion": true}, func(i int) scene { return scene{lift: float64(i), noise: 3} }, "L............."},
	} {
		if got := verdicts(t, c.with, film(t, len(c.want), c.at)...); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

// Busy frames are not all sampled, which must never pass off a frame as the same as a look that it was not compared with.
func TestAStillFrameIsLikeTheLastLook(t *testing.T) {
	for stop := 1; stop < 60; stop += 1 + stop/20 {
		place := func(i int) int { return 20 + min(i, stop)%2*60 }
		got := verdicts(t, map[string]any{"motion": true}, film(t, stop+mostUnasked+4, func(i int) scene { return thingAt(place(i)) })...)
		if !strings.HasPrefix(got, strings.Repeat("L", stop+1)) || !strings.HasSuffix(got, ".") {
			t.Errorf("moving until frame %d: %s", stop, got)
		}
	}
}

func TestAnotherShapeIsLookedAt(t *testing.T) {
	first, turned := scene{}.frame(t, small, yuv, 0), scene{}.frame(t, small, yuv, 0)
	turned.Orientation = media.Orientation{FlipX: true, FlipY: true}
	wide, deeper := scene{}.frame(t, image.Pt(200, 96), yuv, 0), scene{}.frame(t, small, deep, 0)
	for want, with := range map[string]map[string]any{"L.L.L.L.L": {"motion": true}, "L-L-L-L-L": {"every": 9}} {
		if got := verdicts(t, with, first, first, wide, wide, first, first, turned, turned, deeper); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
