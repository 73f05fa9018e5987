package detect_test

import (
	"image"
	"path/filepath"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/onnx/onnxtest"
	"github.com/frameloom/frameloom/media"
)

// A 64x64 input has this many cells at strides 8, 16 and 32.
const cells = 84

// fixed builds a model with a 64x64 input whose last steps add zero to given values.
type fixed struct {
	*onnxtest.Builder
	zero string
}

func newFixed() fixed { return newFixedOf(64) }

func newFixedOf(side int) fixed {
	b := &onnxtest.Builder{}
	mean := b.Op("ReduceMean", b.Input("images", media.Float32, 1, 3, side, side), onnxtest.Ints("axes", 1, 2, 3))
	return fixed{b, b.Op("Reshape", b.Op("Sub", mean, mean), b.Int64s(1, 1, 1))}
}

// gives adds an output that starts with the given rows.
func (f fixed) gives(name string, height, width int, rows ...[]float32) fixed {
	values := make([]float32, height*width)
	for i, row := range rows {
		copy(values[i*width:], row)
	}
	f.Output(name, f.Op("Add", f.Floats(values, 1, height, width), f.zero), media.Float32, 1, height, width)
	return f
}

func (f fixed) after(op string) fixed {
	if op == "TopK" {
		f.zero = f.Op(op, f.zero, f.Int64s(1))
	} else {
		f.zero = f.Op("Log", f.Op(op, f.zero))
	}
	return f
}

func (f fixed) with(key, value string) fixed {
	f.Metadata(key, value)
	return f
}

func beside(t *testing.T, model, name, content string) string {
	fixture.Write(t, filepath.Join(filepath.Dir(model), name), content)
	return model
}

func queries(t *testing.T, logits ...float32) string {
	return newFixed().gives("logits", 1, len(logits), logits).gives("pred_boxes", 1, 4, []float32{0.25, 0.5, 0.25, 0.25}).Save(t)
}

func TestFamilies(t *testing.T) {
	const names = `"id2label": {"0": "cat", "1": "dog"}`
	// In a 128x64 picture, which lies in rows 16 to 48 of a centred input, all of these mean one box.
	want := media.Box{Left: 16, Top: 24, Width: 32, Height: 16}
	for name, test := range map[string]struct {
		model string
		label string
		score float32
	}{
		"yolox with its grid": {newFixed().after("Exp").gives("out", cells, 7, []float32{16, 16, 16, 8, 0.9, 0.1, 0.5}).Save(t), "class_1", 0.45},
		"yolov5":              {newFixed().with("names", "['cat', 'dog']").gives("out", 3*cells, 7, []float32{16, 32, 16, 8, 0.9, 0.1, 0.5}).Save(t), "dog", 0.45},
		"yolov5 of one class, which looks end to end": {newFixed().gives("out", 3*cells, 6, []float32{16, 32, 16, 8, 0.9, 0.5}).Save(t), "class_0", 0.45},
		"end to end, which looks like that":           {newFixed().after("TopK").gives("out", 3*cells, 6, []float32{8, 28, 24, 36, 0.9, 5}).Save(t), "class_5", 0.9},
		"yolov8": {newFixed().with("names", `{0: 'cat', 1: "dog's"}`).gives("out", 6, cells,
			[]float32{16}, []float32{32}, []float32{16}, []float32{8}, []float32{0.4}, []float32{0.7}).Save(t), "dog's", 0.7},
		"detr":    {beside(t, queries(t, -20, 1, 1), "config.json", `{"model_type": "detr", `+names+`}`), "dog", 0.5},
		"rt-detr": {beside(t, queries(t, -20, 1.386), "config.json", `{"model_type": "rt_detr", `+names+`}`), "dog", 0.8},
		"told by a file saved on Windows": {beside(t, queries(t, -20, 1.386), "model.frameloom.yaml",
			"\ufeffoutput: detr_sigmoid\r\nlabels: [кот, пёс]\r\n"), "пёс", 0.8},
	} {
		t.Run(name, func(t *testing.T) {
			got := detect(t, still(128, 64), options{"model": test.model}).only(t)
			wantBox(t, got.Box, want, 0.01)
			if got.Label != test.label || got.Score < test.score-0.01 || got.Score > test.score+0.01 {
				t.Errorf("got %+v, want %s with %v", got, test.label, test.score)
			}
		})
	}
}

func TestUnrecognisedModels(t *testing.T) {
	sidecar := func(text string) string { return beside(t, queries(t, 1, 2), "model.frameloom.yaml", text) }
	for name, test := range map[string]struct {
		model string
		want  []string
	}{
		"no reading":           {newFixed().gives("out", 10, 9).Save(t), []string{"images float32 1x3x64x64", "out float32 1x10x9", "model.frameloom.yaml", "output: "}},
		"two readings":         {queries(t, 1, 2), []string{"as detr or as detr_sigmoid", "logits float32 1x1x2", "output: detr  # or detr_sigmoid"}},
		"six, unexplained":     {newFixed().gives("out", 300, 6).Save(t), []string{"output: end_to_end"}},
		"turned boxes":         {newFixed().with("task", "obb").gives("out", 20, cells).Save(t), []string{`task is "obb"`}},
		"pose of other joints": {newFixed().with("kpt_shape", "[21, 3]").with("names", "[hand]").gives("out", 56, cells).Save(t), []string{"not recognised"}},
		"no prototypes":        {newFixed().with("task", "segment").gives("out", 116, cells).Save(t), []string{"not recognised"}},
		"wrong points":         {sidecar("points: [17]"), []string{"as in [17, 3]"}},
		"unmarked pose":        {newFixed().gives("out", 56, cells).Save(t), []string{"output: yolov8_pose  # or yolov8"}},
		"masks":                {newFixed().gives("out", 3*cells, 117).gives("masks", 32, 16).Save(t), []string{"not recognised"}},
		"wrong family":         {sidecar("output: yolov8"), []string{"says output: yolov8, but that does not fit"}},
		"unknown key":          {sidecar("ouptut: detr"), []string{"model.frameloom.yaml: line 1", "ouptut"}},
		"unknown family":       {sidecar("output: ssd"), []string{`output cannot be "ssd"`}},
		"too few names":        {sidecar("output: detr_sigmoid\nlabels: [a]"), []string{"2 classes, but comes with 1 names"}},
		"deep":                 {sidecar("labels: " + strings.Repeat("[", 100000)), []string{"nested deeper"}},
	} {
		t.Run(name, func(t *testing.T) {
			wantError(t, detect(t, still(64, 64), options{"model": test.model}).err, test.want...)
		})
	}
}

func TestTheSuggestedFileWorks(t *testing.T) {
	model := newFixed().gives("out", 300, 6, []float32{1, 2, 11, 22, 0.9, 0}).Save(t)
	_, suggestion, _ := strings.Cut(detect(t, still(64, 64), options{"model": model}).err.Error(), "\n")
	beside(t, model, "model.frameloom.yaml", strings.TrimSuffix(suggestion, " (node find/tensor)"))
	wantBox(t, detect(t, still(64, 64), options{"model": model}).only(t).Box, media.Box{Left: 1, Top: 2, Width: 10, Height: 20}, 0.01)
}

func TestSuppressionIsPerClass(t *testing.T) {
	model := newFixed().gives("out", 3*cells, 7,
		[]float32{20, 20, 20, 20, 1, 0.6, 0}, []float32{21, 20, 20, 20, 1, 0.9, 0}, []float32{20, 20, 20, 20, 1, 0, 0.7},
		[]float32{50, 50, 10, 10, 1, 0.5, 0}, []float32{50, 10, 10, 10, 1, 0.29, 0}).Save(t)
	got := detect(t, still(64, 64), options{"model": model})
	must(t, got.err)
	if f := got.frames[0]; len(f) != 3 || f[0].Score != 0.9 || f[1].Class != 1 || f[2].Score != 0.5 {
		t.Errorf("got %+v", f)
	}
}

func TestBoxesAreClippedAndKept(t *testing.T) {
	model := newFixed().after("TopK").gives("out", 2, 6, []float32{-0.5, 40, 20, 64.5, 0.9, 0}, []float32{70, 0, 80, 10, 0.8, 0}).Save(t)
	wantBox(t, detect(t, still(64, 64), options{"model": model}).only(t).Box, media.Box{Top: 40, Width: 20, Height: 24}, 0)
}

func TestPaddingThatIsNoWholeNumber(t *testing.T) {
	// 3775x1571 lies in 416x173.1 of the input. This is its cell (7, 4).
	red := image.Rect(2033, 1162, 2323, 1453)
	got := detect(t, still(3775, 1571, red), options{"model": onnxtest.RedCells{}.Build().Save(t)}).only(t)
	wantBox(t, got.Box, boxOf(red), 1)
}

func TestInputForms(t *testing.T) {
	for name, model := range map[string]onnxtest.RedCells{
		"float16": {Element: media.Float16}, "uint8": {Element: media.Uint8}, "nhwc": {NHWC: true},
		"nhwc uint8": {NHWC: true, Element: media.Uint8}, "batch of 1": {}, "batch of 4": {Batch: 4}, "free batch": {Batch: -1},
	} {
		t.Run(name, func(t *testing.T) {
			source := &scenes{size: image.Pt(416, 234), streams: []string{"a", "b"}, count: 3,
				red: func(frame int) []image.Rectangle { return []image.Rectangle{cell(frame, 1)} }}
			got := detect(t, source, options{"model": model.Build().Save(t), "batch": 3})
			must(t, got.err)
			perColumn := map[float32]int{}
			for _, objects := range got.frames {
				if len(objects) != 1 || objects[0].Label != "car" || objects[0].Box.Top != 32 {
					t.Fatalf("got %+v", objects)
				}
				perColumn[objects[0].Box.Left]++
			}
			if perColumn[0] != 2 || perColumn[32] != 2 || perColumn[64] != 2 {
				t.Errorf("got %+v", got.frames)
			}
		})
	}
}

func TestRealModelsFindThePedestrians(t *testing.T) {
	// Someone who is in the open in the first frame, by the PETS09 labels.
	labelled := media.Box{Left: 258, Top: 219, Width: 33, Height: 89}
	for _, name := range []string{"yolox_nano", "yolov5n", "yolov8n_int8"} {
		t.Run(name, func(t *testing.T) {
			got := detect(t, fixture.Data(t, "video/pedestrians.avi"), options{
				"model": fixture.Data(t, "models/"+name+".onnx"), "fps": 0.01, "classes": "person", "conf": 0.6,
			})
			must(t, got.err)
			best := float32(0)
			for _, object := range got.frames[0] {
				best = max(best, object.Box.IoU(labelled))
			}
			if len(got.frames[0]) != 3 || best < 0.5 {
				t.Errorf("want 3 people, one at %v; got %+v", labelled, got.frames[0])
			}
		})
	}
}
