package cmd_test

import (
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/internal/fixture"
)

func TestDetect(t *testing.T) {
	u := newUser(t)
	u.clip("door.mp4", 12)
	p := u.run(0, "12 frames from 1 source", "detect", "door.mp4", "--video", "seen.mp4")
	want := `{"source":"door.mp4","frame":0,"pts":0,"width":416,"height":234,"objects":[{"label":"car","class":2,"score":0.99`
	lines := parse(t, p.stdout.String())
	if !strings.HasPrefix(p.stdout.String(), want) || len(lines) != 12 || lines[11].PTS != 1.1 || lines[11].Objects[0].Box != [4]float64{64, 32, 32, 32} {
		t.Errorf("got:\n%s", &p.stdout)
	}
	if log := p.stderr.String(); !strings.Contains(log, "objects: car 12") || !strings.Contains(log, "find/infer") || strings.Contains(log, "\r") {
		t.Errorf("the summary is:\n%s", log)
	}
	if frames := countFrames(t, u.path("seen.mp4")); frames != 12 {
		t.Errorf("the video has %d frames", frames)
	}
	sampled := parse(t, u.run(0, "", "detect", "door.mp4", "--fps", "2", "--classes", "person").stdout.String())
	if len(sampled) != 3 || sampled[2].Frame != 10 || len(sampled[2].Objects) != 0 {
		t.Errorf("got %+v", sampled)
	}
}

func TestStandardInput(t *testing.T) {
	u := newUser(t)
	p, pipe := u.fed("detect", "-")
	_, err := pipe.Write(fixture.Read(t, u.clip("a.ts", 8)))
	must(t, err)
	must(t, pipe.Close())
	if lines := parse(t, p.wait(0, "").stdout.String()); len(lines) != 8 || lines[0].Source != "-" {
		t.Errorf("got %+v", lines)
	}
}

func TestBadSourcesDoNotStopTheRest(t *testing.T) {
	u := newUser(t)
	u.clip("good.mp4", 5)
	whole := fixture.Read(t, u.clip("cut.mkv", 200))
	fixture.Write(t, u.path("cut.mkv"), whole[:len(whole)/2])
	fixture.Write(t, u.path("empty.mp4"), "")
	fixture.Write(t, u.path("notes.txt"), strings.Repeat("some words\n", 500))
	fixture.FFmpeg(t, u.path("sound.m4a"), "-f", "lavfi", "-i", "sine=d=0.2")
	causes := map[string]string{
		"missing.mp4": "no such file", "empty.mp4": "empty", "notes.txt": "not a video", "sound.m4a": "audio", "cut.mkv": "truncated",
	}
	p := u.run(1, "5 errors", append([]string{"detect", "good.mp4"}, slices.Collect(maps.Keys(causes))...)...)
	log := p.stderr.String()
	for name, cause := range causes {
		_, rest, _ := strings.Cut(log, "frameloom: "+name+": ")
		if said, _, _ := strings.Cut(rest, "\n"); !strings.Contains(said, cause) || strings.Count(log, name) != 1 {
			t.Errorf("want one line on %s that says %q in:\n%s", name, cause, log)
		}
	}
	if got := sources(parse(t, p.stdout.String())); !slices.Equal(got, []string{"cut.mkv", "good.mp4"}) {
		t.Errorf("results of %v, and:\n%s", got, log)
	}
}

func TestARunThatCannotStartChangesNothing(t *testing.T) {
	u := newUser(t)
	u.clip("a.mp4", 2)
	u.clip("b.mp4", 2)
	fixture.Write(t, u.path("old.jsonl"), "precious")
	fixture.Write(t, u.path("broken.onnx"), "version https://git-lfs.github.com/spec/v1")
	before := u.files()
	for _, test := range []struct {
		status int
		says   string
		args   string
	}{
		{1, "old.jsonl exists; to replace it, give --overwrite", "-o old.jsonl --video new.mp4"},
		{1, "would replace the input a.mp4", "--video a.mp4 --overwrite -o new/"},
		{1, "would replace the input a.mp4", "--video ./ --overwrite"},
		{1, "also the output", "-o same --video same"},
		{1, "cannot write nowhere/x.mp4", "-o old.jsonl --overwrite --video nowhere/x.mp4"},
		{1, "model broken.onnx: it is not an ONNX model", "-o old.jsonl --overwrite --model broken.onnx"},
		{1, "cannot download yolox-nano", "-o old.jsonl --overwrite --model yolox-nano"},
		{1, "labels none.txt", "-o new/ --labels none.txt"},
		{2, `did you mean "person"`, "-o old.jsonl --overwrite --classes persn"},
		{2, "give a folder", "b.mp4 -o new/ --video one.mp4"},
		{2, "cannot end in .avi", "--video x.avi"},
		{2, `"cuda:0"`, "--device cuda:0"},
		{2, `"cpu:3"`, "--device cpu:3"},
		{2, "conf must be at most 1", "--conf 30"},
		{2, "fps must be at least 0", "--fps -1"},
		{2, "cannot go with", "--exact --engine openvino"},
		{2, "unknown flag", "--colour"},
		{2, "HOST:PORT", "--metrics 9420"},
	} {
		p := u.run(test.status, test.says, append([]string{"detect", "a.mp4"}, strings.Fields(test.args)...)...)
		if strings.Count(p.stderr.String(), "\n") != 1 || !maps.Equal(u.files(), before) {
			t.Fatalf("%s: want one line and no change, got %v and:\n%s", test.args, slices.Collect(maps.Keys(u.files())), &p.stderr)
		}
	}
	u.run(1, "no such file", "detect", "missing.mp4", "-o", "old.jsonl", "--overwrite")
	if !maps.Equal(u.files(), before) {
		t.Error("a run with no results replaced its output")
	}
	u.run(0, "", "detect", "a.mp4", "-o", "old.jsonl", "--overwrite")
	if len(parse(t, u.files()["old.jsonl"])) != 2 {
		t.Error("--overwrite did not")
	}
}

func TestThePrintedGraphIsTheOneThatRuns(t *testing.T) {
	u := newUser(t)
	const name = `it's: a "${clip}", #1.mp4`
	u.clip(name, 6)
	args := []string{"detect", name, "--fps", "5", "--classes", "car,bus"}
	fixture.Write(t, u.path("graph.yaml"), u.run(0, "", append(args, "--print-graph", "--video", "v.mp4")...).stdout.String())
	u.run(0, "", "check", "graph.yaml")
	direct := u.run(0, "", args...).stdout.String()
	if viaFile := u.run(0, "", "run", "graph.yaml").stdout.String(); viaFile != direct || len(parse(t, direct)) != 3 || !exists(u.path("v.mp4")) {
		t.Errorf("detect gave:\n%s\nrun gave:\n%s", direct, viaFile)
	}
	if all := u.run(0, "", "run", "graph.yaml", "--set", "fps=0", "--set", "overwrite=true"); len(parse(t, all.stdout.String())) != 6 {
		t.Error("--set had no effect")
	}
}

func TestCheck(t *testing.T) {
	u := newUser(t)
	fixture.Write(t, u.path("g.yaml"), "nodes:\n  a: {unit: video_source, with: {url: x}}\n  b: {unit: decod}\n  c: {unit: detect, with: {model: gone.onnx, cnof: 1}}\nedges: [a -> b -> c]\n")
	got := u.run(2, "", "check", "g.yaml").stderr.String()
	want := "g.yaml:3:13: node b: unknown unit \"decod\"; did you mean \"decode\"?\ng.yaml:4:46: node c: unit detect has no option \"cnof\"; did you mean \"conf\"?\n"
	if got != want {
		t.Errorf("got:\n%s", got)
	}
	u.run(2, "no such file", "run", "gone.yaml")
}

func TestSettings(t *testing.T) {
	u := newUser(t)
	u.clip("a.mp4", 10)
	frames := func(args ...string) int {
		return len(parse(t, u.run(0, "", append(args, "detect", "a.mp4")...).stdout.String()))
	}
	settings := fixture.Write(t, u.home+"/.config/frameloom/settings.yaml", "\ufefffps: 1\r\nclasses: [car, bus]\r\n")
	fromFile := frames()
	u.env = append(u.env, "FRAMELOOM_FPS=2")
	if fromEnv, fromFlag := frames(), frames("--fps=5"); fromFile != 1 || fromEnv != 2 || fromFlag != 5 {
		t.Errorf("frames: %d by the file, %d by the variable, %d by the flag", fromFile, fromEnv, fromFlag)
	}
	fixture.Write(t, settings, "confs: 1")
	u.run(2, `unknown setting "confs"; did you mean "conf"`, "detect", "a.mp4")
	fixture.Write(t, settings, "conf: high")
	u.run(2, `conf takes`, "detect", "a.mp4")
}

func TestModels(t *testing.T) {
	u := newUser(t)
	u.clip("a.mp4", 4)
	model := strings.TrimSpace(u.run(0, "", "models", "pull").stdout.String())
	for want, args := range map[string][]string{
		"yolox-tiny":         {"models"},
		"read as  yolox\n":   {"models", "show", model},
		"416x256, onnxrunti": {"models", "verify", model, "a.mp4"},
	} {
		if got := u.run(0, "", args...).stdout.String(); !strings.Contains(got, want) {
			t.Errorf("%v printed:\n%s", args, got)
		}
	}
}

func TestConfinedToOneCPU(t *testing.T) {
	u := newUser(t)
	u.clip("a.mp4", 5)
	status := string(fixture.Read(t, "/proc/self/status"))
	_, allowed, _ := strings.Cut(status, "Cpus_allowed_list:")
	first := strings.FieldsFunc(allowed, func(r rune) bool { return r < '0' || r > '9' })[0]
	p := u.command("detect", "a.mp4", "--engine", "openvino", "--verbose")
	taskset, err := exec.LookPath("taskset")
	must(t, err)
	p.Path, p.Args = taskset, append([]string{"taskset", "-c", first}, p.Args...)
	must(t, p.Start())
	if log := p.wait(0, "workers=1").stderr.String(); len(parse(t, p.stdout.String())) != 5 || strings.Contains(strings.ToLower(log), "affinity") {
		t.Errorf("got:\n%s", log)
	}
}

func TestAFullDisk(t *testing.T) {
	u := newUser(t)
	u.clip("a.mp4", 30)
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip(err)
	}
	u.run(1, "cannot write /dev/full: no space left on device", "detect", "a.mp4", "-o", "/dev/full")
}
