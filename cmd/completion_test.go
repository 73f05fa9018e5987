package cmd_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/internal/fixture"
)

func TestCompletionOffersValues(t *testing.T) {
	u := newUser(t)
	fixture.Write(t, u.path("graph.yaml"), "params: {source: {}}\nnodes: {camera: {unit: video_source}}\n")
	// The last line is for the shell: 0 is any file, 4 none, 6 none and no space, 8 those endings, 16 folders.
	for line, wanted := range map[string]string{
		"de":                       "detect devices :4",
		"units decode ":            "track :4",
		"run ":                     "yaml :8",
		"run graph.yaml ":          ":4",
		"run graph.yaml --set ":    "source= :6",
		"check a.yaml ":            "yaml :8",
		"submit ":                  ":0",
		"detect ":                  ":0",
		"detect --engine ":         "openvino onnxruntime :4",
		"detect --transport ":      "udp :4",
		"detect --device cuda:0,":  "cuda:0,cpu :4",
		"detect --conf ":           ":4",
		"detect --log-format ":     "json :4",
		"serve --model yo":         "yolox-nano :4",
		"serve --model ./":         "onnx :8",
		"serve --data ":            ":16",
		"models pull ":             "yolox-nano :4",
		"models verify some.onnx ": ":0",
	} {
		offered := strings.Fields(u.run(0, "", append([]string{"__completeNoDesc"}, strings.Split(line, " ")...)...).stdout.String())
		for want := range strings.FieldsSeq(wanted) {
			if !slices.Contains(offered, want) {
				t.Errorf("%q: %s is not among %q", line, want, offered)
			}
		}
	}
}
