package cmd_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/frameloom/frameloom/internal/cameratest"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/onnx/onnxtest"
	"github.com/frameloom/frameloom/internal/state/disktest"
)

func TestAcknowledgedChangesSurviveAKill(t *testing.T) {
	t.Parallel()
	u := newOperator(t)
	s := u.serve("--files", "clips", "--exact")
	s.put("201", "kept", "loop:a.mp4", "")
	s.put("201", "gone", "loop:a.mp4", "")
	s.put("200", "kept", "loop:a.mp4", `"classes": ["person"], "fps": 8`)
	s.put("400 .*fps", "kept", "loop:a.mp4", `"fps": -1`)
	s.put("400 .*person", "refused", "loop:a.mp4", `"classes": "persn"`)
	s.expect("204", "DELETE", "/api/sources/gone", "")
	s.put("201", "last", "loop:a.mp4", "")
	must(t, s.Process.Kill())
	_ = s.Wait()

	s = u.serve("--files", "clips", "--exact")
	if got := s.sources(); len(got) != 2 || fmt.Sprint(got["kept"].Params) != "map[classes:person fps:8]" {
		t.Fatalf("got %+v", got)
	}
	s.gives("kept")
	s.gives("last")
	s.stop(0, "")
	for _, l := range parse(t, s.stdout.String()) {
		if (len(l.Objects) == 0) != (l.Source == "kept") {
			t.Fatalf("only the camera that wants people should see no car: %+v", l)
		}
	}
	if !exists(filepath.Join(u.home, ".local/state/frameloom")) {
		t.Error("the default folder was not used")
	}
}

func TestListsOfRulesStayApart(t *testing.T) {
	t.Parallel()
	s := newOperator(t).serve("--files", "clips", "--exact")
	s.put("201", "door", "loop:a.mp4", `"lines": ["a = 0,0 1,1", "b = 0,1 1,0"], "conditions": ["c = true", "d = false"]`)
	if got := s.sources()["door"].Params; got["lines"] != "a = 0,0 1,1\nb = 0,1 1,0" || got["conditions"] != "c = true\nd = false" {
		t.Errorf("got %q", got)
	}
}

func TestAStoredCameraThatIsNoLongerAllowedStopsNothing(t *testing.T) {
	t.Parallel()
	u := newOperator(t)
	u.clip("clips/b.mp4", 20)
	s := u.serve("graph.yaml", "--files", "clips")
	s.put("201", "a", "loop:a.mp4", `"mode": "pass"`)
	s.put("201", "b", "loop:b.mp4", "")
	s.put("201", "c", "loop:a.mp4", "")
	s.put("201", "d", "loop:a.mp4", "")
	s.stop(0, "")

	must(t, os.Remove(u.path("clips/b.mp4")))
	fixture.Write(t, u.path("graph.yaml"), strings.Replace(servedGraph, "pass, per_source: true", "pass", 1))
	s = u.serve("graph.yaml", "--files", "clips", "--max-cameras", "1")
	s.gives("c")
	s.expect("200", "GET", "/readyz", "")
	for name, cause := range map[string]string{"a": `"mode"`, "b": "no such file", "d": "--max-cameras"} {
		if got := s.sources()[name]; got.State != "down" || !strings.Contains(got.Error, cause) {
			t.Errorf("%s: got %+v, want down for %s", name, got, cause)
		}
	}
	s.expect("204", "DELETE", "/api/sources/c", "")
	fixture.Write(t, u.path("graph.yaml"), servedGraph)
	s.expect("204", "POST", "/api/reload", "")
	s.gives("a")
	s.stop(0, "")
}

func TestReloadsAndNewParametersKeepCamerasAndModelsOpen(t *testing.T) {
	t.Parallel()
	u := newOperator(t)
	rtsp, door := u.camera("door", cameratest.Options{})
	model := onnxtest.RedCells{}.Build().Save(t)
	u.env = append(u.env, "FRAMELOOM_MODEL="+model)
	s := u.serve("graph.yaml", "--set", "source=listed="+door.URL)
	s.put("201", "door", door.URL, "")
	s.gives("door")
	must(t, os.Remove(model)) // so that a second load would fail
	s.gives("listed")
	s.put("200", "door", door.URL, `"mode": "pass"`)
	s.put("200", "door", door.URL, `"mode": "pass"`)
	s.put("409 .*lists", "listed", door.URL, "")
	s.expect("409 .*lists", "DELETE", "/api/sources/listed", "")
	if got := s.sources(); !got["listed"].Fixed || got["door"].Fixed || got["door"].Rate == 0 {
		t.Errorf("got %+v", got)
	}

	for want, edit := range map[string][2]string{
		"graph.yaml:7:.*decod":    {"unit: decode", "unit: decod"},
		"camera door.*mode":       {"pass, per_source: true", "pass"},
		"nowhere.onnx":            {"exact: true", "model: nowhere.onnx"},
		"camera door.*lists":      {`"${source}"`, "door=loop:clips/a.mp4"},
		"one video_source.*has 2": {"edges:", "  more: {unit: video_source, with: {url: clips}}\nedges:"},
	} {
		fixture.Write(t, u.path("graph.yaml"), strings.Replace(servedGraph, edit[0], edit[1], 1))
		s.expect("400 .*"+want, "POST", "/api/reload", "")
	}
	s.gives("door")

	fixture.Write(t, u.path("graph.yaml"), strings.Replace(servedGraph, "exact: true", "exact: true, classes: [person]", 1))
	s.expect("204", "POST", "/api/reload", "")
	s.gives("door")
	if lines := parse(t, s.stdout.String()); len(lines[0].Objects) != 1 || len(lines[len(lines)-1].Objects) != 0 {
		t.Errorf("the new graph does not run: %+v", lines)
	}
	must(t, s.Process.Signal(syscall.SIGHUP))
	eventually(t, "the second reload", func() bool { return strings.Count(s.stderr.String(), "the graph was reloaded") == 2 })
	s.gives("door")
	s.gives("listed")
	s.expect(`(?s)200 .*source_up\{source="door"\} 1`, "GET", "/metrics", "")

	var kinds []string
	for _, match := range regexp.MustCompile(`"kind":"(added|changed|reloaded|down)"`).FindAllStringSubmatch(s.events(), -1) {
		kinds = append(kinds, match[1])
	}
	if got := fmt.Sprint(kinds); got != "[added changed reloaded reloaded]" || readers(rtsp) != 2 {
		t.Errorf("the events are %s, with %d connections", got, readers(rtsp))
	}
	door.Stop()
	eventually(t, "the event", func() bool { return strings.Contains(s.events(), `"kind":"down","source":"door"`) })
	s.expect("200", "GET", "/readyz", "")
	s.stop(0, "")
}

func TestStoppingFinishesTheOutputsOfASilentCamera(t *testing.T) {
	t.Parallel()
	u := newOperator(t)
	rtsp, door := u.camera("door", cameratest.Options{})
	s := u.serve("--exact", "-o", "out/", "--video", "seen/", "--trace", "trace.json")
	s.put("201", "door", door.URL, "")
	eventually(t, "frames", func() bool { return s.sources()["door"].Frames > 15 })
	if all := s.ask("GET", "/metrics", "") + s.ask("GET", "/api/graph", ""); strings.Contains(all, "--trace") {
		t.Errorf("the trace shows as a node in:\n%s", all)
	}
	rtsp.Freeze()
	began := time.Now()
	s.stop(0, "finishing the outputs")
	took := time.Since(began)
	results, _ := filepath.Glob(u.path("out/*.jsonl"))
	videos, _ := filepath.Glob(u.path("seen/*.mp4"))
	if len(results) != 1 || len(videos) != 1 || strings.Contains(results[0]+videos[0], ".part") || took > 2*time.Second {
		t.Fatalf("%s and %s, after %s", results, videos, took)
	}
	if lines, frames := linesIn(results[0]), countFrames(t, videos[0]); lines == 0 || frames == 0 || linesIn(u.path("trace.json")) < lines {
		t.Errorf("%d lines and %d frames", lines, frames)
	}
}

func TestANodeThatHangsIsNamedAndBlocksNoRequest(t *testing.T) {
	t.Parallel()
	u := newOperator(t)
	s := u.serve("graph.yaml", "--files", "clips", "--stop-timeout", "1s")
	s.put("201", "bad", "loop:a.mp4", `"mode": "fail"`)
	s.put("201", "stuck", "loop:a.mp4", `"mode": "hang"`)
	s.says("hanging")
	s.expect("200", "GET", "/readyz", "")

	removed := make(chan string)
	go func() { removed <- s.ask("DELETE", "/api/sources/stuck", "") }()
	s.says("stuck: camera removed")
	s.put("201", "good", "loop:a.mp4", "")
	select {
	case got := <-removed:
		t.Fatalf("another request waited for the removal, which gave %s", got)
	default:
	}
	if got := <-removed; got != "204 " {
		t.Error(got)
	}
	s.put("201 .*down.*held up", "stuck", "loop:a.mp4", "")

	eventually(t, "the verdict", func() bool { return strings.HasPrefix(s.ask("GET", "/readyz", ""), "503") })
	s.expect("503 .*node trap", "GET", "/readyz", "")
	s.expect("200", "GET", "/healthz", "")
	s.gives("good")
	s.says("more times")
	if told := strings.Count(s.stderr.String(), "error: bad: node trap failed"); told > 3 {
		t.Errorf("the error was told %d times", told)
	}
	s.stop(1, "gave up after 1s, so some outputs may be unfinished: node trap")
}

func TestAFullDiskRefusesChangesUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	disktest.Run(t, func(dir string) {
		u := newOperator(t)
		s := u.serve("graph.yaml", "--files", "clips", "--data", filepath.Join(dir, "data"))
		s.put("201", "first", "loop:a.mp4", "")
		free := disktest.Fill(t)
		long := fmt.Sprintf(`{"url": "loop:a.mp4", "params": {"fps": "1.%s"}}`, strings.Repeat("0", 20000))
		s.expect("507 .*disk is full", "PUT", "/api/sources/second", long)
		s.gives("first")
		if got := s.sources(); len(got) != 1 {
			t.Errorf("got %+v", got)
		}
		free()
		s.put("201", "second", "loop:a.mp4", "")
		s.gives("second")
		s.stop(0, "")
	})
}

func TestAnHTTPGraphIsServedAndKeepsItsPortAcrossAReload(t *testing.T) {
	t.Parallel()
	u, address := newUser(t), cameratest.FreeAddress(t)
	const graph = "nodes:\n  in: {unit: http_request, with: {listen: %q, max_body: %d}}\n  out: {unit: http_reply}\nedges:\n  - in -> out\n"
	fixture.Write(t, u.path("echo.yaml"), fmt.Sprintf(graph, address, 100))
	s := u.serve("echo.yaml")
	echo := &served{process: s.process, url: "http://" + address, client: s.client}
	echo.expect("200 hello", "POST", "/", "hello")
	s.expect("200", "GET", "/readyz", "")
	s.put("409 .*video_source", "door", "rtsp://"+address, "")
	fixture.Write(t, u.path("echo.yaml"), fmt.Sprintf(graph, address, 2))
	s.expect("204", "POST", "/api/reload", "")
	echo.expect("413", "POST", "/", "hello")
	echo.expect("200 hi", "POST", "/", "hi")
	s.stop(0, "")
}
