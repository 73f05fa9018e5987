package server_test

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	_ "github.com/frameloom/frameloom/drivers/video"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/cameratest"
	"github.com/frameloom/frameloom/internal/server"
	"github.com/frameloom/frameloom/internal/service"
	"github.com/frameloom/frameloom/internal/wall"
	"github.com/frameloom/frameloom/scheduler"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const graph = `params: {fps: {default: 5, per_source: true}, device: {default: cpu}}
nodes:
  camera: {unit: video_source}
  decode: {unit: decode, device: "${device}", with: {fps: "${fps}"}}
edges: [camera -> decode]
`

// rig is a server whose service has not started.
type rig struct {
	*testing.T
	service *service.Service
	wall    *wall.Wall
	url     string
	// camera is the body that adds one.
	camera string
}

func newRig(t *testing.T, token string) *rig {
	clip, quiet, w := cameratest.Clip(t, 160, 120, 25), slog.New(slog.DiscardHandler), wall.New()
	r := &rig{T: t, wall: w, camera: fmt.Sprintf(`{"url": "loop:%s", "params": {"fps": 10}}`, filepath.Base(clip))}
	var err error
	r.service, err = service.New(service.Config{
		Load: func() (*graphs.Plan, error) {
			g, err := graphs.Parse("", []byte(graph))
			if err != nil {
				return nil, err
			}
			return g.Check(nil)
		},
		Engine: scheduler.Options{Log: quiet}, Data: t.TempDir(), Files: filepath.Dir(clip), MaxCameras: 1, Wall: w, Log: quiet,
	})
	r.must(err)
	t.Cleanup(func() { r.must(r.service.Close(5 * time.Second)) })
	checked, err := server.Config{Listen: ":0", Token: token, Hosts: []string{"proxy.test"}, Log: quiet}.Check()
	r.must(err)
	listening, err := checked.Serve(r.service, w)
	r.must(err)
	t.Cleanup(func() { w.Close(); r.must(listening.Close(time.Second)) })
	r.url = listening.URL
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// request takes "METHOD PATH", and pairs of headers.
func (r *rig) request(line, body string, headers ...string) *http.Request {
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(r.Context(), method, r.url+path, strings.NewReader(body))
	r.must(err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	return request
}

// send checks that the status and the body start with a pattern. It reads no events.
func (r *rig) send(want string, request *http.Request) (*http.Response, []byte) {
	r.Helper()
	reply, err := http.DefaultTransport.RoundTrip(request)
	r.must(err)
	defer reply.Body.Close()
	var body []byte
	if reply.Header.Get("Content-Type") != "text/event-stream" {
		body, err = io.ReadAll(reply.Body)
		r.must(err)
	}
	if got := fmt.Sprintf("%d %s", reply.StatusCode, body); !regexp.MustCompile("^" + want).MatchString(got) {
		r.Errorf("%s %s %v: got %.200s, want %s", request.Method, request.URL.Path, request.Header, got, want)
	}
	return reply, body
}

func (r *rig) expect(want, line, body string, headers ...string) {
	r.Helper()
	r.send(want, r.request(line, body, headers...))
}
