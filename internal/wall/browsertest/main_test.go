package browsertest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/frameloom/frameloom/cmd"
	_ "github.com/frameloom/frameloom/drivers"
	"github.com/frameloom/frameloom/internal/cameratest"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/onnx/onnxtest"
)

func TestMain(m *testing.M) {
	if fixture.IsProgram() {
		os.Exit(cmd.Main(os.Args[1:]))
	}
	os.Exit(m.Run())
}

var must, eventually = fixture.Must, fixture.Eventually

// service is `frameloom serve`. It keeps its address and its cameras when it is started again.
type service struct {
	*testing.T
	dir, address, model, token string
	graph                      []string // the arguments that name its graph, if it does not just detect
	process                    *exec.Cmd
	log                        fixture.Log
}

func newService(t *testing.T) *service {
	findBrowser(t)
	s := &service{T: t, dir: t.TempDir(), address: cameratest.FreeAddress(t), model: onnxtest.RedCells{}.Build().Save(t)}
	t.Cleanup(func() {
		if s.kill(); t.Failed() {
			t.Log("the service said:\n", s.log.String())
		}
	})
	return s
}

// start returns the service's origin once it is ready.
func (s *service) start() string {
	self, err := os.Executable()
	must(s.T, err)
	s.process = exec.Command(self, "serve", "--listen", s.address, "--data", filepath.Join(s.dir, "data"), "--files", s.dir)
	s.process.Args = append(s.process.Args, s.graph...)
	s.process.Dir, s.process.Stderr = s.dir, &s.log
	s.process.Env = append(fixture.ProgramEnv(s, s.dir, s.model), "FRAMELOOM_TOKEN="+s.token)
	must(s.T, s.process.Start())
	eventually(s.T, "the service is ready", func() bool {
		status, _ := s.call(http.MethodGet, "/readyz", nil)
		return status == http.StatusOK
	})
	return "http://" + s.address
}

func (s *service) kill() {
	if s.process != nil {
		must(s.T, s.process.Process.Kill())
		_ = s.process.Wait() // it says that it was killed
		s.process = nil
	}
}

func (s *service) call(method, path string, body []byte) (status int, answer string) {
	request, err := http.NewRequest(method, "http://"+s.address+path, bytes.NewReader(body))
	must(s.T, err)
	request.Header = http.Header{"Authorization": {"Bearer " + s.token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

// put adds a camera, with pairs of a parameter's name and value.
func (s *service) put(name, address string, pairs ...string) {
	s.Helper()
	params := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		params[pairs[i]] = pairs[i+1]
	}
	body, err := json.Marshal(map[string]any{"url": address, "params": params})
	must(s.T, err)
	if status, answer := s.call(http.MethodPut, "/api/sources/"+url.PathEscape(name), body); status != http.StatusCreated {
		s.Fatalf("adding %s gave %d: %s", name, status, answer)
	}
}

// loop has ffmpeg make a clip, once, and returns the URL of a camera that shows it.
func (s *service) loop(name string, args ...string) string {
	path := filepath.Join(s.dir, name+".mp4")
	if _, err := os.Stat(path); err != nil {
		fixture.FFmpeg(s, path, append(args, "-an", "-preset", "ultrafast", "-g", "10")...)
	}
	return "loop:" + path
}

// redCar is a camera in whose picture the test model finds a car at (64, 32).
func (s *service) redCar() string {
	return s.loop("car", "-f", "lavfi", "-i", "color=black:416x234:8,drawbox=64:32:32:32:red:fill", "-t", "5")
}
