package gate

import (
	"image"
	"testing"

	"github.com/frameloom/frameloom/media"
)

func sampleOf(t testing.TB, frame *media.Frame) *sample {
	var s sample
	must(t, s.take(host, frame))
	return &s
}

func TestWhatCountsAsMotion(t *testing.T) {
	size := image.Pt(640, 360)
	person := image.Rect(301, 203, 311, 229)
	for name, c := range map[string]struct {
		before, after scene
		want          bool
	}{
		"a camera at night":      {scene{noise: 16}, scene{noise: 16}, false},
		"a key frame":            {scene{}, scene{blotchy: 4, lift: 2}, false},
		"exposure":               {scene{}, scene{gain: 0.1}, false},
		"haze":                   {scene{}, scene{gain: -0.15, lift: 25}, false},
		"a camera that trembles": {scene{}, scene{shift: 1}, false},
		"a camera that turns":    {scene{}, scene{shift: 4}, true},
		"a lamp":                 {scene{}, scene{gain: 0.5}, true},
		"a covered lens":         {scene{}, scene{gain: -1, lift: 110}, true},
		"a person":               {scene{noise: 4}, scene{noise: 4, thing: person, contrast: -20}, true},
		"a person in new light":  {scene{}, scene{gain: 0.1, thing: person, contrast: -20}, true},
		"a person at night":      {scene{noise: 16}, scene{noise: 16, thing: person, contrast: 50}, true},
		"a spark in the corner":  {scene{}, scene{thing: image.Rect(634, 354, 640, 360), contrast: 90}, true},
		"a picture that is rent": {scene{}, scene{blotchy: 30}, true},
	} {
		for _, format := range []media.Format{yuv, deep, rgb} {
			before, after := sampleOf(t, c.before.frame(t, size, format, 1)), sampleOf(t, c.after.frame(t, size, format, 2))
			if got := differs(before, after, 8); got != c.want {
				t.Errorf("%s in %+v: motion is %t", name, format, got)
			}
		}
	}
}

func TestADistantPersonIsSeenWhereverTheyStand(t *testing.T) {
	size := image.Pt(1920, 1080)
	empty, frame := sampleOf(t, scene{noise: 4}.frame(t, size, yuv, 1)), scene{noise: 4}.frame(t, size, yuv, 2)
	for i := range side * side {
		person := image.Rect(0, 0, 10, 24).Add(image.Pt(960+i%side, 504+i/side))
		lighten := func(by int) {
			for y := person.Min.Y; y < person.Max.Y; y++ {
				for x := person.Min.X; x < person.Max.X; x++ {
					frame.Row(0, y)[x] += byte(by)
				}
			}
		}
		if lighten(30); !differs(empty, sampleOf(t, frame), 8) {
			t.Errorf("%v is not seen", person)
		}
		lighten(-30)
	}
	if differs(empty, sampleOf(t, frame), 8) {
		t.Error("noise is taken for motion")
	}
}

func BenchmarkAStillFrame(b *testing.B) {
	frame := scene{noise: 4}.frame(b, image.Pt(1920, 1080), yuv, 1)
	before, after := sampleOf(b, frame), sampleOf(b, frame)
	for b.Loop() {
		must(b, after.take(host, frame))
		differs(before, after, 8)
	}
}
