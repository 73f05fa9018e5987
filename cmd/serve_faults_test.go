package cmd_test

import (
	"bufio"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/frameloom/frameloom/internal/fixture"
)

func TestServeOutlastsAStalledLog(t *testing.T) {
	u := newOperator(t)
	for _, format := range []string{"text", "json"} {
		reader, writer, err := os.Pipe()
		must(t, err)
		s := &served{process: u.command("serve", "graph.yaml", "--listen", ":0", "--files", "clips", "--log-format", format), client: &http.Client{Timeout: 5 * time.Second}}
		s.Stderr = writer
		must(t, s.Start())
		for lines := bufio.NewScanner(reader); s.url == "" && lines.Scan(); {
			if found := servingAt.FindStringSubmatch(lines.Text()); found != nil {
				s.url = found[1]
			}
		}
		go writer.Write(make([]byte, 4<<20)) //nolint:errcheck // it fills the pipe, and ends with the reader
		time.Sleep(100 * time.Millisecond)
		s.put("201", "door", "loop:a.mp4", "")
		s.gives("door")
		s.expect("204", "DELETE", "/api/sources/door", "")
		s.stop(0, "")
		must(t, errors.Join(reader.Close(), writer.Close()))
	}
}

func TestServeEndsWhenItsReaderLeaves(t *testing.T) {
	u := newOperator(t)
	reader, writer, err := os.Pipe()
	must(t, errors.Join(err, reader.Close()))
	defer writer.Close()
	p := u.command("serve", "graph.yaml", "--listen", ":0", "--set", "source=loop:clips/a.mp4")
	p.Stdout = writer
	must(t, p.Start())
	if log := p.wait(130, "nothing reads the results").stderr.String(); strings.Contains(log, "error") {
		t.Errorf("the log is\n%s", log)
	}
}

func TestServeAfterAKillAndWithStoredCamerasThatCannotRun(t *testing.T) {
	u := newOperator(t)
	fixture.Write(t, u.path("graph.yaml"), strings.Replace(servedGraph, "unit: jsonl", "unit: jsonl, with: {path: out/}", 1))
	files := func(pattern string) int {
		paths, _ := filepath.Glob(u.path("out/" + pattern))
		return len(paths)
	}
	s := u.serve("graph.yaml", "--files", "clips")
	s.put("201", "door", "loop:a.mp4", "")
	s.put("201", "yard", "loop:a.mp4", "")
	eventually(t, "both write", func() bool { return files("*.part.jsonl") == 2 })
	time.Sleep(200 * time.Millisecond)
	must(t, s.Process.Kill())
	_ = s.Wait()

	s = u.serve("graph.yaml", "--set", "source=door=loop:clips/a.mp4")
	if log := s.stderr.String(); files("*Z.jsonl") != 2 || strings.Contains(log, "NATS") {
		t.Errorf("%d files were published, and the log is\n%s", files("*Z.jsonl"), log)
	}
	s.expect(`200 (?s).*frameloom_source_up{source="yard"} 0`, "GET", "/metrics", "")
	if door := s.sources()["door"]; !door.Fixed || door.Hides == "" {
		t.Errorf("door is %+v", door)
	}
	s.expect("204", "DELETE", "/api/sources/door", "")
	s.expect("204", "DELETE", "/api/sources/yard", "")
	s.says("the one that the graph lists runs on")
	if metrics := s.ask("GET", "/metrics", ""); strings.Contains(metrics, "yard") || s.sources()["door"].Hides != "" {
		t.Errorf("the sources are %+v, and the metrics\n%s", s.sources(), metrics)
	}
	s.stop(0, "")
}
