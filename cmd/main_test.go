package cmd_test

import (
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/frameloom/frameloom/cmd"
	_ "github.com/frameloom/frameloom/drivers"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/onnx/onnxtest"
)

func TestMain(m *testing.M) {
	if fixture.IsProgram() {
		if os.Getenv("WITH_TRAP") != "" {
			registerTrap()
		}
		os.Exit(cmd.Main(os.Args[1:]))
	}
	os.Exit(m.Run())
}

// user is a working folder, a home and an environment.
type user struct {
	*testing.T
	dir, home string
	env       []string
}

func newUser(t *testing.T) *user {
	u := &user{T: t, dir: t.TempDir(), home: t.TempDir()}
	u.env = fixture.ProgramEnv(t, u.home, onnxtest.RedCells{}.Build().Save(t))
	return u
}

func (u *user) path(name string) string { return filepath.Join(u.dir, name) }

// clip makes a video, at 10 frames a second, in which the model finds a car at (64, 32).
func (u *user) clip(name string, frames int) string {
	return fixture.FFmpeg(u, u.path(name), "-f", "lavfi", "-i", "color=black:416x234:10,drawbox=64:32:32:32:red:fill",
		"-frames:v", strconv.Itoa(frames), "-preset", "ultrafast", "-g", "10")
}

type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr fixture.Log
}

func (u *user) command(args ...string) *process {
	self, err := os.Executable()
	must(u.T, err)
	ctx, cancel := context.WithTimeout(u.Context(), 2*time.Minute)
	u.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, self, args...), t: u.T}
	p.Dir, p.Env, p.Stdout, p.Stderr = u.dir, u.env, &p.stdout, &p.stderr
	return p
}

// fed starts the program with a pipe as its standard input.
func (u *user) fed(args ...string) (*process, io.WriteCloser) {
	p := u.command(args...)
	pipe, err := p.StdinPipe()
	must(u.T, err)
	must(u.T, p.Start())
	return p, pipe
}

// run runs the program, and checks its exit status and some of what it says on standard error.
func (u *user) run(status int, says string, args ...string) *process {
	u.Helper()
	p := u.command(args...)
	must(u.T, p.Start())
	return p.wait(status, says)
}

func (p *process) wait(status int, says string) *process {
	p.t.Helper()
	_ = p.Wait()
	if got := p.ProcessState.ExitCode(); got != status || !strings.Contains(p.stderr.String(), says) {
		p.t.Fatalf("%q: status %d, want %d and %q in:\n%s", p.Args[1:], got, status, says, &p.stderr)
	}
	return p
}

// files returns the content of everything that is not hidden in the working folder.
func (u *user) files() map[string]string {
	files := map[string]string{}
	must(u.T, filepath.WalkDir(u.dir, func(path string, entry fs.DirEntry, err error) error {
		if name, _ := filepath.Rel(u.dir, path); err == nil && !strings.HasPrefix(entry.Name(), ".") {
			if files[name] = ""; entry.Type().IsRegular() {
				files[name] = string(fixture.Read(u, path))
			}
		}
		return err
	}))
	return files
}

type line struct {
	Source  string
	Frame   int
	PTS     float64
	Objects []struct {
		Label string
		Box   [4]float64
	}
}

func parse(t *testing.T, text string) (lines []line) {
	t.Helper()
	for row := range strings.Lines(text) {
		var l line
		must(t, json.Unmarshal([]byte(row), &l))
		lines = append(lines, l)
	}
	return lines
}

func sources(lines []line) []string {
	var names []string
	for _, l := range lines {
		names = append(names, l.Source)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func countFrames(t *testing.T, path string) int {
	out := fixture.Output(t, "ffprobe", "-v", "error", "-count_frames", "-show_entries", "stream=nb_read_frames", "-of", "csv=p=0", path)
	frames, _ := strconv.Atoi(strings.TrimSpace(string(out)))
	return frames
}

var eventually = fixture.Eventually

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

var must = fixture.Must
