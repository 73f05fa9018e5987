package describe_test

import (
	"image"
	"image/color"
	"image/draw"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"testing"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/onnx/onnxtest"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/scheduler"
)

func colourNames(t *testing.T) string {
	return fixture.Write(t, filepath.Join(t.TempDir(), "names.txt"), "\ufeffred\r\ngreen\r\nblue\r\n")
}

func TestClassifyDescribesTheWantedObjects(t *testing.T) {
	picture, marked := flag(t), object("car", 0, 85, 5, 90, 30)
	marked.Attributes = []media.Attribute{{Name: "second", Label: "old"}, {Name: "other", Label: "kept"}}
	objects := []media.Object{object("car", 1, 5, 5, 30, 30), object("dog", 2, 45, 5, 30, 30), object("car", 3, 500, 5, 30, 30), marked}
	with := options{"model": means(t, "out", 8, 8), "labels": colourNames(t), "classes": "Car"}
	var got [][]string
	for _, o := range objectsOf(t, second(t, "classify", with, []string{picture}, objects...))[picture][0].List {
		var own []string
		for _, a := range o.Attributes {
			own = append(own, a.Name+"="+a.Label)
		}
		got = append(got, own)
	}
	if want := [][]string{{"second=red"}, nil, nil, {"other=kept", "second=blue"}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if objects[0].Attributes != nil || objects[3].Attributes[0].Label != "old" {
		t.Error("the input was changed")
	}
}

func TestTheModelsFilesAndOptionsDecideItsInput(t *testing.T) {
	const raw = `"do_normalize": false, `
	picture, all, green := flag(t), []float64{1, 1, 1}, []float64{0, 1, 0}
	for name, c := range map[string]struct {
		processor string
		with      options
		want      []float64
	}{
		"ImageNet":       {"", options{}, []float64{(1.0/3 - 0.485) / 0.229, (1.0/3 - 0.456) / 0.224, (1.0/3 - 0.406) / 0.225}},
		"mean in levels": {"", options{"mean": []int{85, 0, 0}}, []float64{0, 1, 1}},
		"crop option":    {"", options{"scale": 1, "resize": "crop"}, green},
		"square":         {raw + `"size": 40`, options{}, all},
		"shortest edge":  {raw + `"size": {"shortest_edge": 48}, "crop_size": {"height": 40, "width": 40}`, options{}, green},
		"crop_pct":       {raw + `"size": 40, "crop_pct": 0.875, "resample": 3`, options{}, green},
		"overruled":      {raw + `"size": 40, "crop_pct": 0.875`, options{"resize": "stretch"}, all},
		"normalised":     {`"size": 40, "image_mean": [0, 0, 0], "image_std": [1, 0.5, 0.25]`, options{}, []float64{1, 2, 4}},
	} {
		t.Run(name, func(t *testing.T) {
			model := means(t, "out", -1, -1)
			if c.with["model"] = model; c.processor == "" {
				c.with["size"] = []int{40, 40}
			} else {
				fixture.Write(t, filepath.Join(filepath.Dir(model), "preprocessor_config.json"), "{"+c.processor+"}")
			}
			got := objectsOf(t, second(t, "embed", c.with, []string{picture}))[picture][0].List
			if len(got) != 1 || got[0].Label != "frame" || got[0].Box != (media.Box{Width: 120, Height: 40}) {
				t.Fatalf("got %+v, want one object for the frame", got)
			}
			length := math.Hypot(c.want[0], math.Hypot(c.want[1], c.want[2]))
			for i, value := range got[0].Embedding {
				if math.Abs(float64(value)-c.want[i]/length) > 0.01 {
					t.Fatalf("got %v, want the direction of %v", got[0].Embedding, c.want)
				}
			}
		})
	}
}

func TestMistakesAreRefusedAtTheStart(t *testing.T) {
	picture, model := []string{flag(t)}, means(t, "out", 8, 8)
	misnamed := means(t, "out", 8, 8)
	fixture.Write(t, filepath.Join(filepath.Dir(misnamed), "config.json"), `{"id2label": {"0": "a", "1": "b"}}`)
	var text onnxtest.Builder
	text.Output("out", text.Input("words", media.Int64, 1, 8), media.Int64, 1, 8)
	for cause, c := range map[string]struct {
		unit string
		with options
	}{
		"model is empty":            {"embed", options{"model": ""}},
		"give the option size":      {"embed", options{"model": means(t, "out", -1, -1)}},
		"size is [9 9]":             {"embed", options{"model": model, "size": []int{9, 9}}},
		"from 1 to 8192":            {"embed", options{"model": model, "size": []int{9, 99999}}},
		"std cannot be 0":           {"embed", options{"model": model, "std": 0}},
		"one of its outputs":        {"embed", options{"model": model, "output": "typo"}},
		"not one picture":           {"embed", options{"model": text.Save(t)}},
		"use the unit embed":        {"classify", options{"model": means(t, "pooler_output", 8, 8)}},
		"but comes with 2 names":    {"classify", options{"model": misnamed}},
		"classify takes one row":    {"classify", options{"model": identity(t, 1, 3, 4, 12)}},
		"segment takes a score for": {"segment", options{"model": model}},
	} {
		t.Run(cause, func(t *testing.T) { wantRefusal(t, second(t, c.unit, c.with, picture), cause) })
	}
}

func TestAnEmbeddingOfZerosIsLeftOut(t *testing.T) {
	black := save(t, image.NewGray(image.Rect(0, 0, 16, 16)))
	if got := objectsOf(t, second(t, "embed", options{"model": means(t, "out", 8, 8), "scale": 1}, []string{black}))[black][0].List[0]; got.Embedding != nil {
		t.Errorf("got %v", got.Embedding)
	}
}

func TestAGreyModelReadsADigit(t *testing.T) {
	seven := image.NewGray(image.Rect(0, 0, 280, 280))
	for step := range 170 {
		for _, at := range []image.Point{{70 + step*7/10, 55}, {190 - step*8/17, 55 + step}} {
			draw.Draw(seven, image.Rect(0, 0, 24, 24).Add(at), image.NewUniform(color.White), image.Point{}, draw.Src)
		}
	}
	picture := save(t, seven)
	got := objectsOf(t, second(t, "classify", options{"model": fixture.Data(t, "models/mnist.onnx"), "attribute": "digit"}, []string{picture}))
	if a := got[picture][0].List[0].Attributes[0]; a.Name != "digit" || a.Label != "class_7" || a.Score < 0.9 {
		t.Errorf("got %+v", a)
	}
}

// traced runs a graph, and also returns the size of each batch of the model.
func traced(t *testing.T, g *graphs.Graph) (_ map[string][]*media.Objects, batches []int) {
	plan := videotest.Plan(t, g)
	got := watch[*media.Objects](t, plan, "second.objects")
	var mu sync.Mutex
	engine := frameloom.NewEngine(frameloom.Options{Workers: 2, Trace: func(span scheduler.Span) {
		mu.Lock()
		defer mu.Unlock()
		if span.Node == "second/infer" && span.Items > 0 {
			batches = append(batches, span.Items)
		}
	}})
	defer engine.Close()
	run, err := engine.Start(t.Context(), plan, nil)
	if err == nil {
		err = run.Wait()
	}
	if err != nil {
		t.Fatal(err)
	}
	return got, batches
}

// Two clips of five seconds change colour after one. Their tracks have the same numbers.
func TestTracksKeepTheirAnswers(t *testing.T) {
	clip := func(first, then string) string {
		return fixture.FFmpeg(t, filepath.Join(t.TempDir(), first+".mp4"), "-f", "lavfi", "-i",
			"color="+first+":s=64x64:r=2:d=5,drawbox=c="+then+":t=fill:enable='gte(t,1)'")
	}
	clips := []string{clip("red", "blue"), clip("lime", "red")}
	with := options{"model": means(t, "out", 8, 8), "labels": colourNames(t)}
	got, batches := traced(t, second(t, "classify", with, clips, object("car", 1, 5, 5, 30, 30)))
	for i, want := range []string{"rrrrbbbbbb", "ggggrrrrrr"} {
		var initials []byte
		for _, objects := range got[clips[i]] {
			initials = append(initials, objects.List[0].Attributes[0].Label[0])
		}
		if string(initials) != want {
			t.Errorf("clip %d has %s, want %s", i, initials, want)
		}
	}
	crops := 0
	for _, n := range batches {
		crops += n
	}
	if crops != 6 {
		t.Errorf("the model ran on %d crops, want 3 of each clip", crops)
	}
}

func TestSourcesShareABatch(t *testing.T) {
	four := slices.Repeat([]media.Object{object("car", 0, 5, 5, 30, 30)}, 4)
	for i := range four {
		four[i].Track = int64(i + 1)
	}
	g := second(t, "embed", options{"model": means(t, "out", 8, 8)}, []string{flag(t), flag(t)}, four...)
	g.Nodes[2].Set("batch_wait", "30s")
	if _, batches := traced(t, g); !slices.Equal(batches, []int{8}) {
		t.Errorf("got batches of %v, want one with both pictures' objects", batches)
	}
}

func TestResultsDoNotDependOnTiming(t *testing.T) {
	model := fixture.Data(t, "models/osnet_x0_25_msmt17.onnx")
	clip := fixture.FFmpeg(t, filepath.Join(t.TempDir(), "street.mp4"), "-i", fixture.Data(t, "video/pedestrians.avi"), "-frames:v", "12")
	objects := []media.Object{object("a", 1, 250, 210, 40, 100), object("a", 2, 495, 150, 40, 90), object("a", 0, 630, 235, 50, 90)}
	for _, engine := range []string{"onnxruntime", "openvino"} {
		var runs [][]*media.Objects
		for _, workers := range []int{1, 4} {
			plan := videotest.Plan(t, second(t, "embed", options{"model": model, "engine": engine, "refresh": "300ms"}, []string{clip}, objects...))
			got := watch[*media.Objects](t, plan, "second.objects")
			videotest.Runner{Workers: workers}.Run(t, plan).Clean(t)
			runs = append(runs, got[clip])
		}
		if len(runs[0]) != 12 || !reflect.DeepEqual(runs[0], runs[1]) {
			t.Errorf("on %s, one worker and four give other results", engine)
		}
		if first, next := runs[0][0].List, runs[0][1].List; !slices.Equal(first[0].Embedding, next[0].Embedding) || slices.Equal(first[2].Embedding, next[2].Embedding) {
			t.Error("a track keeps its embedding, and an object without one gets a new one")
		}
	}
}
