package cmd_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/frameloom/frameloom/internal/fixture"
)

// stall starts a run on a pipe that gives 30 seconds of video and then nothing.
func (u *user) stall(args ...string) *process {
	p, pipe := u.fed(append([]string{"detect", "-"}, args...)...)
	_, err := pipe.Write(fixture.Read(u, u.clip("feed.ts", 300)))
	must(u.T, err)
	return p
}

func linesIn(path string) int {
	text, _ := os.ReadFile(path)
	return strings.Count(string(text), "\n")
}

func TestCtrlCClosesTheOutputs(t *testing.T) {
	u := newUser(t)
	p := u.stall("-o", "out/", "--video", "seen.mp4")
	eventually(t, "results", func() bool { return linesIn(u.path("out/stdin.part.jsonl")) > 50 })
	must(t, p.Process.Signal(os.Interrupt))
	p.wait(130, "interrupted")
	lines := parse(t, u.files()["out/stdin.part.jsonl"])
	if frames := countFrames(t, u.path("seen.mp4")); frames != len(lines) || exists(u.path("out/stdin.jsonl")) {
		t.Errorf("%d lines and %d frames, in %v", len(lines), frames, u.files())
	}
}

func TestAKilledRecordingPlays(t *testing.T) {
	u := newUser(t)
	p := u.stall("-o", "r.jsonl", "--video", "seen.mp4")
	eventually(t, "results", func() bool { return linesIn(u.path("r.jsonl")) > 100 })
	must(t, p.Process.Kill())
	p.wait(-1, "")
	if frames := countFrames(t, u.path("seen.mp4")); frames < 50 {
		t.Errorf("%d frames play", frames)
	}
}

func TestAKilledJobGoesOnWhereItWas(t *testing.T) {
	u := newUser(t)
	const clips, frames = 12, 40
	clip := fixture.Read(t, u.clip("in/0/door.mp4", frames))
	for i := range clips {
		fixture.Write(t, u.path(fmt.Sprintf("in/%d/door.mp4", i)), clip)
	}
	finished := func() []string {
		paths, _ := filepath.Glob(u.path("out/*/door.*"))
		return slices.DeleteFunc(paths, func(path string) bool { return strings.Contains(path, ".part.") })
	}
	args := []string{"detect", "in", "-o", "out/", "--video", "out/", "--workers", "2"}
	p := u.command(args...)
	must(t, p.Start())
	eventually(t, "some files", func() bool { return len(finished()) >= 6 })
	must(t, p.Process.Signal(syscall.SIGSTOP))
	u.run(1, "another run is writing", args...)
	must(t, p.Process.Kill())
	p.wait(-1, "")

	before := map[string]os.FileInfo{}
	for _, path := range finished() {
		before[path], _ = os.Stat(path)
	}
	if len(before) == 2*clips {
		t.Fatal("the kill came too late")
	}
	u.run(0, "already done", args...)
	all, _ := filepath.Glob(u.path("out/*/*"))
	if len(all) != 2*clips || len(finished()) != 2*clips {
		t.Fatalf("got %v", all)
	}
	for _, path := range all {
		if now, _ := os.Stat(path); before[path] != nil && (!os.SameFile(now, before[path]) || !now.ModTime().Equal(before[path].ModTime())) {
			t.Errorf("%s was made again", path)
		}
		if strings.HasSuffix(path, ".mp4") {
			if got := countFrames(t, path); got != frames {
				t.Errorf("%s has %d frames", path, got)
			}
		} else if lines := parse(t, string(fixture.Read(t, path))); len(lines) != frames || lines[0].Source != "in/"+filepath.Base(filepath.Dir(path))+"/door.mp4" {
			t.Errorf("%s has %d lines, of %v", path, len(lines), sources(lines))
		}
	}
	u.run(0, "12 sources already done", args...)
	u.run(1, "not as the result of this input with these settings", append(args, "--conf", "0.5")...)
}
