package record

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bluenviron/gortsplib/v5"
	"github.com/bluenviron/gortsplib/v5/pkg/base"
	"github.com/bluenviron/gortsplib/v5/pkg/description"
	"github.com/bluenviron/gortsplib/v5/pkg/format"
	"github.com/pion/rtp"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/cameratest"
	"github.com/frameloom/frameloom/internal/videotest"
)

func probe(t *testing.T, url string) string {
	out, _ := exec.CommandContext(t.Context(), "ffprobe", "-v", "error", "-rtsp_transport", "tcp", "-analyzeduration", "200000",
		"-show_entries", "stream=codec_name,width,height,has_b_frames", "-of", "csv=p=0", url).CombinedOutput()
	return strings.TrimSpace(string(out))
}

// watch has ffmpeg copy some frames of a stream, and returns a function that waits for its file.
func (r *rig) watch(url string, frames int) func() string {
	path := filepath.Join(r.TempDir(), "seen.mkv")
	client := exec.CommandContext(r.Context(), "ffmpeg", "-v", "error", "-analyzeduration", "200000", "-i", url, "-c", "copy", "-frames:v", fmt.Sprint(frames), path)
	client.Stderr = &r.log
	r.must(client.Start())
	return func() string {
		r.must(client.Wait())
		return path
	}
}

func (r *rig) viewers(n float64) {
	r.Helper()
	r.eventually(fmt.Sprint("there were ", n, " viewers"), func() bool { return r.metric("rtsp_viewers") == n })
}

func TestViewersKeepTheirPictureOverAReloadAndAChangeOfSize(t *testing.T) {
	t.Parallel()
	r, address := newRig(t), cameratest.FreeAddress(t)
	red := videotest.Clip(t, "a.mp4", "-f lavfi -i color=red:s=128x96:r=25 -t 1")
	blue := videotest.Clip(t, "b.mp4", "-f lavfi -i color=blue:s=320x120:r=25 -t 1")
	old := r.start("door=loop:"+red, "rtsp", "rtsp.listen", address)
	r.analyse(1)
	if got := probe(t, "rtsp://"+address+"/door"); got != "h264,128,96,0" {
		t.Errorf("ffprobe says %q", got)
	}
	if got := probe(t, "rtsp://"+address+"/gate"); !strings.Contains(got, "404") {
		t.Errorf("of another path, ffprobe says %q", got)
	}
	r.viewers(0)
	seen := r.watch("rtsp://"+address+"/door", 150)
	r.viewers(1)
	r.analyse(10)
	next := r.start("door=loop:"+blue, "rtsp", "rtsp.listen", address)
	r.stop(old)
	path := seen()
	r.viewers(0)
	r.stop(next)

	if times, _ := videotest.Times(t, path); len(times) != 150 || !slices.IsSorted(times) {
		t.Errorf("the frames are shown at %v", times)
	}
	first, last := videotest.Shown(t, path, 0), videotest.Shown(t, path, 149)
	if got := [...][3]byte{first.At(64, 48), last.At(64, 48), last.At(64, 5)}; videotest.Distance(got[0], [3]byte{255, 0, 0}) > 10 ||
		videotest.Distance(got[1], [3]byte{0, 0, 255}) > 10 || videotest.Distance(got[2], [3]byte{}) > 10 {
		t.Errorf("the colours are %v, want red, and then blue between black bars", got)
	}
}

func connect(address, path string, tunnel gortsplib.Tunnel) (*gortsplib.Client, *description.Session, error) {
	url, _ := base.ParseURL("rtsp://" + address + path)
	client := &gortsplib.Client{Scheme: "rtsp", Host: address, Protocol: new(gortsplib.ProtocolTCP), Tunnel: tunnel}
	if err := client.Start(); err != nil {
		return nil, nil, err
	}
	session, _, err := client.Describe(url)
	return client, session, err
}

func TestOnlyViewersWithTheCredentialsAreLetIn(t *testing.T) {
	t.Parallel()
	r, address := newRig(t), cameratest.FreeAddress(t)
	source := "door=loop:" + cameratest.Clip(t, 128, 96, 25)
	open := r.start(source, "rtsp", "rtsp.listen", address)
	r.analyse(1)
	client, _, err := connect(address, "/door", gortsplib.TunnelWebSocket)
	if client.Close(); err == nil || !strings.Contains(err.Error(), "403") {
		t.Errorf("a WebSocket, as a web page would open it, gets %v", err)
	}
	gone := r.watch("rtsp://"+address+"/door", 1e6)
	r.viewers(1)
	r.analyse(50)
	closed := r.start(source, "rtsp", "rtsp.listen", address, "rtsp.username", "me", "rtsp.password", "p@ss marker")
	r.stop(open)
	gone()
	for login, want := range map[string]string{"": "401", "me:wrong@": "401", "me:p%40ss%20marker@": "h264"} {
		if got := probe(t, "rtsp://"+login+address+"/door"); !strings.Contains(got, want) {
			t.Errorf("with %q, ffprobe says %q", login, got)
		}
	}
	if r.stop(closed); strings.Contains(r.log.String(), "marker") {
		t.Error("the password is in the log")
	}
}

func TestAStuckViewerIsHungUpOnAndSlowsNobody(t *testing.T) {
	t.Parallel()
	r, address := newRig(t), cameratest.FreeAddress(t)
	noise := videotest.Clip(t, "a.avi", "-f lavfi -i color=gray:s=320x240:r=25,noise=alls=100:allf=t -t 1 -c:v mjpeg -q 2")
	run := r.start("door=loop:"+noise, "rtsp", "rtsp.listen", address, "rtsp.crf", 1)
	r.analyse(1)
	client, session, err := connect(address, "/door", gortsplib.TunnelNone)
	r.must(err)
	defer client.Close()
	r.must(client.SetupAll(session.BaseURL, session.Medias))
	stuck := make(chan struct{})
	defer close(stuck)
	client.OnPacketRTPAny(func(*description.Media, format.Format, *rtp.Packet) { <-stuck })
	_, err = client.Play(nil)
	r.must(err)
	if got := sums(t, r.watch("rtsp://"+address+"/door", 25)()); len(got) != 25 {
		t.Errorf("another viewer got %d frames", len(got))
	}
	r.eventually("the viewer was hung up on", func() bool { return r.metric("rtsp_viewers_dropped_total") == 1 })
	r.viewers(0)
	r.analyse(5)
	if r.stop(run); !strings.Contains(r.log.String(), "does not keep up") {
		t.Error("the log does not tell of it")
	}
}

func TestTheEncoderLastsOnlyWhileSomebodyWatches(t *testing.T) {
	t.Parallel()
	r, address := newRig(t), cameratest.FreeAddress(t)
	run, node := r.startOpened(r.graph("door=loop:"+cameratest.Clip(t, 128, 96, 25), "rtsp", "rtsp.listen", address))
	server, err := flowunit.Share[*station](node, stationKey{"rtsp", address}, nil)
	r.must(err)
	r.analyse(10)
	encoding := func() bool {
		c, _ := server.channels.find("door")
		c.sending.Lock()
		defer c.sending.Unlock()
		return c.encoder != nil
	}
	if encoding() {
		t.Error("there is an encoder before any viewer")
	}
	seen := r.watch("rtsp://"+address+"/door", 25)
	r.eventually("it encoded", encoding)
	seen()
	r.eventually("it stopped", func() bool { return !encoding() })
	r.stop(run)
}

func TestAPortThatIsTakenIsNamed(t *testing.T) {
	r := newRig(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	r.must(err)
	defer taken.Close()
	_, err = r.try(r.graph("door=loop:"+cameratest.Clip(t, 128, 96, 25), "rtsp", "rtsp.listen", taken.Addr().String()))
	if err == nil || !strings.Contains(err.Error(), "address already in use") {
		t.Errorf("got %v", err)
	}
}
