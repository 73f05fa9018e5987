package cmd_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/internal/cameratest"
	"github.com/frameloom/frameloom/internal/fixture"
)

func TestDetectRunsOnCamerasUntilCtrlC(t *testing.T) {
	t.Parallel()
	u := newOperator(t)
	_, door := u.camera("door", cameratest.Options{UDP: true, Username: "viewer", Password: "p@ss/" + secret})
	u.env = append(u.env, "FRAMELOOM_PASSWORD=p@ss/"+secret)
	p := u.command("detect", "door="+door.URL, door.URL, "clips/a.mp4", "--username", "viewer", "--transport", "udp", "--exact", "--fps", "5", "--video", "seen/")
	must(t, p.Start())
	unnamed := strings.TrimSuffix(door.URL, "/door")
	p.gives("door")
	p.gives(unnamed)
	must(t, p.Process.Signal(os.Interrupt))
	p.wait(0, "frameloom: door: camera is up (codec=h264")
	videos, _ := filepath.Glob(u.path("seen/*.mp4"))
	if got := sources(parse(t, p.stdout.String())); !slices.Equal(got, []string{"clips/a.mp4", "door", unnamed}) || len(videos) != 3 {
		t.Errorf("got %q and %q", got, videos)
	}
	if log := p.stderr.String(); strings.Contains(log, "interrupted") || strings.Contains(log, secret) {
		t.Error(log)
	}
}

func TestAMistypedURLIsNotShown(t *testing.T) {
	t.Parallel()
	u := newOperator(t)
	for _, start := range []string{"rtsp:/", "rtsp//", "door=rtsp:/", "rstp://", ""} {
		if p := u.run(1, "URL 1: it is mistyped", "detect", start+"admin:"+secret+"@127.0.0.1:9/a"); strings.Contains(p.stderr.String(), secret) {
			t.Error(p.stderr.String())
		}
	}
}

func TestNoCommandPrintsACamerasSecrets(t *testing.T) {
	t.Parallel()
	u := newOperator(t)
	url := "rtsp://127.0.0.1:9/" + secret + "?key=" + secret
	printed := u.run(0, "", "detect", "door="+url, "--username", secret, "--password", secret, "--print-graph")
	fixture.Write(t, u.path("printed.yaml"), printed.stdout.String())
	fixture.Write(t, u.path("own.yaml"), strings.Replace(servedGraph, "${source}", url, 1))
	fixture.Write(t, u.path("wrong.yaml"), strings.Replace(servedGraph, "${fps}", url, 1))
	for _, p := range []*process{
		printed,
		u.run(2, `the parameter "password" has no default`, "run", "printed.yaml"),
		u.run(0, "", "check", "printed.yaml", "--set", "source="+url, "--set", "username=u", "--set", "password="+secret),
		u.run(0, "", "graph", "own.yaml"),
		u.run(2, "wrong.yaml:7:", "check", "wrong.yaml"),
		u.run(2, "not a graph file", "check", url),
		u.run(2, "unknown command", url),
		u.run(2, "--fps", "detect", "--fps", url),
		u.run(2, "", "detect", "rtsp://u:"+secret+"@[bad"),
		u.run(2, "two cameras", "detect", "a="+url, "a="+url),
	} {
		if all := p.stdout.String() + p.stderr.String(); strings.Contains(all, secret) {
			t.Errorf("%q printed:\n%s", p.Args[1:], all)
		}
	}
}

func TestEveryLineOfAJSONLogIsARecord(t *testing.T) {
	t.Parallel()
	u := newOperator(t)
	for _, p := range []*process{
		u.run(1, "20 frames", "detect", "clips/a.mp4", "missing.mp4", "--exact", "--log-format", "json"),
		u.run(2, "no default", "run", "graph.yaml", "--log-format", "json"),
		u.run(2, "at least one", "detect", "--log-format", "json"),
	} {
		for row := range strings.Lines(p.stderr.String()) {
			var record struct{ Time, Level, Msg string }
			if err := json.Unmarshal([]byte(row), &record); err != nil || record.Time == "" || record.Level == "" || record.Msg == "" {
				t.Errorf("%q logged %s", p.Args[1:], row)
			}
		}
	}
}
