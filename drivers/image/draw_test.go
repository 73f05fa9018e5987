package image_test

import (
	goimage "image"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
)

// drawn returns the last frame of a file with objects on it.
func drawn(t *testing.T, path string, objects ...media.Object) (picture videotest.Picture) {
	t.Helper()
	g := videotest.Decoding(0, path)
	videotest.Find(g, nil, objects...)
	g.Add("draw", "draw")
	g.Connect("decode -> draw.frames", "find -> draw.objects")
	plan := videotest.Plan(t, g)
	videotest.Observe(t, plan, "draw", frameloom.Observer[*media.Frame]{Item: func(_ flowunit.Item, frame *media.Frame) {
		picture = videotest.Seen(t, frame)
	}})
	videotest.Runner{}.Run(t, plan).Clean(t)
	return picture
}

func box(left, top, width, height float32) media.Object {
	return media.Object{Label: "person", Score: 0.9, Box: media.Box{Left: left, Top: top, Width: width, Height: height}}
}

var green = [3]byte{80, 230, 120}

const grey = "-f lavfi -i color=gray:s=160x120 -frames:v 3 "

func TestDrawOutlinesABoxInOneColourWhateverTheFormat(t *testing.T) {
	for name, arguments := range map[string]string{
		"601.mp4": grey, "709.mp4": grey + "-colorspace bt709", "10-bit.mp4": grey + "-pix_fmt yuv444p10le",
		"full.jpg": grey + "-frames:v 1", "odd.png": grey + "-frames:v 1 -s 161x121",
	} {
		got := drawn(t, videotest.Clip(t, name, arguments), box(40, 50, 60, 40))
		for _, at := range []goimage.Point{{40, 70}, {99, 70}, {70, 50}, {70, 89}} {
			if videotest.Distance(got.At(at.X, at.Y), green) > 4 {
				t.Errorf("%s: the outline at %v is %v", name, at, got.At(at.X, at.Y))
			}
		}
		for _, at := range []goimage.Point{{38, 70}, {101, 70}, {70, 70}, {70, 91}} {
			if videotest.Distance(got.At(at.X, at.Y), [3]byte{128, 128, 128}) > 4 {
				t.Errorf("%s: the picture at %v is %v", name, at, got.At(at.X, at.Y))
			}
		}
	}
}

func TestDrawClipsBoxes(t *testing.T) {
	path := videotest.Clip(t, "a.mp4", grey)
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	unseen := drawn(t, path, box(50, 50, 0, 0), box(50, 50, -20, 20), box(500, 50, 20, 20), box(-50, -50, 20, 20), box(nan, 5, 9, 9), box(-inf, 5, inf, 9))
	if !slices.Equal(unseen.RGB, drawn(t, path).RGB) {
		t.Error("a box with no area in the picture was drawn")
	}
	if !slices.Equal(drawn(t, path, box(-30, 60, 80, 1e30)).RGB, drawn(t, path, box(0, 60, 50, 60)).RGB) {
		t.Error("a box that is partly outside is not drawn as its clipped part")
	}
}

func TestDrawTakesAnyLabelAndSize(t *testing.T) {
	var objects []media.Object
	for i, label := range []string{"", "人", "a\x00b\n", "\xff", strings.Repeat("long ", 2000)} {
		objects = append(objects, media.Object{Label: label, Class: -i, Score: float32(math.NaN()), Box: media.Box{Width: 9, Height: 9}})
	}
	for _, size := range []string{"1x1", "3x200", "160x120"} {
		drawn(t, videotest.Clip(t, "a.png", grey+"-frames:v 1 -s "+size), objects...)
	}
}

func TestDrawShowsAttributesAfterTheClass(t *testing.T) {
	path := videotest.Clip(t, "a.mp4", grey)
	plain := box(4, 50, 60, 40)
	dressed := plain
	dressed.Attributes = []media.Attribute{{Name: "colour", Label: "red"}, {Name: "hat", Label: "帽"}}
	without, with := drawn(t, path, plain), drawn(t, path, dressed)
	class, rest := goimage.Rect(0, 0, 60, 120), goimage.Rect(80, 30, 110, 50)
	with.Part(class).Like(t, without.Part(class), 0)
	if slices.Min(with.Part(rest).RGB) > 60 || slices.Min(without.Part(rest).RGB) < 60 {
		t.Error("the attribute adds no text")
	}
}

func TestDrawColoursEachTrackAndNumbersIt(t *testing.T) {
	path := videotest.Clip(t, "a.mp4", grey)
	first, second := box(40, 50, 60, 40), box(40, 50, 60, 40)
	first.Track, second.Track = 1, 2
	one, two := drawn(t, path, first), drawn(t, path, second)
	if videotest.Distance(one.At(40, 70), two.At(40, 70)) < 50 {
		t.Errorf("two tracks have the colours %v and %v", one.At(40, 70), two.At(40, 70))
	}
	if slices.Equal(one.RGB, drawn(t, path, box(40, 50, 60, 40)).RGB) {
		t.Error("the track's number is not written")
	}
}

func TestDrawJoinsTheJointsThatWereSeen(t *testing.T) {
	path := videotest.Clip(t, "a.mp4", grey)
	body, face := box(10, 20, 140, 95), box(10, 20, 140, 95)
	body.Points = make([]media.Point, 17)
	body.Points[5], body.Points[6] = media.Point{X: 41, Y: 51, Score: 0.9}, media.Point{X: 121, Y: 51, Score: 0.9} // shoulders
	body.Points[11] = media.Point{X: 41, Y: 101, Score: 0.1}                                                       // a hip that is hidden
	body.Points[12] = media.Point{X: float32(math.NaN()), Y: 1e30, Score: 1}
	face.Points = []media.Point{{X: 41, Y: 51}, {X: 121, Y: 51}}
	for _, want := range []struct {
		object       media.Object
		inked, blank []goimage.Point
	}{
		{body, []goimage.Point{{40, 50}, {80, 50}, {120, 50}}, []goimage.Point{{40, 76}, {40, 100}, {120, 76}}},
		{face, []goimage.Point{{40, 50}, {120, 50}}, []goimage.Point{{80, 50}}},
	} {
		expect(t, drawn(t, path, want.object), green, want.inked, want.blank)
	}
}

// expect checks that some points of a grey picture have a colour, and that others are untouched.
func expect(t *testing.T, got videotest.Picture, colour [3]byte, inked, blank []goimage.Point) {
	t.Helper()
	for want, points := range map[[3]byte][]goimage.Point{colour: inked, {128, 128, 128}: blank} {
		for _, at := range points {
			if videotest.Distance(got.At(at.X, at.Y), want) > 4 {
				t.Errorf("the picture at %v is %v, want %v", at, got.At(at.X, at.Y), want)
			}
		}
	}
}

func TestDrawTintsAMask(t *testing.T) {
	object := box(40, 50, 60, 40)
	object.Mask = &media.Mask{Width: 2, Height: 2, Cells: []bool{false, true, false, false}}
	got := drawn(t, videotest.Clip(t, "a.mp4", grey), object)
	for at, want := range map[goimage.Point][3]byte{{85, 60}: {104, 179, 124}, {55, 60}: {128, 128, 128}, {85, 80}: {128, 128, 128}} {
		if videotest.Distance(got.At(at.X, at.Y), want) > 4 {
			t.Errorf("the picture at %v is %v, want %v", at, got.At(at.X, at.Y), want)
		}
	}
}
