package image_test

import (
	"testing"

	"github.com/frameloom/frameloom/internal/videotest"
)

func TestRotateIsLikeFFmpegs(t *testing.T) {
	turned := videotest.Turned(t)
	for filter, with := range map[string]options{
		"hflip": {"mirror": true}, "transpose=clock": {"degrees": 90}, "hflip,vflip": {"degrees": 180},
		"transpose=cclock": {"degrees": 270}, "transpose=clock,hflip": {"degrees": 90, "mirror": true},
	} {
		for _, name := range []string{"exif1.jpg", "exif2.jpg", "exif6.jpg", "exif7.jpg"} {
			t.Run(filter+" "+name, func(t *testing.T) {
				through(t, turned[name], "rotate", with).after.Like(t, filtered(t, turned[name], filter), 2)
			})
		}
	}
}

func TestRotateTakesOnlyQuarterTurns(t *testing.T) {
	g := videotest.Decoding(0, "a.mp4")
	g.Add("rotate", "rotate").With("degrees", 45)
	g.Connect("decode -> rotate")
	if _, err := g.Check(nil); err == nil {
		t.Error("45 degrees were accepted")
	}
}
