package docs_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/frameloom/frameloom/internal/devicetest"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/onnx/onnxtest"
	"github.com/frameloom/frameloom/media"
)

// reader follows one page, in a folder that has the files which the manual takes for granted.
type reader struct {
	*testing.T
	page, dir string
	clip      []byte
	env       []string
	// servers has the URLs of the test's own by scheme, and ports the addresses that stand for the manual's ports.
	servers, ports map[string]string
	running        []*process
}

func newReader(t *testing.T, page, programs, clip string) *reader {
	r := &reader{T: t, page: page, dir: t.TempDir(), clip: fixture.Read(t, clip), servers: map[string]string{}, ports: map[string]string{}}
	r.env = []string{
		"PATH=" + programs + ":" + os.Getenv("PATH"), "HOME=" + r.dir, "TOKEN=secret-token",
		"FRAMELOOM_CACHE=" + r.path("cache"), "FRAMELOOM_MODEL=" + r.path("detector.onnx"), "FRAMELOOM_PYTHON=" + fixture.Python(t),
		"FRAMELOOM_MODEL_MIRROR=" + r.server("http"), "HF_ENDPOINT=" + r.server("http"),
	}
	must(t, os.CopyFS(r.path("examples"), os.DirFS(filepath.Join(fixture.Root(), "examples"))))
	for _, name := range []string{"door.mp4", "clips/a.mp4", "videos/a.mp4", "photos/a.mp4", "mnt/video/monday/a.mp4"} {
		fixture.Write(t, r.path(name), r.clip)
	}

	var classifier, pose onnxtest.Builder
	classifier.Output("logits", classifier.Op("GlobalAveragePool", classifier.Input("pixels", media.Float32, -1, 3, 8, 8)), media.Float32, -1, 3, 1, 1)
	// One class and 17 joints, as in the file that models.md puts beside a model.
	pose.Input("images", media.Float32, 1, 3, -1, -1)
	pose.Output("rows", pose.Floats(make([]float32, 56*5040), 1, 56, 5040), media.Float32, 1, 56, 5040)
	const pulled = "cache/models/hf/microsoft/resnet-50/"
	for name, model := range map[string]*onnxtest.Builder{"detector.onnx": onnxtest.RedCells{}.Build(), "pose.onnx": &pose, pulled + "model.onnx": &classifier} {
		fixture.Write(t, r.path(name), fixture.Read(t, model.Save(t)))
	}
	r.save(pulled+".default", "model.onnx")
	return r
}

func (r *reader) path(name string) string { return filepath.Join(r.dir, name) }

func (r *reader) save(name, text string) { fixture.Write(r, r.path(name), r.local(text)) }

var (
	input   = regexp.MustCompile(`(video[ =]|-o )?([\w-]+\.(mp4|onnx))`)
	example = regexp.MustCompile(`examples/[\w/]+\.yaml`)
	comment = regexp.MustCompile(`(?m)^#.*`)
	// endless matches the commands that run until they are stopped.
	endless = regexp.MustCompile(`frameloom (serve|.*(rtsp://|loop:))`)
)

// furnish makes the clips that a command reads, brings the real models and the device that it names, and makes its graphs local.
func (r *reader) furnish(command string) {
	for _, match := range input.FindAllStringSubmatch(command, -1) {
		output, name, kind := match[1] != "", match[2], match[3]
		if _, err := os.Stat(r.path(name)); err == nil || output {
			continue
		}
		if kind == "mp4" {
			fixture.Write(r, r.path(name), r.clip)
		} else {
			must(r.T, os.Symlink(fixture.Data(r, "models/"+name), r.path(name)))
		}
	}
	if strings.Contains(command, "opencl") {
		devicetest.OpenCL(r)
		r.env = append(r.env, "OCL_ICD_VENDORS="+os.Getenv("OCL_ICD_VENDORS"), "POCL_CACHE_DIR="+os.Getenv("POCL_CACHE_DIR"))
	}
	for _, name := range example.FindAllString(command, -1) {
		r.save(name, comment.ReplaceAllString(read(r.T, name), ""))
	}
}

// run runs a command, which must succeed. One that is endless is left running for the commands that follow.
func (r *reader) run(command string) {
	serves, lasts := strings.Contains(command, "frameloom serve"), endless.MatchString(command)
	if lasts && !strings.Contains(command, "--nats") { // only a fleet has several at once
		r.stop()
	}
	if serves {
		delete(r.ports, servicePort)
	}
	r.furnish(command)
	p := r.start(r.local(command))
	if !lasts {
		p.judge()
		return
	}
	r.running = append(r.running, p)
	switch {
	case serves:
		if p.await("serving at "); len(r.running) == 1 {
			r.run(`curl -sS --fail-with-body -X PUT localhost:8420/api/sources/door -d '{"url": "rtsp://camera/"}'`)
			p.await("camera is up")
		}
	case strings.Contains(command, "--rtsp") || strings.Contains(command, "rtsp.yaml"):
		p.await(" is at rtsp:")
	default:
		p.await("camera is up")
	}
}

// stop ends what is still running, which must happen before its servers go.
func (r *reader) stop() {
	for _, p := range r.running {
		p.stop()
	}
	r.running = nil
}

type process struct {
	*exec.Cmd
	t     *testing.T
	log   fixture.Log
	ended chan struct{}
}

func (r *reader) start(command string) *process {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	r.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, "bash", "-c", command), t: r.T, ended: make(chan struct{})}
	p.Dir, p.Stdout, p.Stderr, p.WaitDelay = r.dir, &p.log, &p.log, time.Second
	p.Env = append([]string{"FRAMELOOM_LISTEN=" + r.port(servicePort), "XDG_STATE_HOME=" + r.TempDir()}, r.env...)
	must(r.T, p.Start())
	go func() {
		defer close(p.ended)
		_ = p.Wait() // judge reads the status
	}()
	return p
}

func (p *process) await(text string) {
	for !strings.Contains(p.log.String(), text) {
		select {
		case <-p.ended:
			p.t.Fatalf("%s\nended before it said %q:\n%s", p.Args[2], text, &p.log)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// stop presses Ctrl-C.
func (p *process) stop() {
	_ = p.Process.Signal(syscall.SIGINT) // if it has ended, judge says how
	p.judge()
}

// judge waits for the end, and wants the status 0 and no error in a service's log.
func (p *process) judge() {
	if <-p.ended; !p.ProcessState.Success() || strings.Contains(p.log.String(), " error: ") {
		p.t.Errorf("%s\ngave %s:\n%.3000s", p.Args[2], p.ProcessState, &p.log)
	}
}
