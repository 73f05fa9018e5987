package cmd_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/cameratest"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/service"
	"github.com/frameloom/frameloom/media"
)

// trap passes objects on, but for a camera whose mode says otherwise.
type trap struct {
	In   flowunit.In[*media.Objects]
	Out  flowunit.Out[*media.Objects]
	Mode string `option:"mode" default:"pass" oneof:"pass,hang,fail" per_stream:"true"`
}

func (u *trap) Process(item flowunit.Item) error {
	switch flowunit.PerStream(item.Node(), item.Source(), &u.Mode) {
	case "hang":
		item.Node().Log.Info("hanging")
		time.Sleep(time.Hour)
	case "fail":
		return fmt.Errorf("frame %d is bad", item.Stamp().Frame)
	}
	objects, err := u.In.Writable(item)
	if err == nil {
		u.Out.Put(item, objects)
	}
	return err
}

func registerTrap() {
	flowunit.Register[trap](flowunit.Spec{Name: "trap", Concurrent: true, Tuning: flowunit.Tuning{Waits: true}})
}

const servedGraph = `params:
  source: {}
  fps: {default: 10, per_source: true}
  mode: {default: pass, per_source: true}
nodes:
  camera: {unit: video_source, with: {url: "${source}"}}
  decode: {unit: decode, with: {fps: "${fps}"}}
  find: {unit: detect, with: {exact: true}}
  trap: {unit: trap, with: {mode: "${mode}"}}
  out: {unit: jsonl}
edges:
  - camera -> decode -> find -> trap -> out
`

// newOperator is a user with servedGraph in graph.yaml, and a clip to loop in clips/a.mp4.
func newOperator(t *testing.T) *user {
	u := newUser(t)
	u.env = append(u.env, "WITH_TRAP=1")
	fixture.Write(t, u.path("graph.yaml"), servedGraph)
	fixture.Write(t, u.path("clips/.keep"), "")
	u.clip("clips/a.mp4", 20)
	return u
}

// camera publishes the clip of newOperator on a server of its own.
func (u *user) camera(path string, options cameratest.Options) (*cameratest.Server, *cameratest.Publisher) {
	server := cameratest.Start(u.T, options)
	return server, server.Publish(path, u.path("clips/a.mp4"))
}

// served is a running frameloom serve.
type served struct {
	*process
	url, token string
	client     *http.Client
}

var servingAt = regexp.MustCompile(`serving at (https?://[\d.:]+)/`)

func (u *user) serve(args ...string) *served {
	u.Helper()
	s := &served{process: u.command(append([]string{"serve", "--listen", ":0"}, args...)...), client: &http.Client{Timeout: 20 * time.Second}}
	must(u.T, s.Start())
	u.Cleanup(func() {
		if _, _ = s.Process.Kill(), s.Wait(); u.Failed() || strings.Contains(s.stderr.String(), "DATA RACE") {
			u.Errorf("the log:\n%s", &s.stderr)
		}
	})
	s.says("serving at")
	s.url = servingAt.FindStringSubmatch(s.stderr.String())[1]
	return s
}

func (p *process) says(text string) {
	p.t.Helper()
	eventually(p.t, text, func() bool { return strings.Contains(p.stderr.String(), text) })
}

// ask returns the status and the body, parted by a space.
func (s *served) ask(method, path, body string) string {
	s.t.Helper()
	request, err := http.NewRequest(method, s.url+path, strings.NewReader(body))
	must(s.t, err)
	if s.token != "" {
		request.Header.Set("Authorization", "Bearer "+s.token)
	}
	reply, err := s.client.Do(request)
	must(s.t, err)
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body) // events end with the client's patience
	return fmt.Sprintf("%d %s", reply.StatusCode, text)
}

// expect asks, and checks that the answer starts with a pattern.
func (s *served) expect(want, method, path, body string) {
	s.t.Helper()
	if got := s.ask(method, path, body); !regexp.MustCompile("^" + want).MatchString(got) {
		s.t.Fatalf("%s %s %s: got %s, want %s", method, path, body, got, want)
	}
}

func (s *served) put(want, name, url, params string) {
	s.t.Helper()
	s.expect(want, "PUT", "/api/sources/"+name, fmt.Sprintf(`{"url": %q, "params": {%s}}`, url, params))
}

func (s *served) sources() map[string]service.Source {
	var list struct{ Sources []service.Source }
	must(s.t, json.Unmarshal([]byte(strings.TrimPrefix(s.ask("GET", "/api/sources", ""), "200 ")), &list))
	byName := map[string]service.Source{}
	for _, source := range list.Sources {
		byName[source.Name] = source
	}
	return byName
}

// events returns those so far.
func (s *served) events() string {
	brief := *s
	brief.client = &http.Client{Timeout: time.Second, Transport: s.client.Transport}
	return brief.ask("GET", "/api/events", "")
}

// gives waits for some more results of a camera on standard output.
func (p *process) gives(name string) {
	p.t.Helper()
	count := func() int { return strings.Count(p.stdout.String(), fmt.Sprintf(`{"source":%q`, name)) }
	before := count()
	eventually(p.t, "results of "+name, func() bool { return count() >= before+3 })
}

func (p *process) stop(status int, says string) {
	p.t.Helper()
	must(p.t, p.Process.Signal(syscall.SIGTERM))
	p.wait(status, says)
}

func readers(server *cameratest.Server) int {
	return strings.Count(server.Log.String(), "is reading from path")
}
