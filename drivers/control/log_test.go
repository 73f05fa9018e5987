package control_test

import (
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
)

// logs runs a graph with a node "log" after another, and compares the messages.
func logs(t *testing.T, g *graphs.Graph, after string, want ...string) videotest.Outcome {
	t.Helper()
	g.Add("log", "log")
	g.Connect(after + " -> log")
	var log fixture.Log
	outcome := videotest.Runner{Log: slog.New(slog.NewJSONHandler(&log, nil))}.Run(t, videotest.Plan(t, g))
	var got []string
	for line := range strings.Lines(log.String()) {
		var record struct{ Msg string }
		if err := json.Unmarshal([]byte(line), &record); err != nil {
			t.Fatal(err)
		}
		got = append(got, record.Msg)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	return outcome
}

func TestLogDescribesAnyValueInALine(t *testing.T) {
	cat := media.Object{Label: "c\nat", Score: 0.5, Box: media.Box{Left: 1, Top: 2, Width: 3, Height: 4}, Embedding: []float32{1}, Attributes: []media.Attribute{{Name: "coat", Label: "grey"}}}
	for want, value := range map[string]any{
		`1 object: c\nat 0.50 [1 2 3 4] coat=grey embedding(1)`: &media.Objects{List: []media.Object{cat}},
		`no objects`:                           &media.Objects{},
		`a 4x2 picture`:                        &media.Frame{Width: 4, Height: 2},
		`1 tensor: float32 1x5`:                &media.Tensors{List: []media.Tensor{{Element: media.Float32, Shape: media.Shape{1, 5}}}},
		`a packet of 2 bytes`:                  &media.Packet{Data: []byte("ab")},
		`2 bytes`:                              []byte("ab"),
		`{N:3}`:                                struct{ N int }{3},
		`"100%d\n"`:                            "100%d\n",
		`"` + strings.Repeat("é", 299) + "...": strings.Repeat("é", 1000),
	} {
		logs(t, fed(t, "nodes: {}", value), "feed", "log: a frame 0 at 0.000s: "+want).Clean(t)
	}
}

func TestLogNamesParts(t *testing.T) {
	logs(t, timed([]string{"a"}, 40), "parts", "log: a frame 0 part 0 at 0.040s: 40", "log: a frame 0 part 1 at 0.040s: 41").Clean(t)
}

func TestLogPassesErrorsOn(t *testing.T) {
	g := timed([]string{"a"}, 0, 40)
	g.AddValue("odd", flowunit.Spec{}, flowunit.Func(func(n int) (int, error) {
		if n == 0 {
			return 0, errors.New("zero")
		}
		return n, nil
	}))
	g.Connect("time -> odd")
	got := logs(t, g, "odd", "log: a frame 0 at 0.000s: failed: a: zero (node odd)", "log: a frame 1 at 0.040s: 40")
	if len(got.Errors) != 1 || got.Errors[0].Node != "odd" {
		t.Errorf("the errors are %v", got.Errors)
	}
}
