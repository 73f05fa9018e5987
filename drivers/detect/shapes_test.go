package detect_test

import (
	"bytes"
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/onnx/onnxtest"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
)

// answer is an object of the reference. Pixels are those of its mask, counted row by row.
type answer struct {
	media.Object
	Pixels []int
}

func answers(t *testing.T, task, model string, pictures ...string) (all [][]answer) {
	t.Helper()
	for line := range bytes.Lines(fixture.Output(t, fixture.Python(t), append([]string{"-I", "testdata/objects.py", task, model}, pictures...)...)) {
		all = append(all, nil)
		must(t, json.Unmarshal(line, &all[len(all)-1]))
	}
	if len(all) != len(pictures) {
		t.Fatalf("the reference has %d answers for %d pictures", len(all), len(pictures))
	}
	return all
}

// madeUp is a model with a 256x256 input and random YOLOv8 columns, 60 of which score. Each ends in values that extra gives.
func madeUp(classes, extras int, extra func(random *rand.Rand, i int) float32) fixed {
	const cells = 21 * 64
	f, random := newFixedOf(256), rand.New(rand.NewPCG(1, 2))
	rows := make([][]float32, 4+classes+extras)
	for i := range rows {
		rows[i] = make([]float32, cells)
	}
	for _, cell := range random.Perm(cells)[:60] {
		for i, span := range [][2]float32{{0, 256}, {64, 192}, {30, 120}, {30, 120}} {
			rows[i][cell] = span[0] + random.Float32()*(span[1]-span[0])
		}
		rows[4+random.IntN(classes)][cell] = random.Float32()
		for i := range extras {
			rows[4+classes+i][cell] = extra(random, i)
		}
	}
	return f.gives("output0", len(rows), cells, rows...)
}

func poser() fixed {
	return madeUp(1, 51, func(random *rand.Rand, i int) float32 { return random.Float32() * []float32{256, 256, 1}[i%3] })
}

// masker has waves for prototypes.
func masker() fixed {
	f := madeUp(80, 32, func(random *rand.Rand, _ int) float32 { return float32(random.NormFloat64()) })
	waves := make([]float32, 32*64*64)
	for i := range waves {
		n, y, x := float64(i/4096), float64(i/64%64), float64(i%64)
		waves[i] = float32(math.Sin(n + x*math.Cos(n)/3 + y*math.Sin(n)/3))
	}
	f.Output("output1", f.Op("Add", f.Floats(waves, 1, 32, 64, 64), f.zero), media.Float32, 1, 32, 64, 64)
	return f
}

// compared returns what detect and the reference find in a 512x256 picture, once their boxes agree.
func compared(t *testing.T, task, model string) ([]media.Object, []answer) {
	t.Helper()
	picture := videotest.Clip(t, "a.png", "-f lavfi -i color=s=512x256 -frames:v 1")
	got, want := detect(t, picture, options{"model": model}), answers(t, task, model, picture)[0]
	if must(t, got.err); len(got.frames[0]) != len(want) || len(want) < 10 {
		t.Fatalf("%d objects, and %d of the reference", len(got.frames[0]), len(want))
	}
	for i, o := range got.frames[0] {
		if wantBox(t, o.Box, want[i].Box, 0.01); o.Class != want[i].Class || o.Score != want[i].Score {
			t.Fatalf("got %+v, want %+v", o, want[i].Object)
		}
	}
	return got.frames[0], want
}

func apartBy(a, b media.Point) float64 { return math.Hypot(float64(a.X-b.X), float64(a.Y-b.Y)) }

func TestPoseAgreesWithNumPy(t *testing.T) {
	for name, model := range map[string]string{
		"exported":   poser().with("task", "pose").with("kpt_shape", "[17, 3]").with("names", "{0: 'person'}").Save(t),
		"its joints": poser().with("kpt_shape", "[17, 3]").Save(t),
		"told":       beside(t, poser().Save(t), "model.frameloom.yaml", "points: [17, 3]"),
	} {
		got, want := compared(t, "pose", model)
		for i := range got {
			if !slices.EqualFunc(got[i].Points, want[i].Points, func(a, b media.Point) bool { return apartBy(a, b) < 0.01 && a.Score == b.Score }) {
				t.Fatalf("%s: got %v, want %v", name, got[i].Points, want[i].Points)
			}
		}
	}
}

func TestMasksAgreeWithNumPy(t *testing.T) {
	got, want := compared(t, "masks", masker().Save(t))
	least := 1.0
	for i, o := range got {
		both, own := 0, 0
		for pixel := range 512 * 256 {
			if o.Covers(float32(pixel%512)+0.5, float32(pixel/512)+0.5) {
				own++
				if _, found := slices.BinarySearch(want[i].Pixels, pixel); found {
					both++
				}
			}
		}
		least = min(least, float64(both)/float64(own+len(want[i].Pixels)-both))
	}
	if t.Logf("the least IoU of %d masks is %.3f", len(got), least); !(least > 0.9) {
		t.Error("that is too little")
	}
}

func TestTilesKeepMasks(t *testing.T) {
	got := detect(t, still(512, 256), options{"model": masker().with("task", "segment").Save(t), "tiles": "2x1"})
	if must(t, got.err); len(got.frames[0]) == 0 || slices.ContainsFunc(got.frames[0], func(o media.Object) bool { return o.Mask == nil }) {
		t.Errorf("got %+v", got.frames[0])
	}
}

func TestABakedGridIsCutDown(t *testing.T) {
	newCache(t)
	with := options{"model": onnxtest.RedCells{Baked: true}.Build().Save(t), "engine": "onnxruntime"}
	detect(t, traffic(0, 60), with).wantPaths(t, true, true)
	got := detect(t, still(416, 234, cell(8, 6)), with)
	got.wantPaths(t, false, true)
	wantBox(t, got.only(t).Box, boxOf(cell(8, 6)), 0.01)
}
