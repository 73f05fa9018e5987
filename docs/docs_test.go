package docs_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/internal/fixture"
)

// notRun matches "PAGE: COMMAND". Of these, make's targets and the checkout's files must still exist.
var notRun = []struct{ pattern, why string }{
	{`: make `, "make installs and builds: CI runs it, or the benchmarks do"},
	{`: (sudo|openssl|docker|export FRAMELOOM_TOKEN)`, "it changes the machine; deploy's tests read the unit and the Dockerfile"},
	{`: tar `, ".ci/package unpacks the archive, and runs it"},
	{`: (git clone|go mod|eval "\$\(make)`, "it downloads; the tests of frameloom new build such a module"},
	{`flowunits.md: bin/frameloom`, "it is the new module's program, which the tests of frameloom new build and run"},
	{`: nats-server`, "the test has started one"},
}

// standIns turn what a reader fills in, or has built, into what is here.
var standIns = strings.NewReplacer(
	"frameloom-*/bin/frameloom", "frameloom", "bin/frameloom", "frameloom", "go run ./examples/tall", "tall",
	"SOURCE... [flags]", "door.mp4", " MODEL", " detector.onnx", " CLIP", " door.mp4", "/mnt/video", "mnt/video",
	"curl ", "curl -sS --fail-with-body ", "ffplay ", "ffprobe -v error -rtsp_transport tcp ",
)

const upToTheUnit = `nodes:
  camera: {unit: video_source, with: {url: door.mp4}}
  decode: {unit: decode}
  out: {unit: jsonl}
  `

// fragments are the blocks that are no whole graph, by how they begin. Each is put into a text, saved, and used by a command.
var fragments = []struct{ start, file, text, command string }{
	{"model: ", "settings.yaml", "%s", "frameloom detect door.mp4 --settings settings.yaml"},
	{"output: ", "pose.frameloom.yaml", "%s", "frameloom models show pose.onnx"},
	{"find: ", "part.yaml", upToTheUnit + "%sedges: [camera -> decode -> find -> out]", "frameloom run part.yaml"},
	{"edges:", "edges.txt", "%s", `[[ $(cat examples/*.yaml) == *"$(cat edges.txt)"* ]]`},
	{"def bright", "bright.py", "%s", withPython("{file: bright.py, function: bright}", "decode -> it -> find -> out", "track")},
	{"class Visitors", "visitors.py", "%s", withPython("{file: visitors.py, class: Visitors, gives: nothing}", "decode -> find -> out, find -> it", "detect")},
	{"cells = ", "cells.py", "import numpy as np\nmask = dict(width=2, height=2, runs=[1, 2, 1])\n%sassert cells.tolist() == [[0, 1], [1, 0]]", "$FRAMELOOM_PYTHON cells.py"},
}

func withPython(options, edges, find string) string {
	return fmt.Sprintf("echo '%sit: {unit: python, with: %s}\n  find: {unit: %s}\nedges: [camera -> %s]' >part.yaml && frameloom run part.yaml",
		upToTheUnit, options, find, edges)
}

var (
	runnable   = regexp.MustCompile(`^(\w+=\S+ )*(frameloom|tall|curl|ffprobe|source <\(frameloom) `)
	wholeGraph = regexp.MustCompile(`(?m)^nodes:`)
	namedFile  = regexp.MustCompile(`^# (\w+\.(py|yaml))\b`)
	makeTarget = regexp.MustCompile(`\bmake (?:-s |-C \S+ )*([\w-]+)`)
	ownFile    = regexp.MustCompile(`\b(deploy|examples|scripts)/[\w./-]+`)
)

func TestTheManual(t *testing.T) {
	programs := t.TempDir()
	fixture.Output(t, "go", "build", "-C", fixture.Root(), "-ldflags=-s -w", "-o", programs, "./cmd/frameloom", "./examples/tall")
	clip := fixture.FFmpeg(t, filepath.Join(t.TempDir(), "clip.mp4"), "-f", "lavfi",
		"-i", "color=black:416x234:10,drawbox=64:32:96:96:red:fill", "-frames:v", "5", "-preset", "ultrafast")

	t.Run("the reference of units is current", func(t *testing.T) {
		if string(fixture.Output(t, filepath.Join(programs, "frameloom"), "units")) != read(t, "docs/units.md") {
			t.Error("run: bin/frameloom units > docs/units.md")
		}
	})
	for _, page := range append(pages(t), examples(t)...) {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			r := newReader(t, page, programs, clip)
			defer r.stop()
			// A graph beside a main.go has units that only that program knows, and its test runs it.
			if strings.HasSuffix(page, ".yaml") && !slices.Contains(find(t, "examples/*/main.go"), filepath.Dir(page)+"/main.go") {
				r.run("frameloom check " + page)
			}
			for _, b := range blocks(t, page) {
				r.follow(b)
			}
		})
	}
}

// follow does with a block what its reader would.
func (r *reader) follow(b block) {
	named := namedFile.FindStringSubmatch(b.text)
	switch {
	case slices.Contains([]string{"go", "json", "text", "mermaid", "promql"}, b.language):
	case b.language == "sh" || b.language == "console":
		for _, command := range b.commands() {
			r.enter(command)
		}
	case b.language == "yaml" && wholeGraph.MatchString(b.text):
		r.save("graph.yaml", b.text)
		if named != nil {
			r.save(named[1], b.text)
		}
		r.run("frameloom check graph.yaml")
		r.run("frameloom run graph.yaml --set source=graph.mp4")
	case named != nil:
		r.save(named[1], b.text)
	default:
		for _, f := range fragments {
			if strings.HasPrefix(b.text, f.start) {
				r.save(f.file, fmt.Sprintf(f.text, b.text))
				r.run(f.command)
				return
			}
		}
		r.Errorf("this %q block is no whole graph, and is not among the fragments:\n%s", b.language, b.text)
	}
}

// enter runs a command of the page, unless it is listed as one that cannot run here.
func (r *reader) enter(command string) {
	for _, n := range notRun {
		if !regexp.MustCompile(n.pattern).MatchString(r.page + ": " + command) {
			continue
		}
		r.Logf("not run, since %s: %s", n.why, command)
		for _, target := range makeTarget.FindAllStringSubmatch(command, -1) {
			if !regexp.MustCompile(`(?m)^([\w-]+ )*` + target[1] + `( [\w-]+)*:`).MatchString(read(r.T, "Makefile")) {
				r.Errorf("the Makefile has no target %s", target[1])
			}
		}
		find(r.T, ownFile.FindAllString(command, -1)...)
		return
	}
	if command = standIns.Replace(command); !runnable.MatchString(command) {
		r.Fatalf("this command is neither one that the test runs nor listed in notRun: %s", command)
	}
	r.run(command)
}
