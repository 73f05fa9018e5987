package image_test

import (
	goimage "image"
	"slices"
	"testing"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
)

const speckled = "-f lavfi -i color=gray:s=400x400,format=yuv444p,noise=c0s=100 -frames:v 1 "

// roughness is the mean difference between neighbours in a row.
func roughness(p videotest.Picture) float64 {
	sum := 0
	for y := range p.Size.Y {
		for x := range p.Size.X - 1 {
			sum += videotest.Distance(p.At(x, y), p.At(x+1, y))
		}
	}
	return float64(sum) / float64(p.Size.Y*(p.Size.X-1))
}

func TestBlurLeavesNoDetailAtAnySize(t *testing.T) {
	path := videotest.Clip(t, "a.png", speckled)
	for _, side := range []int{3, 10, 50, 300} {
		c := through(t, path, "blur", nil, box(50, 50, float32(side), float32(side)))
		margin := side / 10
		area := goimage.Rect(50, 50, 50+side, 50+side).Inset(-margin)
		if before, after := roughness(c.before.Part(area)), roughness(c.after.Part(area)); after > before/10 {
			t.Errorf("in a box of %d, neighbours differ by %.1f, and did by %.1f", side, after, before)
		}
	}
}

func TestBlurChangesOnlyTheBoxes(t *testing.T) {
	everyKind(t, func(t *testing.T, path string) {
		c := through(t, path, "blur", options{"margin": 0, "detail": 1}, box(31, 41, 40, 30), box(999, 0, 9, 9))
		inside := c.after.Part(goimage.Rect(31, 41, 71, 71))
		inside.Like(t, videotest.Picture{Size: inside.Size, RGB: slices.Repeat(inside.RGB[:3], 40*30)}, 0)
		reach := goimage.Rect(28, 40, 72, 72) // of the blocks of chroma
		for y := range c.after.Size.Y {
			for x := range c.after.Size.X {
				if !goimage.Pt(x, y).In(reach) && c.after.At(x, y) != c.before.At(x, y) {
					t.Fatalf("(%d, %d) has changed", x, y)
				}
			}
		}
	})
}

func TestBlurScalesBoxesFromAResizedCopy(t *testing.T) {
	path := videotest.Clip(t, "a.png", speckled)
	g := videotest.Decoding(0, path)
	g.AddValue("find", flowunit.Spec{Kind: flowunit.Map}, &halfSize{})
	g.Add("blur", "blur")
	g.Connect("decode -> find", "decode -> blur.frames", "find -> blur.objects")
	var got videotest.Picture
	videotest.Each(t, g, "blur", func(frame *media.Frame) { got = videotest.Seen(t, frame) }).Clean(t)
	got.Like(t, through(t, path, "blur", nil, box(200, 100, 80, 60)).after, 0)
}

type halfSize struct {
	Frames  flowunit.In[*media.Frame]
	Objects flowunit.Out[*media.Objects]
}

func (h *halfSize) Process(item flowunit.Item) error {
	h.Objects.Put(item, &media.Objects{Width: 200, Height: 200, List: []media.Object{box(100, 50, 40, 30)}})
	return nil
}

// A PNG's frame is not the decoder's, so only its other holders keep it from being written in place.
func TestBlurNeverWritesToSharedPlanes(t *testing.T) {
	path := videotest.Clip(t, "a.png", speckled)
	want := videotest.Shown(t, path, 0)
	for blurred, other := range map[string]string{"decode": "rotate", "rotate": "decode"} {
		g := videotest.Decoding(0, path)
		videotest.Find(g, nil, box(0, 0, 400, 400))
		g.Add("rotate", "rotate")
		g.Add("blur", "blur")
		g.AddValue("late", flowunit.Spec{Kind: flowunit.Map}, &after{})
		g.Connect("decode -> rotate", blurred+" -> blur.frames", "find -> blur.objects", "blur -> late.first", other+" -> late.frames")
		var got videotest.Picture
		videotest.Each(t, g, "late", func(frame *media.Frame) { got = videotest.Seen(t, frame) }).Clean(t)
		got.Like(t, want, 0)
	}
}

// after passes a frame on once another has arrived.
type after struct {
	First, Frames flowunit.In[*media.Frame]
	Out           flowunit.Out[*media.Frame]
}

func (a *after) Process(item flowunit.Item) error {
	a.Out.Put(item, a.Frames.Get(item))
	return nil
}
