package programtest

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/frameloom/frameloom/cmd"
	_ "github.com/frameloom/frameloom/drivers"
	"github.com/frameloom/frameloom/internal/cameratest"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/onnx/onnxtest"
	"github.com/frameloom/frameloom/internal/videotest"
)

func TestMain(m *testing.M) {
	if fixture.IsProgram() {
		os.Exit(cmd.Main(os.Args[1:]))
	}
	os.Exit(m.Run())
}

type program struct {
	*exec.Cmd
	out, log fixture.Log
}

func start(t *testing.T, model string, args ...string) *program {
	p := &program{Cmd: exec.CommandContext(t.Context(), os.Args[0], args...)}
	p.Env = fixture.ProgramEnv(t, t.TempDir(), model)
	p.Stdout, p.Stderr = &p.out, &p.log
	must(t, p.Start())
	t.Cleanup(func() {
		if _ = p.Wait(); t.Failed() { // the context has ended it
			t.Log(p.log.String())
		}
	})
	return p
}

var must, eventually = fixture.Must, fixture.Eventually

type recorded struct {
	Snapshot, Clip string
	PTS            float64
}

func firstEvent(t *testing.T, p *program) (event recorded) {
	t.Helper()
	eventually(t, "there was an event", func() bool { return strings.Contains(p.out.String(), "\n") })
	must(t, json.NewDecoder(strings.NewReader(p.out.String())).Decode(&event))
	return event
}

func example(name string) string { return filepath.Join(fixture.Root(), "examples", name) }

func TestTheExampleOfClips(t *testing.T) {
	t.Parallel()
	source := fixture.FFmpeg(t, filepath.Join(t.TempDir(), "door.mp4"), "-i", fixture.Data(t, "video/pedestrians.avi"), "-t", "7", "-preset", "ultrafast")
	p := start(t, fixture.Data(t, "models/yolox_nano.onnx"), "run", example("clips.yaml"), "--set", "source="+source, "--set", "folder="+t.TempDir())
	must(t, p.Wait())
	event := firstEvent(t, p)
	if _, length := videotest.Times(t, event.Clip); length < min(event.PTS, 3)+2.8 || videotest.Shown(t, event.Snapshot, 0).Size.X != 768 {
		t.Errorf("the event is %+v, and its clip lasts %v s", event, length)
	}
}

func TestTheExampleOfRTSP(t *testing.T) {
	t.Parallel()
	address := cameratest.FreeAddress(t)
	source := videotest.Clip(t, "a.mp4", "-f lavfi -i color=black:s=416x416:r=5,drawbox=128:128:32:32:red:fill -t 1")
	p := start(t, onnxtest.RedCells{}.Build().Save(t), "run", example("rtsp.yaml"), "--set", "source=door=loop:"+source, "--set", "listen="+address)
	eventually(t, "it gave the address", func() bool { return strings.Contains(p.log.String(), "rtsp://"+address+"/door") })
	seen := videotest.Shown(t, fixture.FFmpeg(t, filepath.Join(t.TempDir(), "a.mkv"), "-analyzeduration", "500000", "-i", "rtsp://"+address+"/door", "-c", "copy", "-frames:v", "8"), 7)
	if inside, edge := seen.At(144, 144), seen.At(144, 158); inside[1] > 40 || edge[1] < 100 {
		t.Errorf("the red square is %v, and %v where its box should be", inside, edge)
	}
	must(t, p.Process.Signal(syscall.SIGTERM))
	if _ = p.Wait(); !p.ProcessState.Exited() {
		t.Errorf("it ended with %v", p.ProcessState)
	}
}

const alwaysRecording = `
params: {source: {}}
nodes:
  camera: {unit: video_source, with: {url: "${source}"}}
  decode: {unit: decode, with: {fps: 2}}
  find: {unit: detect}
  track: {unit: track}
  rules: {unit: rules, with: {conditions: "always = true"}}
  clips: {unit: clips, with: {path: clips, after: 1m}}
  out: {unit: jsonl, with: {path: "-"}}
edges:
  - camera -> decode -> find -> track -> rules -> clips.events
  - camera -> clips.packets
  - clips -> out
`

func TestAClipPlaysAfterAKillFiveSecondsIntoIt(t *testing.T) {
	t.Parallel()
	source := videotest.Clip(t, "a.mp4", videotest.Moving+"-t 60 -c:v libx264 -preset veryfast -g 100 -pix_fmt yuv420p")
	camera := cameratest.Start(t, cameratest.Options{}).Publish("door", source)
	graph := fixture.Write(t, filepath.Join(t.TempDir(), "graph.yaml"), alwaysRecording)
	p := start(t, onnxtest.RedCells{}.Build().Save(t), "run", graph, "--set", "source="+camera.URL)
	clip := firstEvent(t, p).Clip
	eventually(t, "five seconds were written", func() bool { return strings.Count(string(fixture.Read(t, clip)), "moof") >= 5 })
	must(t, p.Process.Kill())
	_ = p.Wait() // it was killed

	fixture.Output(t, "ffmpeg", "-v", "error", "-xerror", "-i", clip, "-f", "null", "-")
	times, length := videotest.Times(t, clip)
	for i, at := range times[:100] {
		if want := float64(i) / 25; at < want-0.045 || at > want+0.045 {
			t.Fatalf("frame %d is shown at %v s", i, at)
		}
	}
	if reached := play(t, clip); length < 4.5 || reached < length-0.5 {
		t.Errorf("the clip lasts %v s, and Chromium plays it up to %v s", length, reached)
	}
}

// play returns how far Chromium gets in a video.
func play(t *testing.T, path string) (seconds float64) {
	browser, err := exec.LookPath("chromium")
	if err != nil {
		fixture.Missing(t, "Chromium")
	}
	server := httptest.NewServer(http.FileServer(http.Dir(filepath.Dir(path))))
	defer server.Close()
	ctx, stop := context.WithTimeout(t.Context(), 2*time.Minute)
	defer stop()
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(browser), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	defer stopBrowser()
	ctx, stopTab := chromedp.NewContext(ctx)
	defer stopTab()
	const script = `window.video = Object.assign(document.createElement("video"), {src: document.querySelector("a").href, muted: true, autoplay: true, playbackRate: 4});
		document.body.append(video); 0`
	must(t, chromedp.Do(ctx, chromedp.Navigate(server.URL)))
	_, err = chromedp.Run(ctx, chromedp.Evaluate[int](script))
	must(t, err)
	eventually(t, "the video ended", func() bool {
		seconds, err = chromedp.Run(ctx, chromedp.Evaluate[float64](`video.error ? -video.error.code : video.ended && video.videoWidth ? video.currentTime : 0`))
		must(t, err)
		return seconds != 0
	})
	return seconds
}
