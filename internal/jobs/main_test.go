package jobs_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/frameloom/frameloom/cmd"
	_ "github.com/frameloom/frameloom/drivers"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/natsconn/natstest"
	"github.com/frameloom/frameloom/internal/onnx/onnxtest"
	"github.com/frameloom/frameloom/media"
)

func TestMain(m *testing.M) {
	if fixture.IsProgram() {
		flowunit.Register[mishap](flowunit.Spec{Name: "mishap"})
		os.Exit(cmd.Main(os.Args[1:]))
	}
	os.Exit(m.Run())
}

// mishap notes each file that gets to its middle, and then does as the file's name says.
type mishap struct {
	In  flowunit.In[*media.Objects]  `port:"objects"`
	Out flowunit.Out[*media.Objects] `port:"objects"`
}

func (u *mishap) Process(item flowunit.Item) error {
	u.Out.Put(item, u.In.Get(item))
	if item.Lineage().Index != 5 {
		return nil
	}
	name, home := filepath.Base(item.Source().Name), os.Getenv("HOME")
	if err := os.WriteFile(fmt.Sprintf("%s/began %s %d %d", home, name, os.Getppid(), time.Now().UnixNano()), nil, 0o600); err != nil {
		return err
	}
	for ; strings.Contains(name, "slow"); time.Sleep(20 * time.Millisecond) {
		if _, err := os.Stat(home + "/go on"); err == nil {
			break
		}
	}
	switch {
	case strings.Contains(name, "deadly"):
		for ; len(began(home, "slow.mp4")) == 0; time.Sleep(20 * time.Millisecond) { // its neighbour
		}
		_ = syscall.Kill(os.Getppid(), syscall.SIGKILL)
		time.Sleep(time.Minute)
	case strings.Contains(name, "crash"):
		go func() { panic("the decoder broke") }()
		time.Sleep(time.Minute)
	}
	return nil
}

// began returns, for each time that a file has got to its middle, the worker's process.
func began(home, name string) (pids []string) {
	notes, _ := filepath.Glob(home + "/began " + name + " *")
	slices.SortFunc(notes, func(a, b string) int {
		return strings.Compare(a[strings.LastIndex(a, " "):], b[strings.LastIndex(b, " "):])
	})
	for _, note := range notes {
		pids = append(pids, strings.Fields(filepath.Base(note))[2])
	}
	return pids
}

const graph = `
params: {source: {}}
nodes:
  camera: {unit: video_source, with: {url: "${source}"}}
  decode: {unit: decode}
  find: {unit: detect}
  mishap: {unit: mishap}
  out: {unit: jsonl}
edges: [camera -> decode -> find -> mishap -> out]
`

// site is NATS, and a folder whose clips/ the workers may read.
type site struct {
	*testing.T
	*natstest.Cluster
	dir, home string
	env       []string
	clip      []byte
}

func newSite(t *testing.T, servers int, clips ...string) *site {
	t.Parallel()
	s := &site{T: t, Cluster: natstest.Start(t, servers, ""), dir: t.TempDir(), home: t.TempDir()}
	s.env = append(fixture.ProgramEnv(t, s.home, onnxtest.RedCells{}.Build().Save(t)), "TMPDIR="+t.TempDir(), "SECRET=marker")
	s.clip = fixture.Read(t, fixture.FFmpeg(t, s.home+"/car.mp4", "-f", "lavfi", "-i", "color=black:416x234:10[a];color=red:64x64:10[b];[a][b]overlay=64:n*8",
		"-frames:v", "10", "-preset", "ultrafast", "-g", "2", "-movflags", "faststart"))
	s.write("graph.yaml", []byte(graph))
	for _, name := range clips {
		s.write("clips/"+name, s.clip)
	}
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) write(name string, content []byte) {
	s.must(os.MkdirAll(filepath.Dir(s.dir+"/"+name), 0o777))
	s.must(os.WriteFile(s.dir+"/"+name, content, 0o666))
}

func (s *site) until(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(90 * time.Second); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("still waiting for %s", what)
		}
	}
}

// begins waits until slow.mp4 has got to its middle so many times, and returns the worker that has it.
func (s *site) begins(times int, workers ...*process) *process {
	s.Helper()
	const name = "slow.mp4"
	s.until(fmt.Sprint("try ", times, " of ", name), func() bool { return len(began(s.home, name)) >= times })
	for _, w := range workers {
		if fmt.Sprint(w.Process.Pid) == began(s.home, name)[times-1] {
			return w
		}
	}
	return nil
}

func (s *site) tried(name string, times int) {
	s.Helper()
	if got := len(began(s.home, name)); got != times {
		s.Errorf("%s was tried %d times, not %d", name, got, times)
	}
}

func (s *site) goOn() { s.must(os.WriteFile(s.home+"/go on", nil, 0o600)) }

type process struct {
	*exec.Cmd
	site  *site
	log   fixture.Log
	ended chan struct{}
}

func (s *site) start(dir string, args ...string) *process {
	self, err := os.Executable()
	s.must(err)
	p := &process{Cmd: exec.Command(self, args...), site: s, ended: make(chan struct{})}
	p.Dir, p.Env, p.Stderr = dir, s.env, &p.log
	s.must(p.Start())
	go func() { _ = p.Wait(); close(p.ended) }()
	s.Cleanup(func() {
		if p.signal(syscall.SIGKILL); s.Failed() || strings.Contains(p.log.String(), "DATA RACE") {
			s.Errorf("the log of %q:\n%s", args, &p.log)
		}
	})
	return p
}

// worker runs in another folder than the user's, so that relative paths are put to the test.
func (s *site) worker(name string, args ...string) *process {
	return s.start(s.home, append([]string{"serve", "--nats", s.URL, "--listen", ":0", "--name", name, "--workers", "2",
		"--files", s.dir + "/clips", "--job-allow", "mishap"}, args...)...)
}

func (s *site) submit(args ...string) *process {
	return s.start(s.dir, append([]string{"submit", "--nats", s.URL, "-v"}, args...)...)
}

func (p *process) over() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// signal also waits for the process to end.
func (p *process) signal(signal syscall.Signal) *process {
	_ = p.Process.Signal(signal) // it may have ended
	p.site.until("a process to end", p.over)
	return p
}

func (p *process) says(text string) {
	p.site.Helper()
	p.site.until(text, func() bool { return strings.Contains(p.log.String(), text) })
}

func (p *process) ends(status int, says ...string) *process {
	p.site.Helper()
	p.site.until(fmt.Sprint(p.Args[1:], " to end"), p.over)
	if p.ProcessState.ExitCode() != status || slices.ContainsFunc(says, func(text string) bool { return !strings.Contains(p.log.String(), text) }) {
		p.site.Fatalf("%q: %s, want status %d and %q in:\n%s", p.Args[1:], p.ProcessState, status, says, &p.log)
	}
	return p
}

// results returns a folder's files, but for the hidden ones.
func (s *site) results(folder string) map[string]string {
	files := map[string]string{}
	s.must(fs.WalkDir(os.DirFS(s.dir+"/"+folder), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			files[path] = string(fixture.Read(s, s.dir+"/"+folder+"/"+path))
		}
		return err
	}))
	return files
}

// asDetect checks that out/ has just what detect gives, and that is so many files.
func (s *site) asDetect(status, files int, args ...string) {
	s.Helper()
	s.start(s.dir, append([]string{"detect", "-o", "want/"}, args...)...).ends(status)
	if got, want := s.results("out"), s.results("want"); !maps.Equal(got, want) || len(got) != files || !strings.Contains(fmt.Sprint(got), `"car"`) {
		s.Errorf("got %q\nwant %d files: %q", got, files, want)
	}
}

func (s *site) jetStream() jetstream.JetStream {
	conn, err := nats.Connect(s.URL)
	s.must(err)
	s.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	s.must(err)
	return js
}

// cleared waits until NATS holds no job and no part of a result.
func (s *site) cleared() {
	s.Helper()
	js := s.jetStream()
	for name, subjects := range map[string]string{"frameloom-queue": ">", "OBJ_frameloom-results": "$O.*.C.>"} {
		s.until(name+" to be empty", func() bool {
			stream, err := js.Stream(s.Context(), name)
			if err != nil {
				return false
			}
			info, err := stream.Info(s.Context(), jetstream.WithSubjectFilter(subjects))
			return err == nil && len(info.State.Subjects) == 0
		})
	}
}
