package cmd_test

import (
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/frameloom/frameloom/internal/fixture"
)

func TestTheSummaryCountsWholeFrames(t *testing.T) {
	u := newUser(t)
	fixture.FFmpeg(t, u.path("two.mp4"), "-f", "lavfi", "-i",
		"color=black:416x234:10,drawbox=64:32:32:32:red:fill:enable='lt(n,3)',drawbox=192:96:32:32:red:fill:enable='lt(n,3)'", "-frames:v", "10")
	fixture.Write(t, u.path("g.yaml"), `
nodes:
  camera: {unit: video_source, with: {url: two.mp4}}
  decode: {unit: decode}
  find: {unit: detect}
  any: {unit: switch, with: {if: 'count("car") > 0'}}
  crops: {unit: crops}
  out: {unit: pictures, with: {path: out/}}
edges: [camera -> decode -> find -> any, decode -> any.frames, any.yes -> crops -> out, any.yes_frames -> crops]
`)
	wantAll(t, u.run(0, "10 frames from 1 source", "run", "g.yaml").stderr.String(), "objects: car 6")
}

func TestASignalIsTheGoodEndOfAnEndlessGraph(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		u := newUser(t)
		fixture.Write(t, u.path("g.yaml"), `
nodes:
  request: {unit: http_request, with: {listen: "127.0.0.1:0"}}
  picture: {unit: decode_picture}
  find: {unit: detect}
  reply: {unit: http_reply}
edges: [request -> picture -> find -> reply]
`)
		picture := string(fixture.Read(t, u.clip("door.png", 1)))
		p, address := u.command("run", "g.yaml"), regexp.MustCompile(`127\.0\.0\.1:\d+`)
		must(t, p.Start())
		eventually(t, "the address", func() bool { return address.MatchString(p.stderr.String()) })
		for _, body := range []string{picture, "not a picture", picture} {
			response, err := http.Post("http://"+address.FindString(p.stderr.String()), "image/png", strings.NewReader(body))
			must(t, err)
			must(t, response.Body.Close())
		}
		must(t, p.Process.Signal(signal))
		if said := p.wait(0, "2 frames from 3 streams").stderr.String(); strings.Contains(said, "interrupted") || !strings.Contains(said, "1 error") {
			t.Error(said)
		}
	}
}

func TestRunRefusesInputPorts(t *testing.T) {
	u := newUser(t)
	fixture.Write(t, u.path("g.yaml"), "inputs: [frames]\nnodes: {find: {unit: detect}}\nedges: [input -> find]")
	u.run(2, "has input ports (frames), which only a host program or another graph can feed", "run", "g.yaml")
}
