package processtest

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/frameloom/frameloom/cmd"
	_ "github.com/frameloom/frameloom/drivers"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/natsconn/natstest"
	"github.com/frameloom/frameloom/internal/onnx/onnxtest"
	"github.com/frameloom/frameloom/internal/service"
)

func TestMain(m *testing.M) {
	if fixture.IsProgram() {
		flowunit.Register[freeze](flowunit.Spec{Name: "freeze"})
		os.Exit(cmd.Main(os.Args[1:]))
	}
	os.Exit(m.Run())
}

// site is a cluster, and what all its workers are started with.
type site struct {
	*testing.T
	*natstest.Cluster
	args, env []string
	clip      string
}

// newSite has a clip in which the test model finds a car.
func newSite(t *testing.T, servers int, config string) *site {
	t.Parallel()
	files := t.TempDir()
	s := &site{T: t, Cluster: &natstest.Cluster{}, args: []string{"--listen", ":0", "--files", files, "--workers", "1"}}
	if servers > 0 {
		s.Cluster = natstest.Start(t, servers, config)
		s.args = append(s.args, "--nats", s.URL)
	}
	s.clip = "loop:" + fixture.FFmpeg(t, files+"/car.mp4", "-f", "lavfi", "-i", "color=black:416x234:10,drawbox=64:32:32:32:red:fill",
		"-frames:v", "20", "-preset", "ultrafast", "-g", "5")
	s.env = fixture.ProgramEnv(t, t.TempDir(), onnxtest.RedCells{}.Build().Save(t))
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// until waits for wrong to return nothing.
func (s *site) until(wrong func() string) {
	s.Helper()
	began := time.Now()
	for what := wrong(); what != ""; what = wrong() {
		if time.Since(began) > time.Minute {
			s.Fatal(what)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func unless(holds bool, format string, args ...any) string {
	if holds {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

// worker is a frameloom serve.
type worker struct {
	*site
	process      *exec.Cmd
	dir, url     string
	results, log fixture.Log
}

var servingAt = regexp.MustCompile(`serving at (http://[\d.:]+)/`)

// launch starts a worker in a folder, which is also its home.
func (s *site) launch(dir string, args ...string) *worker {
	self, err := os.Executable()
	s.must(err)
	w := &worker{site: s, dir: dir, process: exec.Command(self, slices.Concat([]string{"serve"}, s.args, args)...)}
	w.process.Dir, w.process.Env, w.process.Stdout, w.process.Stderr = dir, append(slices.Clip(s.env), "HOME="+dir), &w.results, &w.log
	s.must(w.process.Start())
	s.Cleanup(func() {
		if w.kill(); s.Failed() || strings.Contains(w.log.String(), "DATA RACE") {
			s.Errorf("the log of %q:\n%s", args, &w.log)
		}
	})
	return w
}

// start starts a worker in a folder of its own, and waits until it serves.
func (s *site) start(name string, args ...string) *worker {
	s.Helper()
	return s.launch(s.TempDir(), append(args, "--name", name)...).serving()
}

func (w *worker) serving() *worker {
	w.Helper()
	w.says("serving at")
	w.url = servingAt.FindStringSubmatch(w.log.String())[1]
	return w
}

func (w *worker) says(text string) {
	w.Helper()
	w.until(func() string { return unless(strings.Contains(w.log.String(), text), "the log lacks %q", text) })
}

func (w *worker) kill() { _, _ = w.process.Process.Kill(), w.process.Wait() } // it may have ended

func (w *worker) signal(signal syscall.Signal) { w.must(w.process.Process.Signal(signal)) }

func (w *worker) stop() {
	w.Helper()
	w.signal(syscall.SIGTERM)
	w.must(w.process.Wait())
}

// open returns the answer to a request such as "GET /", with pairs of a header's name and value.
func (w *worker) open(line, body string, headers ...string) *http.Response {
	w.Helper()
	ctx, cancel := context.WithTimeout(w.Context(), time.Minute)
	w.Cleanup(cancel)
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(ctx, method, w.url+path, strings.NewReader(body))
	w.must(err)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	w.must(err)
	return response
}

// ask returns the status and the body, parted by a space.
func (w *worker) ask(line, body string, headers ...string) string {
	w.Helper()
	response := w.open(line, body, headers...)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	w.must(err)
	return fmt.Sprintf("%d %s", response.StatusCode, text)
}

// expect checks that the answer starts with a pattern.
func (w *worker) expect(want, line, body string) {
	w.Helper()
	if got := w.ask(line, body); !regexp.MustCompile("^" + want).MatchString(got) {
		w.Fatalf("%s %s: got %.1000q, want %s", line, body, got, want)
	}
}

func (w *worker) add(want, name, params string) {
	w.Helper()
	w.expect("201 .*"+want, "PUT /api/sources/"+name, fmt.Sprintf(`{"url": %q, "params": {%s}}`, w.clip, params))
}

// sources is empty while the worker refuses to list them.
func (w *worker) sources() map[string]service.Source {
	var list struct{ Sources []service.Source }
	w.must(json.Unmarshal([]byte(w.ask("GET /api/sources", "")[4:]), &list))
	byName := map[string]service.Source{}
	for _, source := range list.Sources {
		byName[source.Name] = source
	}
	return byName
}

// settles waits until the cameras that are being analysed are so spread, as in "a:2 b:1", and returns all cameras.
func (w *worker) settles(want string) (sources map[string]service.Source) {
	w.Helper()
	w.until(func() string {
		counts := map[string]int{}
		sources = w.sources()
		for _, source := range sources {
			if source.State == "up" && source.Rate > 0 {
				counts[source.Worker]++
			}
		}
		return unless(fmt.Sprint(counts) == "map["+want+"]", "the cameras are spread as %v, not %s: %+v", counts, want, sources)
	})
	return sources
}

// moved checks that the cameras which have another lease have a higher one, and counts them.
func (s *site) moved(before, after map[string]service.Source) (count int) {
	s.Helper()
	for name, was := range before {
		now := after[name]
		if now.Lease != was.Lease {
			count++
		}
		if now.Worker != "" && (now.Lease < was.Lease || now.Worker != was.Worker && now.Lease == was.Lease) {
			s.Errorf("%+v became %+v", was, now)
		}
	}
	return count
}

// fallsSilent checks that a worker's results come to an end.
func (w *worker) fallsSilent() {
	w.Helper()
	w.until(func() string {
		before := len(w.results.String())
		time.Sleep(1500 * time.Millisecond)
		return unless(len(w.results.String()) == before, "the worker still gives results")
	})
}
