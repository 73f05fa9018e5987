package describe_test

import (
	"bytes"
	"encoding/json"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/modelstore"
	"github.com/frameloom/frameloom/internal/scores"
	"github.com/frameloom/frameloom/media"
)

// views are what is compared of each picture, by the reference's word for it. The box starts inside a block of chroma.
var views = map[string][]media.Object{"whole": nil, "101,33,110,190": {object("thing", 0, 101, 33, 110, 190)}}

func photographs(t *testing.T) []string {
	paths, err := filepath.Glob(fixture.Data(t, "coco/images/*.jpg"))
	if err != nil || len(paths) < 50 {
		t.Fatalf("found %d pictures: %v", len(paths), err)
	}
	return paths
}

func reference[T any](t *testing.T, python, task, model, view string, pictures []string) (all []T) {
	t.Helper()
	for line := range bytes.Lines(fixture.Output(t, python, append([]string{"-I", "testdata/answers.py", task, model, view}, pictures...)...)) {
		var value T
		if err := json.Unmarshal(line, &value); err != nil {
			t.Fatal(err)
		}
		all = append(all, value)
	}
	if len(all) != len(pictures) {
		t.Fatalf("the reference has %d answers for %d pictures", len(all), len(pictures))
	}
	return all
}

// exported exports a checkpoint, and returns it with a Python that has Transformers.
func exported(t *testing.T, repo string) (model, python string) {
	cache := fixture.ExportCache(t, repo)
	t.Setenv("HF_HOME", filepath.Join(cache, "reference"))
	store, err := modelstore.FromEnv(nil)
	if err == nil {
		model, err = store.Pull(t.Context(), "hf:"+repo)
	}
	if err != nil {
		t.Fatal(err)
	}
	return model, filepath.Join(cache, "export/env/bin/python")
}

func wantAgreement(t *testing.T, what string, figures []float64, least, median float64) {
	t.Helper()
	slices.Sort(figures)
	t.Logf("%s, of %d: least %.4f, median %.4f", what, len(figures), figures[0], figures[len(figures)/2])
	if figures[0] < least || figures[len(figures)/2] < median {
		t.Errorf("want at least %v, with a median of %v", least, median)
	}
}

func cosines(got map[string][]*media.Objects, pictures []string, want [][]float32) (all []float64) {
	for i, path := range pictures {
		cosine := 0.0
		for j, value := range scores.UnitLength(want[i]) {
			cosine += float64(value * got[path][0].List[0].Embedding[j])
		}
		all = append(all, cosine)
	}
	return all
}

// OpenCV does not antialias, so only a box that grows is compared.
func TestOSNetAgreesWithOpenCV(t *testing.T) {
	const view = "101,33,110,190"
	pictures, model := photographs(t), fixture.Data(t, "models/osnet_x0_25_msmt17.onnx")
	want := reference[[]float32](t, fixture.Python(t), "osnet", model, view, pictures)
	got := objectsOf(t, second(t, "embed", options{"model": model}, pictures, views[view]...))
	wantAgreement(t, "cosines", cosines(got, pictures, want), 0.97, 0.995)
}

func TestDeepLabAgreesWithOpenCV(t *testing.T) {
	pictures, model := photographs(t), fixture.Data(t, "models/deeplab_v3_257.onnx")
	want := reference[[]uint16](t, fixture.Python(t), "deeplab", model, "whole", pictures)
	got := results[*media.ClassMap](t, second(t, "segment", options{"model": model}, pictures), "second.map")
	var shares []float64
	for i, path := range pictures {
		same := 0
		for cell, class := range want[i] {
			if got[path][0].Cells[cell] == class {
				same++
			}
		}
		shares = append(shares, float64(same)/float64(len(want[i])))
	}
	wantAgreement(t, "shares of cells with the same class", shares, 0.95, 0.995)
}

func TestDINOv2AgreesWithTransformers(t *testing.T) {
	const repo = "facebook/dinov2-small"
	pictures := photographs(t)[:25]
	model, python := exported(t, repo)
	for view, objects := range views {
		want := reference[[]float32](t, python, "image-feature-extraction", repo, view, pictures)
		got := objectsOf(t, second(t, "embed", options{"model": model}, pictures, objects...))
		wantAgreement(t, view+": cosines", cosines(got, pictures, want), 0.97, 0.995)
	}
}

func TestResNetAgreesWithTransformers(t *testing.T) {
	const repo = "microsoft/resnet-50"
	pictures := photographs(t)[:25]
	model, python := exported(t, repo)
	for view, objects := range views {
		want := reference[[]media.Attribute](t, python, "image-classification", repo, view, pictures)
		got := objectsOf(t, second(t, "classify", options{"model": model}, pictures, objects...))
		var closeness []float64
		for i, path := range pictures {
			if ours := got[path][0].List[0].Attributes[0]; ours.Label == want[i][0].Label {
				closeness = append(closeness, 1-math.Abs(float64(ours.Score-want[i][0].Score)))
			} else if t.Logf("%s: got %v, want %v", filepath.Base(path), ours, want[i]); want[i][0].Score-want[i][1].Score > 0.15 {
				t.Error("that was no close call")
			}
		}
		wantAgreement(t, view+": 1 less the difference in score, where labels agree", closeness, 0.8, 0.98)
	}
}
