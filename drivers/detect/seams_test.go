package detect

import (
	"fmt"
	"image"
	"testing"

	"github.com/frameloom/frameloom/media"
)

func TestWhatIsOneObject(t *testing.T) {
	areas := tiling{image.Rect(0, 0, 1000, 500), image.Rect(0, 0, 550, 500), image.Rect(450, 0, 1000, 500)}
	seen := func(view int, score, left, width float32) sighting {
		box := media.Box{Left: left, Top: 100, Width: width, Height: 100}
		return sighting{Object: media.Object{Score: score, Box: box}, view: view, weak: score < 0.3, cut: areas.cuts(view, box)}
	}
	bag := seen(2, 0.6, 480, 40)
	bag.Class = 1
	for name, c := range map[string]struct {
		all  []sighting
		want string
	}{
		"a sure piece of a weak whole":        {[]sighting{seen(1, 0.9, 520, 30), seen(2, 0.2, 520, 60)}, "[0.9 520+60] []"},
		"weak in every view":                  {[]sighting{seen(1, 0.1, 480, 40), seen(2, 0.2, 481, 40)}, "[] [0.2 481+40]"},
		"a weak box does not part two":        {[]sighting{seen(1, 0.9, 480, 40), seen(2, 0.8, 486, 40), seen(2, 0.2, 479, 40)}, "[0.9 480+40] [0.2 479+40]"},
		"two whom the whole takes for one":    {[]sighting{seen(0, 0.4, 460, 70), seen(1, 0.8, 460, 40), seen(1, 0.7, 490, 40)}, "[0.8 460+40 0.7 490+40] []"},
		"a piece that matches nothing":        {[]sighting{seen(0, 0.8, 300, 400), seen(1, 0.5, 520, 30)}, "[0.8 300+400] []"},
		"something small before a large one":  {[]sighting{seen(0, 0.8, 300, 400), seen(1, 0.5, 520, 30), seen(2, 0.6, 520, 50)}, "[0.8 300+400 0.6 520+50] []"},
		"a weak box swallows no sure piece":   {[]sighting{seen(0, 0.2, 300, 400), seen(1, 0.5, 520, 30)}, "[0.5 520+30] [0.2 300+400]"},
		"another class in the very same spot": {[]sighting{seen(1, 0.9, 480, 40), bag}, "[0.9 480+40 0.6 480+40] []"},
	} {
		describe := func(objects []media.Object) (texts []string) {
			for _, o := range objects {
				texts = append(texts, fmt.Sprintf("%g %g+%g", o.Score, o.Box.Left, o.Box.Width))
			}
			return texts
		}
		list, weak := areas.merge(c.all)
		if got := fmt.Sprint(describe(list), describe(weak)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
