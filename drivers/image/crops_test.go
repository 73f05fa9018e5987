package image_test

import (
	goimage "image"
	"math"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
)

func TestCropsHaveTheirMarginAndSurviveEmptySiblings(t *testing.T) {
	everyKind(t, func(t *testing.T, path string) {
		c := through(t, path, "crops", options{"margin": 0.25}, box(999, 0, 9, 9), box(31, 41, 40, 20), box(5, 5, 0, 0), box(float32(math.NaN()), 0, 9, 9))
		c.after.Like(t, c.before.Part(goimage.Rect(21, 36, 81, 66)), 1)
	})
}

func TestCropsScaleBoxesFromAResizedCopy(t *testing.T) {
	path := videotest.Clip(t, "a.png", speckled)
	g := videotest.Decoding(0, path)
	g.AddValue("find", flowunit.Spec{Kind: flowunit.Map}, &halfSize{})
	g.Add("crops", "crops")
	g.Connect("decode -> find -> crops", "decode -> crops")
	var got videotest.Picture
	videotest.Each(t, g, "crops", func(frame *media.Frame) { got = videotest.Seen(t, frame) }).Clean(t)
	got.Like(t, videotest.Shown(t, path, 0).Part(goimage.Rect(200, 100, 280, 160)), 0)
}

func TestBlurTakesNoNamesThatCouldBeMisspelt(t *testing.T) {
	g := videotest.Decoding(0, "a.png")
	videotest.Find(g, nil)
	g.Add("blur", "blur").With("classes", "persn")
	g.Connect("decode -> blur", "find -> blur")
	if err := g.Lint(nil); err == nil || !strings.Contains(err.Error(), `no option "classes"`) {
		t.Errorf("got %v", err)
	}
}
