package control_test

import (
	"strings"
	"testing"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
)

func TestFilterSkipsItems(t *testing.T) {
	g := fed(t, "nodes: {odd: {unit: filter, with: {if: value % 2 == 1}}}\nedges: [feed -> odd]", 1, 2, 3, 4, 5)
	gives(t, g, map[string]string{"odd": "[1 3 5]"})
}

func TestFilterChoosesObjectsAndLeavesItsInputAlone(t *testing.T) {
	cat, dog := media.Object{Label: "cat", Score: 0.4}, media.Object{Label: "dog", Score: 0.6}
	g := fed(t, `
nodes:
  sure: {unit: filter, with: {objects: score > 0.5}}
  both: {unit: filter, with: {objects: score > 0.5, if: len(objects) > 0}}
edges: [feed -> sure -> a, feed -> both -> b, feed -> c]`,
		&media.Objects{List: []media.Object{cat, dog}}, &media.Objects{List: []media.Object{cat}})
	for _, name := range []string{"a", "b", "c"} {
		g.AddValue(name, flowunit.Spec{}, flowunit.Func(func(objects *media.Objects) (labels []string, _ error) {
			for _, object := range objects.List {
				labels = append(labels, object.Label)
			}
			return labels, nil
		}))
	}
	gives(t, g, map[string]string{"a": "[[dog] []]", "b": "[[dog]]", "c": "[[cat dog] [cat]]"})
}

func TestObjectsOfAFrameEndTheStreamWithOneError(t *testing.T) {
	clip := videotest.Clip(t, "a.mp4", videotest.Moving+"-frames:v 5")
	for _, use := range [][3]string{{"filter", "if", "len(objects) == 0"}, {"filter", "objects", "true"}, {"switch", "if", `count("cat") > 0`}} {
		g := videotest.Decoding(0, clip)
		g.Add("x", use[0]).With(use[1], use[2])
		g.Connect("decode -> x.in")
		got := videotest.Runner{}.Run(t, videotest.Plan(t, g))
		if len(got.Errors) != 1 || !strings.Contains(got.Errors[0].Error(), `"objects", which a *media.Frame does not have`) {
			t.Errorf("%v gives %v", use, got.Errors)
		}
	}
}
