package processtest

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/frameloom/frameloom/internal/fixture"
)

const (
	mainGraph = `params: {source: {}, fps: {default: 4, per_source: true}}
nodes:
  camera: {unit: video_source, with: {url: "${source}"}}
  decode: {unit: decode, with: {fps: "${fps}"}}
  rest: {graph: parts/rest.yaml}
edges: [camera -> decode -> rest]
`
	partGraph = `inputs: [frames]
nodes:
  find: {unit: detect}
  out: {unit: jsonl, with: {path: "../first-${env.PLACE}/"}}
edges: [input.frames -> find -> out]
`
)

func (w *worker) writes(pattern string) {
	w.Helper()
	w.until(func() string {
		found, err := filepath.Glob(w.dir + "/" + pattern)
		return unless(len(found) > 0, "there is no %s: %v", pattern, err)
	})
}

func TestTheGraphReachesEveryWorker(t *testing.T) {
	s := newSite(t, 1, "")
	plain := s.env
	save := func(dir, main, folder string) {
		fixture.Write(t, dir+"/graph.yaml", main)
		fixture.Write(t, dir+"/parts/rest.yaml", strings.Replace(partGraph, "first", folder, 1))
	}
	s.env = append(plain, "PLACE=b") //nolint:gocritic // each replaces the last
	b := s.start("b")                // before there is a graph
	s.env = append(plain, "PLACE=a") //nolint:gocritic
	home, stale := t.TempDir(), t.TempDir()
	save(home, mainGraph, "first")
	save(stale, mainGraph, "first")
	a := s.launch(home, "graph.yaml", "--name", "a").serving()
	b.says("the fleet's graph was reloaded")
	b.add("", "door", `"fps": 3`)
	b.add("", "yard", `"fps": 3`)
	before := b.settles("a:1 b:1")
	a.writes("first-a/*")
	b.writes("first-b/*")

	save(home, strings.ReplaceAll(mainGraph, ", per_source: true", ""), "second")
	a.expect("400 .*fps", "POST /api/reload", "")
	save(home, strings.Replace(mainGraph, "source: {}, ", "source: {default: a.mp4}, ", 1), "second")
	a.expect("400 .*every worker of a fleet would read", "POST /api/reload", "")
	save(home, mainGraph, "second")
	a.signal(syscall.SIGHUP)
	b.writes("second-b/*")
	b.expect("204", "POST /api/reload", "")
	a.says("the fleet's graph was reloaded")
	if after := a.settles("a:1 b:1"); s.moved(before, after) > 0 {
		t.Errorf("%+v became %+v", before, after)
	}

	old := s.launch(stale, "graph.yaml", "--name", "old").serving()
	old.says("the fleet has replaced the graph")
	s.env = plain
	unfit := s.start("unfit")
	unfit.says("cannot open the fleet's graph")
	unfit.expect("503 .*PLACE", "GET /readyz", "")
	a.expect(`200 .*"name":"unfit".*PLACE.*"state":"unready"`, "GET /api/workers", "")
	a.stop()
	b.stop()
	unfit.settles("old:2")
	old.writes("second-a/*")

	fixture.Write(t, stale+"/parts/rest.yaml", strings.Replace(partGraph, "first-${env.PLACE}", "third", 1))
	old.expect("204", "POST /api/reload", "")
	unfit.settles("old:1 unfit:1")
	unfit.writes("third/*")
}

func TestSettingsJoinAFleetAndOnlyFlagsReplaceItsGraph(t *testing.T) {
	s := newSite(t, 1, "")
	home := t.TempDir()
	a := s.launch(home, example(), "--set", "folder="+home+"/recordings", "--name", "a").serving()

	s.args = []string{"--listen", ":0"}
	withSettings := func(text string) *worker {
		dir := t.TempDir()
		fixture.Write(t, dir+"/.config/frameloom/settings.yaml", text)
		return s.launch(dir)
	}
	b := withSettings("nats: [" + s.URL + "]\nname: b\ncapacity: 3\nclasses: [person]\nfiles: .\njobs: 2\n").serving()
	b.says("at_once=2")
	a.expect(`200 .*"name":"b","capacity":3`, "GET /api/workers", "")
	if got := b.ask("GET /api/sources", ""); !strings.Contains(got, "Draw them later") {
		t.Errorf("the graph is no longer the example: %s", got)
	}
	withSettings("nats: " + s.URL + "\nnats_creds: mine.creds\n").says("/.config/frameloom/mine.creds: no such file")

	s.start("c", "--nats", s.URL, "--fps", "2").says("has replaced the fleet's")
	b.says("the fleet's graph was reloaded")

	lone := withSettings("capacity: 1\nnats_user: ann\nfiles: " + filepath.Dir(strings.TrimPrefix(s.clip, "loop:"))).serving()
	lone.add("", "door", "")
	lone.add("", "yard", "")
	lone.settles(":2")
}
