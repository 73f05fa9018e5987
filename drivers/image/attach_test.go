package image_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
)

// byWidth stands for a model. It knows a crop by its width, skips those that it has no values for, and fails at 13.
type byWidth struct {
	Frames  flowunit.In[*media.Frame]
	Tensors flowunit.Out[*media.Tensors]

	values map[int][]float32
}

func (u *byWidth) Process(item flowunit.Item) error {
	width := u.Frames.Get(item).Width
	if width == 13 {
		return errors.New("unlucky")
	}
	if u.values[width] == nil {
		item.Skip()
		return nil
	}
	tensor, err := media.NewTensor(item.Node().Device, media.Float32, media.Shape{1, len(u.values[width])})
	if err == nil {
		copy(media.Values[float32](tensor), u.values[width])
		u.Tensors.Put(item, &media.Tensors{List: []media.Tensor{tensor}})
	}
	return err
}

// attached returns the objects of each of two frames after crops, byWidth and attach.
func attached(t *testing.T, with options, values map[int][]float32, objects ...media.Object) (frames [][]media.Object, _ videotest.Outcome) {
	t.Helper()
	g := videotest.Decoding(0, videotest.Clip(t, "a.mp4", videotest.Moving+"-frames:v 2"))
	videotest.Find(g, nil, objects...)
	g.Add("crops", "crops")
	g.AddValue("model", flowunit.Spec{}, &byWidth{values: values})
	node := g.Add("attach", "attach")
	for name, value := range with {
		node.With(name, value)
	}
	g.Connect("decode -> crops", "find -> crops -> model -> attach")
	plan := videotest.Plan(t, g)
	videotest.Observe(t, plan, "attach", frameloom.Observer[*media.Objects]{Item: func(_ flowunit.Item, o *media.Objects) { frames = append(frames, o.List) }})
	outcome := videotest.Runner{}.Run(t, plan)
	return frames, outcome
}

func TestEachEmbeddingGoesToItsOwnObject(t *testing.T) {
	var objects []media.Object
	for _, width := range []float32{0, 10, 11, 13, 14, 15, 16} {
		objects = append(objects, box(0, 0, width, 9))
	}
	objects[2].Embedding = []float32{7}
	frames, got := attached(t, nil, map[int][]float32{10: {3, 4}, 14: {0, 0}, 15: {float32(math.NaN()), 1}, 16: {0, -2}}, objects...)
	if len(frames) != 2 || len(got.Errors) != 2 || objects[1].Embedding != nil {
		t.Fatalf("%d frames, the errors %v, and the input is now %v", len(frames), got.Errors, objects[1])
	}
	var embeddings [][]float32
	for _, object := range frames[1] {
		embeddings = append(embeddings, object.Embedding)
	}
	if text := fmt.Sprint(embeddings); text != "[[] [0.6 0.8] [7] [] [] [] [0 -1]]" {
		t.Errorf("got %s", text)
	}
}

func TestAFrameWithoutObjectsStillComesOut(t *testing.T) {
	frames, got := attached(t, nil, nil)
	if got.Clean(t); fmt.Sprint(frames) != "[[] []]" {
		t.Errorf("got %v", frames)
	}
}

func TestAttributes(t *testing.T) {
	for _, c := range []struct {
		scores string
		values []float32
		want   string
	}{
		{"auto", []float32{0.25, 0.75}, "blue 0.75"},
		{"auto", []float32{1001, 1000}, "red 0.73"},
		{"logits", []float32{0, 1}, "blue 0.73"},
		{"probabilities", []float32{0.9, 0.8}, "red 0.90"},
	} {
		object := box(0, 0, 10, 10)
		object.Attributes = []media.Attribute{{Name: "colour", Label: "old"}, {Name: "age", Label: "young"}}
		frames, got := attached(t, options{"attribute": "colour", "labels": "red,blue", "scores": c.scores}, map[int][]float32{10: c.values}, object)
		got.Clean(t)
		list := frames[1][0].Attributes
		if len(list) != 2 || list[0].Label != "young" || fmt.Sprintf("%s %.2f", list[1].Label, list[1].Score) != c.want {
			t.Errorf("%v as %s gives %v, want %s", c.values, c.scores, list, c.want)
		}
	}
}

func TestAModelThatDoesNotFitIsOneError(t *testing.T) {
	for want, with := range map[string]options{
		"3 labels, but the model gives 2": {"attribute": "colour", "labels": "a,b,c"},
		"the model has only 1":            {"output": 1},
	} {
		_, got := attached(t, with, map[int][]float32{10: {1, 2}}, box(0, 0, 10, 10))
		if len(got.Errors) != 1 || !strings.Contains(got.Errors[0].Error(), want) {
			t.Errorf("got %v, want %s", got.Errors, want)
		}
	}
}
