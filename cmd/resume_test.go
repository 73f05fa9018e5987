package cmd_test

import (
	"os"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/internal/fixture"
)

func TestAFolderThatGrows(t *testing.T) {
	u := newUser(t)
	u.clip("clips/day1/a.mp4", 2)
	u.run(0, "from 1 source", "detect", "clips", "-o", "clips/day2/")
	u.clip("clips/day2/a.mp4", 2)
	u.run(0, "1 source already done", "detect", "clips", "-o", "clips/day2/")
	if !exists(u.path("clips/day2/day1/a.jsonl")) || !exists(u.path("clips/day2/day2/a.jsonl")) {
		t.Errorf("got %v", u.files())
	}
	u.run(0, "clips/day2 is where video is written", "detect", "clips", "--video", "clips/day2/")
}

func TestSpellingDoesNotChangeAJob(t *testing.T) {
	u := newUser(t)
	u.clip("a.mp4", 2)
	fixture.Write(t, u.path("m.onnx"), fixture.Read(t, strings.TrimSpace(u.run(0, "", "models", "pull").stdout.String())))
	u.run(0, "", "detect", "a.mp4", "-o", "out/", "--model", "m.onnx", "--classes", "car,bus")
	u.run(0, "already done", "detect", "./a.mp4", "-o", "out", "--model", "./m.onnx", "--classes", "Bus,car")
	u.run(1, "these settings", "detect", "a.mp4", "-o", "out/", "--model", "m.onnx", "--classes", "car")
}

func TestBadFilesInAJobThatIsRunAgain(t *testing.T) {
	u := newUser(t)
	whole := fixture.Read(t, u.clip("clips/cut.mkv", 200))
	fixture.Write(t, u.path("clips/cut.mkv"), whole[:len(whole)/2])
	u.run(1, "truncated", "detect", "clips", "-o", "out/")
	u.run(0, "clips/cut.mkv is truncated", "detect", "clips", "-o", "out/")
	fixture.Write(t, u.path("clips/empty.mp4"), "")
	u.run(1, "from 2 sources", "detect", "clips", "-o", "out/", "--overwrite")
}

func TestAReaderThatLeavesClosesTheRun(t *testing.T) {
	u := newUser(t)
	u.clip("a.mp4", 2000)
	p := u.command("detect", "a.mp4", "--video", "seen.mp4")
	reader, writer, err := os.Pipe()
	must(t, err)
	p.Stdout = writer
	must(t, p.Start())
	_, err = reader.Read(make([]byte, 1))
	must(t, err)
	_, _ = reader.Close(), writer.Close()
	if log := p.wait(130, "").stderr.String(); countFrames(t, u.path("seen.mp4")) == 0 || strings.Contains(log, "broken pipe") {
		t.Errorf("no video, or:\n%s", log)
	}
}

func TestTheGraphFileIsAnInput(t *testing.T) {
	u := newUser(t)
	u.clip("a.mp4", 2)
	fixture.Write(t, u.path("g.yaml"), u.run(0, "", "detect", "a.mp4", "-o", "g.yaml", "--overwrite", "--print-graph").stdout.String())
	u.run(1, "would replace the input g.yaml", "run", "g.yaml")
}
