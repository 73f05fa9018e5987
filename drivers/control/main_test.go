package control_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/device/cpu"
	_ "github.com/frameloom/frameloom/drivers/control"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/videotest"
)

func TestMain(m *testing.M) { videotest.Main(m) }

// fed reads a graph, and adds the source "feed", whose one stream gives the values.
func fed[T any](t *testing.T, yaml string, values ...T) *graphs.Graph {
	t.Helper()
	g, err := graphs.Parse("g.yaml", []byte(yaml))
	if err != nil {
		t.Fatal(err)
	}
	videotest.Feed(g, []string{"a"}, values...)
	return g
}

// gives runs a graph that must not fail, and compares what its outputs gave.
func gives(t *testing.T, g *graphs.Graph, want map[string]string) {
	t.Helper()
	plan := videotest.Plan(t, g)
	got := map[string]*[]any{}
	for output := range want {
		values := new([]any)
		got[output] = values
		videotest.Observe(t, plan, output, frameloom.Observer[any]{Item: func(_ flowunit.Item, value any) { *values = append(*values, value) }})
	}
	videotest.Runner{}.Run(t, plan).Clean(t)
	for output, values := range got {
		if text := fmt.Sprint(*values); text != want[output] {
			t.Errorf("%s gave %s, want %s", output, text, want[output])
		}
	}
}

func TestCheckReportsWrongOptions(t *testing.T) {
	for node, want := range map[string]string{
		`filter`:                                                     "needs the option if",
		`filter, with: {if: fram > 1}`:                               `did you mean "frame"?`,
		`filter, with: {objects: scoer > 0.5}`:                       `did you mean "score"?`,
		`filter, with: {objects: left > 5}`:                          `write box.left`,
		`filter, with: {if: kind == "cross"}`:                        "use filter's option events",
		`filter, with: {if: 'any(events, .knd == "")'}`:              `did you mean "kind"?`,
		`filter, with: {if: 'inside("yard") > 0'}`:                   `unknown name "inside"`,
		`filter, with: {objects: true, events: true}`:                "either",
		`switch, with: {if: true, cases: a = true}`:                  "either",
		`switch, with: {cases: [value == 1]}`:                        "NAME = EXPRESSION",
		`switch, with: {cases: [a = true, a = true]}`:                `already a case "a"`,
		`switch, with: {cases: [else = true]}`:                       `cannot be called "else"`,
		`switch, with: {cases: [a = valeu]}`:                         "case a, in `valeu`",
		`switch, with: {cases: [a = any(objects, .score > 0)]}`:      "single quotes",
		`switch, with: {cases: [` + strings.Repeat("a, ", 65) + `]}`: "64 cases",
		`sample`:                           "either",
		`sample, with: {every: 2, fps: 2}`: "either",
	} {
		err := fed(t, "nodes:\n  x: {unit: "+node+"}\nedges: [feed -> x]", 1).Lint(nil)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "g.yaml:2:") {
			t.Errorf("%s gives %v, want %s", node, err, want)
		}
	}
}

// abroad is a payload on a device that is not the engine's, and that cannot leave it.
type abroad struct{ on device.Device }

func (a *abroad) Device() device.Device { return a.on }
func (*abroad) Size() int               { return 1 }
func (*abroad) ReadOnly() bool          { return true }
func (*abroad) Release()                {}
func (*abroad) CopyTo(device.Device) (device.Payload, device.Event, error) {
	return nil, nil, errors.New("copied")
}

func TestNoUnitCausesACopy(t *testing.T) {
	g := fed(t, `
nodes:
  filter: {unit: filter, with: {if: true}}
  sample: {unit: sample, with: {every: 1}}
  log: {unit: log}
  gate: {unit: switch, with: {if: true}}
edges: [feed -> filter -> sample -> log -> gate.in, gate.yes -> host]`, &abroad{cpu.New()})
	g.AddValue("host", flowunit.Spec{}, flowunit.Func(func(*abroad) (int, error) { return 0, nil }))
	got := videotest.Runner{}.Run(t, videotest.Plan(t, g))
	if len(got.Errors) != 1 || got.Errors[0].Node != "host" || !strings.Contains(got.Errors[0].Error(), "copied") {
		t.Errorf("the first copy must be that of the last node, but the errors are %v", got.Errors)
	}
}
