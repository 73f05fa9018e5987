package detect_test

import (
	"cmp"
	"fmt"
	"image"
	"reflect"
	"slices"
	"testing"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/devicetest"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/onnx/onnxtest"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/internal/wall"
	"github.com/frameloom/frameloom/media"
)

// example runs one of the example graphs, with the model as it was exported, and returns the objects of each frame.
func example(t *testing.T, name, source string, with options) (frames []*media.Objects) {
	t.Helper()
	newCache(t)
	g, err := graphs.Load(fixture.Root() + "/examples/" + name + ".yaml")
	must(t, err)
	find := g.Nodes[slices.IndexFunc(g.Nodes, func(n *graphs.Node) bool { return n.Name == "find" })].With("exact", true)
	for option, value := range with {
		find.With(option, value)
	}
	model := fixture.Data(t, "models/yolox_nano.onnx")
	plan, err := g.Check(graphs.Set{"source": graphs.ValueOf(source), "model": graphs.ValueOf(model), "results": graphs.ValueOf(t.TempDir() + "/")})
	must(t, err)
	videotest.Observe(t, plan, "find", frameloom.Observer[*media.Objects]{Item: func(_ flowunit.Item, o *media.Objects) { frames = append(frames, o) }})
	videotest.Runner{}.Run(t, plan).Clean(t)
	return frames
}

func TestTheGateMissesNobodyInARoom(t *testing.T) {
	clip := fixture.Data(t, "video/room.mp4")
	all, gated := example(t, "motion", clip, options{"motion": false}), example(t, "motion", clip, nil)
	if len(all) != len(gated) {
		t.Fatalf("%d frames, and %d behind the gate", len(all), len(gated))
	}
	appearances, skipped := 0, 0
	for i, want := range all {
		if gated[i].Basis == media.Still {
			skipped++
		}
		if i == 0 || len(want.List) == 0 || len(all[i-1].List) > 0 {
			continue
		}
		if appearances++; !slices.ContainsFunc(gated[i:min(i+4, len(all))], func(o *media.Objects) bool { return len(o.List) > 0 }) {
			t.Errorf("the person of frame %d is not found within three frames", i)
		}
	}
	if t.Logf("%d appearances; %d of %d frames skipped", appearances, skipped, len(all)); appearances < 5 || skipped < len(all)/4 {
		t.Error("that is too few")
	}
}

func TestTilesFindSmallPeople(t *testing.T) {
	picture := fixture.FFmpeg(t, t.TempDir()+"/4k.jpg", "-i", fixture.Data(t, "video/pedestrians.avi"), "-vf", "crop=768:540:0:0,tile=5x4", "-frames:v", "1", "-q:v", "2")
	const people = 64 // in the labels of those frames; the model also takes a stake and a stone for people
	count := func(with options) int {
		return len(slices.DeleteFunc(example(t, "tiles", picture, with)[0].List, func(o media.Object) bool { return o.Label != "person" }))
	}
	if whole, tiled := count(options{"tiles": ""}), count(nil); whole > people/4 || tiled < people*9/10 || tiled > people*3/2 {
		t.Errorf("of %d people, %d are found in the whole and %d in tiles", people, whole, tiled)
	}
}

func TestWeakBoxesComeBesideTheList(t *testing.T) {
	picture := fixture.FFmpeg(t, t.TempDir()+"/shop.jpg", "-i", fixture.Data(t, "video/shop-1080p-hevc.mp4"), "-frames:v", "1")
	got, all := example(t, "motion", picture, nil)[0], example(t, "motion", picture, options{"conf": 0.1})[0]
	if len(got.List) == 0 || len(got.Weak) == 0 || len(all.Weak) > 0 || got.Weak[0].Score >= 0.3 || got.List[len(got.List)-1].Score < 0.3 ||
		!reflect.DeepEqual(slices.Concat(got.List, got.Weak), all.List) {
		t.Errorf("got %v, and from 0.1 %v", got, all)
	}
}

// visitor is a picture of two tiles by one, with a red cell in the first from frame 5, and another from frame 12.
func visitor() *scenes {
	return &scenes{size: image.Pt(748, 416), streams: []string{"a"}, count: 20, red: func(frame int) []image.Rectangle {
		return []image.Rectangle{cell(1, 1), cell(4, 6)}[:min(frame/5, 1)+min(frame/12, 1)]
	}}
}

var combinations = []options{
	{"every": 3}, {"motion": true}, {"tiles": "2x1"}, {"every": 3, "motion": true}, {"every": 3, "motion": true, "tiles": "auto"},
}

func TestTheOptionsCompose(t *testing.T) {
	model := onnxtest.RedCells{Batch: -1}.Build().Save(t)
	for _, with := range combinations {
		plain := options{"model": model, "exact": true, "tiles": cmp.Or[any](with["tiles"], "")}
		want := detect(t, visitor(), plain)
		for name, value := range with {
			plain[name] = value
		}
		got := detect(t, visitor(), plain)
		if got.err != nil || len(got.frames) != 20 || with["tiles"] != nil && len(got.frames[19]) < 2 {
			t.Fatalf("%v: got %v and the error %v", with, got.frames, got.err)
		}
		if with["tiles"] == nil && got.skipped != 20-got.calls {
			t.Errorf("%v: %d frames count as skipped, but the model saw %d", with, got.skipped, got.calls)
		}
		for i := range got.frames {
			looked := i
			if with["every"] != nil && with["motion"] == nil {
				looked -= i % 3
			}
			if !slices.EqualFunc(got.frames[i], want.frames[looked], func(a, b media.Object) bool { return a.Box == b.Box }) {
				t.Errorf("%v: frame %d has %v, want %v", with, i, got.frames[i], want.frames[looked])
			}
		}
	}
}

func TestAFramesTilesRunAsOneBatch(t *testing.T) {
	with := options{"model": onnxtest.RedCells{Batch: -1}.Build().Save(t), "exact": true, "tiles": "3x1", "motion": true}
	want := detect(t, visitor(), with)
	with["batch"] = 4
	got := detect(t, visitor(), with)
	if wantSame(t, got, want); got.calls != 3 || want.calls != 12 {
		t.Errorf("three looks took %d calls, and %d without a batch", got.calls, want.calls)
	}
}

func TestFramesOnADeviceStayThere(t *testing.T) {
	devicetest.OpenCL(t)
	with := options{"model": onnxtest.RedCells{}.Build().Save(t), "exact": true, "motion": true, "tiles": "2x1"}
	want, up := detect(t, visitor(), with), &relay{}
	with["before"] = up.onOpenCL
	got := detect(t, visitor(), with)
	wantSame(t, got, want)
	if tensors := 3 * 3 * (3 * 416 * 416 * 4); got.copied["cpu>opencl:0"] != up.bytes || got.copied["opencl:0>cpu"] != tensors {
		t.Errorf("copied %v, want the frames up and %d bytes down", got.copied, tensors)
	}
	delete(with, "before")
	with["device"] = "opencl:0"
	wantSame(t, detect(t, visitor(), with), want)
}

func TestACameraThatIsTooFastKeepsItsOrder(t *testing.T) {
	newCache(t)
	model := onnxtest.RedCells{}.Build().Save(t)
	for _, with := range combinations {
		var g graphs.Graph
		camera := visitor()
		camera.live, camera.count, camera.streams = true, 60, []string{"a", "b"}
		g.AddValue("frames", flowunit.Spec{Kind: flowunit.Source}, camera)
		find := g.Add("find", "detect").With("model", model).With("exact", true)
		for name, value := range with {
			find.With(name, value)
		}
		g.Add("draw", "draw")
		g.ConnectDropping("frames -> find", 1)
		g.ConnectDropping("frames -> draw", 1)
		g.Connect("find -> draw")
		plan, last := videotest.Plan(t, &g), map[string]int64{}
		videotest.Observe(t, plan, "draw", frameloom.Observer[*media.Frame]{Item: func(item flowunit.Item, _ *media.Frame) {
			if next := item.Stamp().Frame + 1; next <= last[item.Source().Name] {
				t.Errorf("%v: frame %d is out of order", with, next-1)
			} else {
				last[item.Source().Name] = next
			}
		}})
		if (videotest.Runner{}).Run(t, plan).Clean(t); last["a"] != 60 || last["b"] != 60 {
			t.Errorf("%v: the last frames are %v", with, last)
		}
	}
}

func TestThePageShowsEveryFrameWithItsObjects(t *testing.T) {
	for _, with := range combinations {
		g := videotest.Decoding(0, "a.mp4")
		find := g.Add("find", "detect")
		for name, value := range with {
			find.With(name, value)
		}
		g.Add("track", "track")
		g.Connect("decode -> find -> track")
		plan := videotest.Plan(t, g)
		must(t, wall.New().Attach(plan))
		var shown []string
		for _, step := range plan.Steps {
			if step.Role == graphs.Observer && len(step.Links) > 1 {
				shown = append(shown, step.Links[0].From.Name, step.Links[1].From.Name)
			}
		}
		if fmt.Sprint(shown) != "[decode track]" {
			t.Errorf("%v: it shows %v", with, shown)
		}
	}
}
