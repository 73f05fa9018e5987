package graphs_test

import (
	"encoding/xml"
	"fmt"
	"html"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/frameloom/frameloom/graphs"
)

const (
	drawnOuter = `
inputs: [numbers, orders]
outputs: [sums]
nodes:
  outer: {unit: drawn_switch}
  split: {unit: drawn_expand}
  inner: {graph: inner.yaml}
  gather: {unit: drawn_collapse}
  doors: {unit: drawn_doors, entries: {control: {thread: 2}}}
  pair: {unit: join, when: "require(a, 2) and all(b)"}
edges:
  - input.numbers -> outer
  - outer.yes -> split -> inner -> gather -> doors.data
  - outer.no -> doors.data
  - {from: input.orders, to: doors.control, limit: 1, overflow: drop_oldest}
  - {from: doors, to: pair.a, limit: 8}
  - input.numbers -> pair.b
  - pair -> output.sums
`
	drawnInner = `
params: {length: {default: 1}}
inputs: [in]
outputs: [out]
nodes:
  which: {unit: drawn_switch, with: {cases: [small, large, other]}}
  steps: {unit: chain, with: {length: "${length}"}}
  split: {unit: drawn_expand}
  gather: {unit: drawn_collapse}
edges: [input -> which, which.small -> steps -> output, which.large -> split -> gather -> output, which.other -> output]
`
)

func drawFile(t *testing.T, text string, set graphs.Set) (*graphs.Drawing, error) {
	t.Helper()
	dir := t.TempDir()
	wantMistake(t, os.WriteFile(filepath.Join(dir, "inner.yaml"), []byte(drawnInner), 0o666), "")
	g, err := graphs.Parse("g.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	g.Dir = dir
	return g.Draw(set)
}

func mustDraw(t *testing.T, text string) *graphs.Drawing {
	t.Helper()
	d, err := drawFile(t, text, nil)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// drawnEdges reads a Mermaid chart's edges as "from > to: label".
func drawnEdges(chart string) (edges []string) {
	plain := func(text string) string {
		return html.UnescapeString(strings.NewReplacer("#", "&#", "<br>", ", ").Replace(text))
	}
	names := map[string]string{}
	for _, m := range regexp.MustCompile(`(n\d+)(?:[\[({]+|@[^"]*)"(?:<b>)?([^<"]*)`).FindAllStringSubmatch(chart, -1) {
		names[m[1]] = plain(m[2])
	}
	for _, m := range regexp.MustCompile(`(n\d+) -\.?->(?:\|"(.*)"\|)? (n\d+)`).FindAllStringSubmatch(chart, -1) {
		edges = append(edges, fmt.Sprintf("%s > %s: %s", names[m[1]], names[m[3]], plain(m[2])))
	}
	return edges
}

func wantEdges(t *testing.T, d *graphs.Drawing, want ...string) {
	t.Helper()
	got := drawnEdges(d.Mermaid())
	for _, edge := range want {
		if !slices.Contains(got, edge) {
			t.Errorf("no %q in:\n%s", edge, strings.Join(got, "\n"))
		}
	}
}

type drawnRect struct {
	Class  string  `xml:"class,attr"`
	X      float64 `xml:"x,attr"`
	Y      float64 `xml:"y,attr"`
	Width  float64 `xml:"width,attr"`
	Height float64 `xml:"height,attr"`
}

func (a drawnRect) overlaps(b drawnRect) bool {
	return a.X < b.X+b.Width && b.X < a.X+a.Width && a.Y < b.Y+b.Height && b.Y < a.Y+a.Height
}

func (a drawnRect) holds(b drawnRect) bool {
	return a.X < b.X && b.X+b.Width < a.X+a.Width && a.Y < b.Y && b.Y+b.Height < a.Y+a.Height
}

// readSVG returns a picture's texts, having checked that nothing in it overlaps but a cluster and what that holds.
func readSVG(t *testing.T, d *graphs.Drawing) []string {
	t.Helper()
	var svg struct {
		Rects []drawnRect `xml:"g>rect"`
		Texts []string    `xml:"g>text"`
	}
	if err := xml.Unmarshal([]byte(d.SVG()), &svg); err != nil {
		t.Fatal(err)
	}
	for i, a := range svg.Rects {
		for _, b := range svg.Rects[i+1:] {
			if a.overlaps(b) && (a.Class != "cluster" || !a.holds(b)) {
				t.Fatalf("%+v overlaps %+v", a, b)
			}
		}
	}
	return svg.Texts
}

func TestADrawingShowsTheWholeModel(t *testing.T) {
	d := mustDraw(t, drawnOuter)
	wantEdges(t, d, "input.numbers > outer: ", "outer > split: yes", "outer > merge: no", "which > merge: other", "merge > data: → data",
		"input.orders > control: → control, limit 1, drops oldest", "data > pair: → a, limit 8", "pair > output.sums: ")
	texts := readSVG(t, d)
	for _, want := range []string{
		"inner · inner.yaml", "steps · chain", "doors · drawn_doors", "entry point · map sink", "thread 2",
		"when require(a, 2) and all(b)", "drawn_switch · condition", "cpu · priority 0",
	} {
		if !slices.Contains(texts, want) {
			t.Errorf("no %q in %q", want, texts)
		}
	}
	if again := mustDraw(t, drawnOuter); again.SVG() != d.SVG() || again.Mermaid() != d.Mermaid() {
		t.Error("the same graph gave another picture")
	}
}

func TestADrawingMarksCopies(t *testing.T) {
	d := mustDraw(t, `
outputs: [frames]
nodes:
  camera: {unit: drawn_camera}
  up: {unit: drawn_filter, device: "gpu:0"}
  same: {unit: drawn_filter, device: "gpu:0"}
  other: {unit: drawn_filter, device: "gpu:1"}
  overlay: {unit: drawn_overlay, device: "gpu:0"}
  open: {unit: drawn_filter}
  twin: {unit: drawn_filter}
  which: {unit: drawn_switch}
  host: {unit: drawn_filter, device: cpu}
  mixed: {unit: drawn_filter, device: cpu}
  count: {unit: drawn_count}
  out: {unit: sink}
edges:
  - camera -> up -> same -> other -> open -> twin
  - up -> overlay.frames
  - up -> overlay.mask
  - overlay -> output
  - same -> which
  - which.yes -> host -> mixed
  - which.no -> mixed
  - mixed -> count -> out
`)
	wantEdges(t, d, "camera > up: drops if live, copy to gpu:0", "up > same: ", "same > other: copy to gpu:1",
		"other > open: may copy: auto decides", "open > twin: ", "up > overlay: → frames", "up > overlay: → mask, copy to cpu",
		"overlay > output.frames: copy to cpu", "same > which: ", "which > host: yes, copy to cpu", "which > merge: no",
		"merge > mixed: may copy to cpu", "mixed > count: copy to gpu", "count > out: ")
	if !slices.Contains(readSVG(t, d), "auto (cpu or gpu) · priority 1") {
		t.Error("auto is not shown as open")
	}
}

func TestADrawingSaysWhatItLacks(t *testing.T) {
	const start = "params: {p: {}}\nedges: [src -> x]\nnodes:\n  src: {unit: source, with: {text: '${p}'}}\n  x: "
	for node, value := range map[string]string{
		`{unit: drawn_switch, with: {cases: "${p}"}}`: "a,b",
		`{unit: chain, with: {length: "${p}"}}`:       "2",
		`{graph: inner.yaml, with: {length: "${p}"}}`: "2",
		`{unit: map, device: "${p}"}`:                 "cpu",
		`{graph: "${p}"}`:                             "",
	} {
		_, err := drawFile(t, start+node, nil)
		wantMistake(t, err, "cannot be drawn without a value for ${p}; give one, as in --set p=...")
		if value != "" {
			_, err = drawFile(t, start+node, graphs.Set{"p": graphs.ValueOf(value)})
			wantMistake(t, err, "")
		}
	}
	mustDraw(t, start+"{unit: sink}")
}

func TestADrawingKeepsTextAsText(t *testing.T) {
	const odd = "</text><script>\"]`*x*`&amp;#35;|$$"
	var g graphs.Graph
	g.Add("src", "source")
	g.Add("end", "drawn_switch").With("cases", []string{odd + "\x1b", "b"})
	g.Add("out", "sink")
	g.Connect("src -> end")
	g.Edges = append(g.Edges, graphs.Edge{From: graphs.End{Node: "end", Port: odd + "\x1b"}, To: graphs.End{Node: "out"}})
	d, err := g.Draw(nil)
	if err != nil {
		t.Fatal(err)
	}
	wantEdges(t, d, "end > out: "+odd+"\ufffd")
	if !slices.Contains(readSVG(t, d), odd+"\ufffd") || strings.ContainsAny(d.Mermaid(), "`*&$\x1b") {
		t.Errorf("got %s\n%s", d.SVG(), d.Mermaid())
	}
}

// tangle is a graph whose nodes take from any of the reach before them.
func tangle(seed uint64, nodes, reach int) *graphs.Graph {
	g, random := &graphs.Graph{}, rand.New(rand.NewPCG(seed, 0))
	g.Add("n0", "source")
	for i := 1; i < nodes; i++ {
		from := func() int { return i - 1 - random.IntN(min(i, reach)) }
		if name := fmt.Sprint("n", i); random.IntN(4) == 0 {
			g.Add(name, "chain")
			g.Connect(fmt.Sprintf("n%d -> %s", from(), name))
		} else {
			g.Add(name, "join")
			g.Connect(fmt.Sprintf("n%d -> %s.a", from(), name), fmt.Sprintf("n%d -> %s.b", i-1, name))
		}
	}
	return g
}

func TestNothingInADrawingOverlaps(t *testing.T) {
	for seed := range uint64(40) {
		d, err := tangle(seed, 25, 1+int(seed)).Draw(nil)
		wantMistake(t, err, "")
		readSVG(t, d)
	}
}

func TestALargeDrawingIsQuick(t *testing.T) {
	began := time.Now()
	d, err := tangle(1, 1000, 20).Draw(nil)
	wantMistake(t, err, "")
	if texts := readSVG(t, d); len(texts) < 3000 || time.Since(began) > 20*time.Second {
		t.Errorf("%d texts in %s", len(texts), time.Since(began))
	}
}
