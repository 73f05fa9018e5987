package detect_test

import (
	"errors"
	"fmt"
	"image"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/device/cpu"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/flowunit/unittest"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/onnx/onnxtest"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
)

// patches finds the red rectangles of an upright picture, each with a point at its top left. Like a model, it misses what is too small.
type patches struct {
	Frames  flowunit.In[*media.Frame]
	Objects flowunit.Out[*media.Objects]

	t     *testing.T
	blind bool // to the whole frame
	fails int  // the part, if above 0
}

func (p *patches) Process(item flowunit.Item) error {
	if part := item.Stamp().Part; part > 0 && part == p.fails {
		return errors.New("out of memory")
	}
	picture := videotest.Seen(p.t, p.Frames.Get(item))
	red := func(x, y int) bool {
		return image.Pt(x, y).In(image.Rectangle{Max: picture.Size}) && picture.At(x, y)[0] > 128
	}
	found := &media.Objects{Width: picture.Size.X, Height: picture.Size.Y}
	for i := range picture.Size.X * picture.Size.Y {
		x, y := i%picture.Size.X, i/picture.Size.X
		if !red(x, y) || red(x-1, y) || red(x, y-1) || p.blind && item.Stamp().Part == 0 {
			continue
		}
		area := image.Rect(x, y, x, y)
		for red(area.Max.X, y) {
			area.Max.X++
		}
		for red(x, area.Max.Y) {
			area.Max.Y++
		}
		if min(area.Dx(), area.Dy()) >= 3 {
			found.List = append(found.List, media.Object{Score: 0.5 + float32(i%7)/20, Box: boxOf(area), Points: []media.Point{{X: float32(x), Y: float32(y)}}})
		}
	}
	p.Objects.Put(item, found)
	return nil
}

// stitched runs scenes through the nodes of a chain, which may name tiles, half (a resize), turn, find and stitch.
func stitched(t *testing.T, source *scenes, find *patches, chain string, more func(*graphs.Graph)) (frames []*media.Objects, _ videotest.Outcome) {
	var g graphs.Graph
	g.AddValue("frames", flowunit.Spec{Kind: flowunit.Source}, source)
	g.Add("tiles", "tiles").With("tiles", "4x3")
	find.t = t
	g.AddValue("find", flowunit.Spec{}, find)
	if g.Add("stitch", "stitch"); more != nil {
		more(&g)
	}
	g.Connect(chain)
	plan := videotest.Plan(t, &g)
	videotest.Observe(t, plan, "stitch", frameloom.Observer[*media.Objects]{Item: func(_ flowunit.Item, o *media.Objects) { frames = append(frames, o) }})
	outcome := videotest.Runner{}.Run(t, plan)
	return frames, outcome
}

const tiled = "frames -> tiles -> find -> stitch"

// crowd is rectangles of many sizes that stand as little as a pixel apart.
func crowd(frame int) (placed []image.Rectangle) {
	random := rand.New(rand.NewPCG(7, uint64(frame)))
	for i := range 60 {
		longest := []int{150, 25}[min(i/3, 1)]
		r := image.Rect(0, 0, 6+random.IntN(longest), 6+random.IntN(longest)).Add(image.Pt(random.IntN(300), random.IntN(200)))
		if r.In(image.Rect(0, 0, 301, 203)) && !slices.ContainsFunc(placed, r.Inset(-1).Overlaps) {
			placed = append(placed, r)
		}
	}
	return placed
}

func TestEveryObjectAppearsOnceAndWhole(t *testing.T) {
	for _, blind := range []bool{false, true} {
		source := &scenes{size: image.Pt(301, 203), streams: []string{"a"}, count: 40, red: crowd}
		frames, outcome := stitched(t, source, &patches{blind: blind}, tiled, nil)
		if outcome.Clean(t); len(frames) != source.count {
			t.Fatalf("%d frames", len(frames))
		}
		for i, found := range frames {
			for _, want := range crowd(i) {
				at := slices.IndexFunc(found.List, func(o media.Object) bool { return o.Box == boxOf(want) })
				if at < 0 || !blind && found.List[at].Points[0] != (media.Point{X: float32(want.Min.X), Y: float32(want.Min.Y)}) {
					t.Fatalf("blind %t, frame %d: %v is not among %v", blind, i, want, found.List)
				}
			}
			if len(found.List) != len(crowd(i)) || !slices.IsSortedFunc(found.List, func(a, b media.Object) int { return int(100 * (b.Score - a.Score)) }) {
				t.Fatalf("blind %t, frame %d: got %v, want %v", blind, i, found.List, crowd(i))
			}
		}
	}
}

// turn tags frames with an orientation.
type turn struct {
	In  flowunit.In[*media.Frame]
	Out flowunit.Out[*media.Frame]
	to  media.Orientation
}

func (u *turn) Process(item flowunit.Item) error {
	frame, err := u.In.Writable(item)
	if err == nil {
		frame.Orientation = u.to
		u.Out.Put(item, frame)
	}
	return err
}

func TestTilesOfATurnedFrameAreStitchedUpright(t *testing.T) {
	for i := range 8 {
		to := media.Orientation{FlipX: i&1 > 0, FlipY: i&2 > 0, Transpose: i&4 > 0}
		var results [2]*media.Objects
		for j, blind := range []bool{false, true} {
			frames, outcome := stitched(t, still(301, 203, image.Rect(20, 30, 140, 90)), &patches{blind: blind}, "frames -> turn -> tiles -> find -> stitch",
				func(g *graphs.Graph) { g.AddValue("turn", flowunit.Spec{}, &turn{to: to}) })
			outcome.Clean(t)
			results[j] = frames[0]
		}
		if whole, pieces := results[0], results[1]; len(whole.List) != 1 || len(pieces.List) != 1 || whole.List[0].Box != pieces.List[0].Box || (whole.Width == 203) != to.Transpose {
			t.Errorf("%+v: %v from the whole, and %v from the pieces", to, whole, pieces)
		}
	}
}

func TestTilesMayBeResized(t *testing.T) {
	red := image.Rect(200, 100, 260, 180)
	frames, outcome := stitched(t, still(301, 203, red), &patches{blind: true}, "frames -> tiles -> large -> find -> stitch",
		func(g *graphs.Graph) { g.Add("large", "resize").With("width", 200) })
	if outcome.Clean(t); len(frames[0].List) != 1 {
		t.Fatal(frames[0])
	}
	wantBox(t, frames[0].List[0].Box, boxOf(red), 1)
}

func TestATileThatFailsFailsItsFrame(t *testing.T) {
	frames, outcome := stitched(t, still(301, 203), &patches{fails: 5}, tiled, nil)
	if len(frames) != 0 || len(outcome.Errors) != 1 {
		t.Fatalf("got %v and %v", frames, outcome.Errors)
	}
	wantError(t, outcome.Errors[0], "out of memory")
}

func TestTilesAreViewsOfOneSize(t *testing.T) {
	model := onnxtest.RedCells{}.Build().Save(t)
	for _, c := range []struct {
		tiles         string
		width, height int
		want          string
	}{
		{" 3 X 2 ", 1921, 1081, "6 of 739x601"},
		{"3×2", 20, 9, ""},
		{"1x1", 640, 480, ""},
		{"auto", 480, 360, ""},
		{"auto", 1280, 720, "8 of 378x400"},
		{"", 3840, 2160, "15 of 916x832"},
	} {
		frame, err := media.NewFrame(cpu.New(), c.width, c.height, media.Format{Depth: 8, ShiftX: 1, ShiftY: 1})
		must(t, err)
		result := unittest.Named(t, "tiles").With("tiles", c.tiles).With("model", model).Run(unittest.In("frames", frame))
		views, got := unittest.Out[*media.Frame](result, "frames").Values, ""
		for _, view := range views[1:] {
			if got = fmt.Sprintf("%d of %dx%d", len(views)-1, view.Width, view.Height); got != c.want || !view.ReadOnly() || view.Format != frame.Format {
				break
			}
		}
		if frame.Release(); got != c.want || views[0].Width != c.width {
			t.Errorf("%q of %dx%d: got %q, want %q", c.tiles, c.width, c.height, got, c.want)
		}
	}
	for _, wrong := range []string{"3", "0x2", "17x1", "3x2x1", "true", "99999999999999999999x1"} {
		wantError(t, detect(t, still(64, 64), options{"tiles": wrong}).err, "option tiles", "such as 3x2")
	}
}
