package cmd_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/onnx/onnxtest"
)

// The car of drive crosses middle once, outwards, and starts in left.
const (
	middle = "0.4,0 0.4,1 classes=car,bus"
	left   = "left = 0,0 0.3,0 0.3,1 0,1"
)

// drive makes a video of 24 frames in which a car goes from left to right: its model moves boxes as the picture turns green.
func (u *user) drive(name string) {
	if model := u.home + "/global.onnx"; !exists(model) {
		fixture.Write(u, model, fixture.Read(u, onnxtest.RedCells{Global: true}.Build().Save(u.T)))
		u.env = append(u.env, "FRAMELOOM_MODEL="+model)
	}
	fixture.FFmpeg(u, u.path(name), "-f", "lavfi", "-i", "color=0x007800:416x416:10,fade=in:0:24,drawbox=64:32:32:32:red:fill",
		"-frames:v", "24", "-preset", "ultrafast", "-g", "10")
}

type event struct{ Kind, Rule, Direction, Snapshot, Clip string }

func parseEvents(t *testing.T, text string) (events []event) {
	t.Helper()
	for row := range strings.Lines(text) {
		var e event
		must(t, json.Unmarshal([]byte(row), &e))
		events = append(events, e)
	}
	return events
}

var crossing = event{Kind: "cross", Rule: "line1", Direction: "out"}

func TestRulesGiveEventsAndTotals(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.drive("a.mp4")
	p := u.run(0, "a.mp4: line line1: 0 in, 1 out", "detect", "a.mp4", "--line", middle, "--zone", left, "--condition", `count("car") >= 1 and source != "a,b"`)
	got := parseEvents(t, p.stdout.String())
	if !slices.Contains(got, crossing) || slices.ContainsFunc(got, func(e event) bool { return e.Kind == "" }) {
		t.Errorf("got:\n%s", &p.stdout)
	}
	if log := p.stderr.String(); !strings.Contains(log, "events: condition1 condition 1, left enter 1, left leave 1, line1 out 1\n") || !strings.Contains(log, "objects: car") {
		t.Errorf("the summary is:\n%s", log)
	}
}

func TestEventsGoToEveryPlace(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.drive("a.mp4")
	var posted fixture.Log
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(&posted, "%s\n", strings.TrimSpace(string(body)))
	}))
	defer receiver.Close()
	args := []string{"detect", "a.mp4", "-v", "--line", middle, "--record", "kept/", "--quota", "10MB", "-o", "tracks.txt",
		"--events", "e.CSV", "--events", "each/", "--events", receiver.URL + "/" + secret + "?a=1,2"}
	printed, p := u.run(0, "", append(args, "--print-graph")...), u.run(0, "", args...)
	if said := fmt.Sprint(&printed.stdout, &p.stderr); strings.Contains(said, secret) || p.stdout.String() != "" {
		t.Errorf("a secret, or results:\n%s%s", said, &p.stdout)
	}
	files := u.files()
	events := parseEvents(t, posted.String())
	if len(events) != 1 || posted.String() != files["each/a.jsonl"] || !exists(events[0].Snapshot) || countFrames(t, events[0].Clip) != 24 {
		t.Errorf("posted %s, and wrote %s", &posted, files["each/a.jsonl"])
	}
	if !strings.Contains(files["e.CSV"], ",cross,line1,out,") || !strings.HasPrefix(files["tracks.txt"], "1,1,") {
		t.Errorf("got:\n%s%s", files["e.CSV"], files["tracks.txt"])
	}
}

func TestFormats(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.clip("a.mp4", 2)
	for _, test := range []struct{ args, file, begins string }{
		{"-o a.csv", "a.csv", "source,frame,"},
		{"-o a.txt --format jsonl", "a.txt", `{"source"`},
		{"-o mot/ --format mot --track", "mot/a.txt", "1,1,64,"},
	} {
		u.run(0, "", append([]string{"detect", "a.mp4"}, strings.Fields(test.args)...)...)
		if got := u.files()[test.file]; !strings.HasPrefix(got, test.begins) {
			t.Errorf("%s wrote %q", test.args, got)
		}
	}
}

func TestTheGraphHasOnlyWhatIsAskedFor(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	const plain = "camera -> decode -> find -> out"
	for args, want := range map[string]string{
		"detect a":                     plain,
		"detect a --video v.mp4":       plain + "; decode -> draw -> video; find -> draw",
		"detect a --blur --rtsp :8554": plain + "; decode -> blur -> rtsp; find -> blur",
		"detect a --track":             "camera -> decode -> find -> track -> out",
		"detect a --condition pts>1":   "camera -> decode -> find -> track; track -> rules -> events",
		"serve":                        "camera -> decode -> find -> track -> out; track -> rules",
		"serve --track=false":          plain,
		"serve --events nats://127.0.0.1:9/a --events mqtt://127.0.0.1:9 --events nats://127.0.0.1:9/b": "camera -> decode -> find -> track; " +
			"track -> rules -> nats; rules -> mqtt; rules -> nats2",
	} {
		rest, edges, _ := strings.Cut(u.run(0, "", append(strings.Fields(args), "--print-graph")...).stdout.String(), "edges:\n  - ")
		if got := strings.ReplaceAll(strings.TrimSpace(edges), "\n  - ", "; "); got != want || regexp.MustCompile(`every|motion|tiles|quota|record|username`).MatchString(rest) {
			t.Errorf("%s gives %s, after:\n%s", args, got, rest)
		}
	}
}

func TestThePrintedGraphWithRulesIsTheOneThatRuns(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.drive("a.mp4")
	args := []string{"detect", "a.mp4", "--line", middle, "--line", "Tür 2 = 0.3,0 0.3,1", "--every", "2", "--motion", "--tiles", "1x1"}
	printed := u.run(0, "", append(args, "--print-graph")...).stdout.String()
	fixture.Write(t, u.path("graph.yaml"), printed)
	ids := regexp.MustCompile(`"id":"[^"]*"`)
	direct := ids.ReplaceAllString(u.run(0, "", args...).stdout.String(), "")
	viaFile := ids.ReplaceAllString(u.run(0, "", "run", "graph.yaml").stdout.String(), "")
	if direct != viaFile || !strings.Contains(direct, "Tür 2") || !strings.Contains(printed, `every: "${every}", motion: "${motion}", tiles: "${tiles}"`) {
		t.Errorf("detect gave:\n%s\nrun gave:\n%s\nwith:\n%s", direct, viaFile, printed)
	}
}

func TestAJobWithRulesResumes(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.drive("clips/a.mp4")
	args := []string{"detect", "clips", "-o", "out/", "--line", middle, "--record", "clips/kept/", "--video", "seen/"}
	u.run(0, "from 1 source", args...)
	u.drive("clips/b.mp4")
	u.run(0, "1 source already done", append(args, "--quota", "1GB")...)
	if events := parseEvents(t, u.files()["out/events/b.jsonl"]); len(events) != 1 || !exists(events[0].Clip) {
		t.Errorf("got %+v", events)
	}
	for _, changed := range []string{"--zone=" + left, "--every=2", "--motion"} {
		u.run(1, "these settings", append(args, changed)...)
	}
}

func TestBlurHidesInsteadOfBoxing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.clip("a.mp4", 3)
	// The brightest pixel in and around the car, and on the line.
	brightest := func(file, area string) byte {
		return slices.Max(fixture.Output(t, "ffmpeg", "-v", "error", "-i", u.path(file), "-vf", "crop="+area, "-pix_fmt", "gray", "-f", "rawvideo", "-"))
	}
	const car, edge, line = "80:80:40:0", "2:8:62:44", "8:8:330:200"
	u.run(0, "", "detect", "a.mp4", "--line", "0.8,0 0.8,1", "--video", "boxed.mp4")
	u.run(0, "", "detect", "a.mp4", "--line", "0.8,0 0.8,1", "--video", "hidden.mp4", "--blur")
	if brightest("boxed.mp4", car) < 128 || brightest("hidden.mp4", car) > 128 {
		t.Error("only the video without --blur should have a box")
	}
	if brightest("a.mp4", edge) > 10 || brightest("hidden.mp4", edge) < 20 {
		t.Error("the car has not been smeared")
	}
	if brightest("boxed.mp4", line) < 128 || brightest("hidden.mp4", line) < 128 {
		t.Error("both should show the line")
	}
}

func TestRTSPWithALogin(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.clip("a.mp4", 20)
	u.env = append(u.env, "FRAMELOOM_RTSP_PASSWORD="+secret)
	args := []string{"detect", "door=loop:a.mp4", "--track", "--rtsp", "127.0.0.1:0", "--rtsp-username", "viewer"}
	p := u.command(args...)
	must(t, p.Start())
	p.says("/door")
	address := regexp.MustCompile(`rtsp://(\S+/door)`).FindStringSubmatch(p.stderr.String())[1]
	got := fixture.Output(t, "ffprobe", "-v", "error", "-rtsp_transport", "tcp", "-analyzeduration", "100000", "-show_entries", "stream=width", "-of", "csv=p=0", "rtsp://viewer:"+secret+"@"+address)
	p.stop(0, "")
	if said := fmt.Sprint(&p.stderr, &u.run(0, "", append(args, "--print-graph")...).stdout); !strings.HasPrefix(string(got), "416") || strings.Contains(said, secret) {
		t.Errorf("got %s, and:\n%s", got, said)
	}
}

func TestFlagsThatMakeNoSense(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	const rule = " --condition pts>1"
	for args, says := range map[string]string{
		"--track=false" + rule:                 "need tracking",
		"--events e.csv":                       "--events needs a --line",
		"--record r/":                          "--record needs a --line",
		"--quota 1GB" + rule:                   "--quota is for",
		"--record r/ --quota lots" + rule:      "quota takes a size",
		"--blur":                               "--blur needs",
		"--blur --record r/" + rule:            "nothing is hidden",
		"--blur --video v.mp4 --every 2":       "between two looks",
		"--every 0":                            "every must be at least 1",
		"--tiles many":                         "tiles",
		"--line 0,0":                           "line line1",
		"--line 0,0 --fps 1 --every 2":         "every 2 s",
		"--format xml":                         "jsonl, csv or mot",
		"--format mot -o a.csv":                "cannot go with the name",
		"--format mot" + rule:                  "give it a file",
		"-o -" + rule:                          "share standard output",
		"-o out/ --events ./out/" + rule:       "cannot share",
		"--events a.csv --events a.csv" + rule: "twice",
		"--rtsp-username me":                   "are for --rtsp",
		"--rtsp 8554":                          "HOST:PORT",
		"--rtsp 0.0.0.0:0 --print-graph":       "--rtsp-username",

		"--rtsp me:" + secret + "@127.0.0.1:9":                  "a login goes in",
		"-o mqtt://me:" + secret + "@127.0.0.1:9":               "take no URL",
		"--events me:" + secret + "@127.0.0.1:9" + rule:         "--events takes a file",
		"--events ftp://me:" + secret + "@127.0.0.1:9" + rule:   "mqtt://",
		"--events mqtt://me:" + secret + "/@127.0.0.1:9" + rule: "--events mqtt: url",
	} {
		p := u.run(2, says, append([]string{"detect", "a.mp4"}, strings.Fields(args)...)...)
		if log := p.stderr.String(); strings.Contains(log, secret) || strings.Contains(log, "node ") || len(u.files()) != 1 {
			t.Errorf("%s made %v, and said %s", args, u.files(), log)
		}
	}
}

func TestRulesFromSettings(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	has := func(want string, args ...string) {
		t.Helper()
		if got := u.run(0, "", append(args, "detect", "a.mp4", "--print-graph")...).stdout.String(); !strings.Contains(got, want) {
			t.Errorf("no %s in:\n%s", want, got)
		}
	}
	settings := u.home + "/.config/frameloom/settings.yaml"
	fixture.Write(t, settings, "events: ['http://127.0.0.1:9/?a=1,2', 'mqtt://127.0.0.1:9']\nquota: 1GB\nblur: true\nformat: csv\nevery: 2\n")
	has("find -> out\n")
	has("out: {unit: csv")
	has("out: {unit: jsonl", "-o=a.jsonl")
	has("-> webhook\n  - rules -> mqtt\n", "--line="+middle)
	fixture.Write(t, settings, "line:\r\n  - "+middle+"\r\n  - b = 0,0 1,1\r\n")
	has(`"line1 = ` + middle + `\nb = 0,0 1,1"`)
	has("find -> out\n", "--track=false")
	u.env = append(u.env, "FRAMELOOM_LINE=c = 0,1 1,0; "+middle)
	has(`"c = 0,1 1,0\nline2 = ` + middle + `"`)
	has(`"d = 0,0 0,1"`, "--line=d = 0,0 0,1")
	u.env = append(u.env, "FRAMELOOM_EVENTS=precious.csv")
	u.run(2, "takes only URLs", "detect", "a.mp4", "--overwrite")
}

func TestPlainServeCountsAtACamerasOwnLine(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.drive("clips/a.mp4")
	s := u.serve("--files", "clips", "--fps", "10")
	s.put("201", "door", "loop:a.mp4", "")
	s.gives("door")
	s.expect("200", "PATCH", "/api/sources/door", `{"params": {"lines": "gate = `+middle+`"}}`)
	counted := regexp.MustCompile(`line_crossings_total\{[^}]*"gate"[^}]*\} [1-9]`)
	eventually(t, "a count", func() bool { return counted.MatchString(s.ask("GET", "/metrics", "")) })
	eventually(t, "an event", func() bool { return strings.Contains(s.events(), `"rule":"gate"`) })
	if s.stop(0, "line gate"); !strings.Contains(s.stdout.String(), `"track":1`) {
		t.Errorf("no tracks in:\n%s", &s.stdout)
	}
}

func TestServeWithBlurStillReportsObjects(t *testing.T) {
	t.Parallel()
	u := newOperator(t)
	s := u.serve("--files", "clips", "--blur", "--video", "seen/", "--events", "events/")
	s.put("201", "door", "loop:a.mp4", "")
	s.client = &http.Client{Timeout: 2 * time.Second}
	eventually(t, "a track", func() bool { return strings.Contains(s.ask("GET", "/api/events?results=1", ""), `"track":1`) })
	s.stop(0, "")
}

func TestHelpIsGrouped(t *testing.T) {
	t.Parallel()
	help := newUser(t).run(0, "", "detect", "--help").stdout.String()
	if !regexp.MustCompile(`(?s)Flags:.*--print-graph.*\nTracks and events.*--line.*\nSpeed:.*native.*--workers.*\nGlobal Flags:`).MatchString(help) {
		t.Error(help)
	}
}
