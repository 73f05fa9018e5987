package detect_test

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/onnx/onnxtest"
)

func TestLabelFiles(t *testing.T) {
	model := onnxtest.RedCells{Classes: 3}.Build().Save(t)
	label := func(name, text string) outcome {
		return detect(t, still(416, 416, cell(1, 1)), options{"model": model, "labels": fixture.Write(t, filepath.Join(t.TempDir(), name), text)})
	}
	for name, text := range map[string]string{
		"plain.txt":    "a\nb\nfire truck",
		"windows.txt":  "\ufeffa\r\nb\r\nfire truck \r\n\r\n",
		"spaced.txt":   "\na\n\nb\n\n\tfire truck\n",
		"numbered.txt": "0 a\n1: b\n2\tfire truck\n",
		"from1.txt":    "1. a\n2. b\n3. fire truck\n",
		"list.json":    `["a", "b", "fire truck"]`,
		"map.json":     `{"0": "a", "2": "fire truck", "1": "b"}`,
		"data.yaml":    "path: x\nnames:\n  0: a\n  1: b\n  2: fire truck\n",
	} {
		t.Run(name, func(t *testing.T) {
			if got := label(name, text).only(t).Label; got != "fire truck" {
				t.Errorf("got %q", got)
			}
		})
	}
	wantError(t, label("short.txt", "a,b,c").err, "short.txt", "1 names", "3 classes")
	wantError(t, label("empty.txt", "\n").err, "no names")
	wantError(t, label("latin1.txt", "a\nb\ncaf\xe9").err, "UTF-8")
}

func TestClasses(t *testing.T) {
	coco, three := onnxtest.RedCells{}.Build().Save(t), onnxtest.RedCells{Classes: 3}.Build().Save(t)
	find := func(model, classes string) outcome {
		return detect(t, still(416, 416, cell(1, 1)), options{"model": model, "classes": classes})
	}
	if got := find(coco, "person, Car").only(t); got.Label != "car" {
		t.Errorf("got %+v", got)
	}
	if got := find(coco, "person"); got.err != nil || len(got.frames) != 1 || len(got.frames[0]) != 0 {
		t.Errorf("want one frame without objects, got %+v", got)
	}
	if got := find(three, "class_2").only(t); got.Label != "class_2" {
		t.Errorf("COCO's names are only for 80 classes; got %+v", got)
	}
	wantError(t, find(three, "car").err, `no class "car"`, "labels")
	err := find(coco, "persn").err
	if wantError(t, err, `did you mean "person"`); !errors.Is(err, flowunit.ErrInvalid) {
		t.Error("the mistake is the graph's")
	}
}
