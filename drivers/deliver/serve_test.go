package deliver_test

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/onnx/onnxtest"
	"github.com/frameloom/frameloom/media"
)

// tick makes an event of each frame.
type tick struct {
	Frames flowunit.In[*media.Frame]
	Events flowunit.Out[*media.Events]
}

func (u *tick) Process(item flowunit.Item) error {
	id := fmt.Sprint(os.Getpid(), "-", item.Arrived().UnixNano())
	u.Events.Put(item, &media.Events{List: []media.Event{{ID: id, Source: item.Source().Name, Rule: "tick"}}})
	return nil
}

const ticking = `nodes:
  camera: {unit: video_source, with: {url: "loop:a.mp4"}}
  decode: {unit: decode}
  tick: {unit: tick}
  seen: {unit: jsonl}
  NODE: {unit: mqtt, with: {url: "URL", username: writer, password: "PASSWORD"}}
edges: [camera -> decode -> tick -> NODE, tick -> seen]
`

type program struct {
	*exec.Cmd
	stdout, stderr fixture.Log
}

// workplace returns a folder with a.mp4, in which the model finds a car, and a way to run the program there.
func workplace(t *testing.T) (dir string, run func(args ...string) *program) {
	dir = t.TempDir()
	fixture.FFmpeg(t, filepath.Join(dir, "a.mp4"), "-f", "lavfi", "-i", "color=black:416x234:10,drawbox=64:32:32:32:red:fill:enable='gte(t,0.5)'",
		"-frames:v", "20", "-preset", "ultrafast")
	self, err := os.Executable()
	must(t, err)
	env := fixture.ProgramEnv(t, t.TempDir(), onnxtest.RedCells{}.Build().Save(t))
	return dir, func(args ...string) *program {
		p := &program{Cmd: exec.Command(self, args...)}
		p.Dir, p.Env = dir, env
		spawn(t, p.Cmd, &p.stdout, &p.stderr)
		return p
	}
}

func (p *program) metrics(t *testing.T) string {
	logs(t, &p.stderr, "serving at")
	reply, err := http.Get(regexp.MustCompile(`http://[\d.:]+`).FindString(p.stderr.String()) + "/metrics")
	must(t, err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	must(t, err)
	return string(text)
}

// sees waits for some more events, and returns all so far but the last ones, which may be on their way to the disk.
func (p *program) sees(t *testing.T) []string {
	t.Helper()
	before := len(idsIn(p.stdout.String()))
	eventually(t, "analysis to go on", func() bool { return len(idsIn(p.stdout.String())) >= before+25 })
	return idsIn(p.stdout.String())[:before+5]
}

func TestServeLosesNoEventToAnAbsentBrokerAReloadOrAKill(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	dir, run := workplace(t)
	graph := func(node string) {
		fixture.Write(t, filepath.Join(dir, "graph.yaml"), strings.NewReplacer("NODE", node, "URL", b.url, "PASSWORD", oddPassword).Replace(ticking))
	}
	serve := func() *program { return run("serve", "graph.yaml", "--listen", ":0", "--data", "data") }
	graph("out")
	first := serve()
	logs(t, &b.got, "/tick")
	b.stop()
	first.sees(t)
	must(t, first.Process.Signal(syscall.SIGHUP))
	logs(t, &first.stderr, "reloaded")
	want, metrics := first.sees(t), first.metrics(t)
	if !regexp.MustCompile(`frameloom_events_waiting{node="out"} [1-9]`).MatchString(metrics) {
		t.Errorf("the metrics are\n%s", metrics)
	}
	must(t, first.Process.Kill())
	_ = first.Wait()

	graph("renamed")
	second := serve()
	logs(t, &second.stderr, "the graph has no node out")
	b.start()
	graph("out")
	must(t, second.Process.Signal(syscall.SIGHUP))
	logs(t, &second.stderr, "reloaded")
	last := second.sees(t)
	logs(t, &b.got, last[len(last)-1])
	must(t, second.Process.Signal(syscall.SIGTERM))
	must(t, second.Wait())

	var got []string
	for _, id := range idsIn(b.got.String()) {
		if slices.Contains(want, id) {
			got = append(got, id)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	outputs := first.stderr.String() + second.stderr.String() + metrics
	must(t, filepath.WalkDir(filepath.Join(dir, "data"), func(path string, entry fs.DirEntry, err error) error {
		if outputs += path; err == nil && !entry.IsDir() {
			outputs += string(fixture.Read(t, path))
		}
		return err
	}))
	if strings.Contains(outputs, marker) {
		t.Error("the password is in a log, a metric or the outbox")
	}
}

func TestExamples(t *testing.T) {
	t.Parallel()
	var fromNATS fixture.Log
	s, _ := startNATS(t, server.Options{}, &fromNATS)
	b, h := newBroker(t), newHook(t, 200)
	_, run := workplace(t)
	example := func(name, to string) *program {
		return run("run", filepath.Join(fixture.Root(), "examples", name+".yaml"),
			"--set", "source=a.mp4", "--set", "to="+to, "--set", "classes=car", "--set", "zones=yard = 0,0 1,0 1,1 0,1")
	}
	unheard := example("webhook", newHook(t, 400).URL)
	for name, to := range map[string]string{"mqtt": b.url, "nats": s.ClientURL(), "webhook": h.URL} {
		must(t, example(name, to).Wait())
	}
	for _, got := range []*fixture.Log{&b.got, &fromNATS, &h.got} {
		logs(t, got, `"kind":"enter","rule":"yard"`)
	}
	if _ = unheard.Wait(); unheard.ProcessState.ExitCode() != 1 || !strings.Contains(unheard.stderr.String(), "given up") {
		t.Errorf("undelivered events gave %v", unheard.ProcessState)
	}
}
