package camera_test

import (
	"bufio"
	"fmt"
	"net"
	"net/textproto"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/frameloom/frameloom/internal/camera"
	"github.com/frameloom/frameloom/internal/cameratest"
)

func TestEveryProtocolPlays(t *testing.T) {
	t.Parallel()
	server := cameratest.Start(t, cameratest.Options{UDP: true, RTMP: true, HLS: "lowLatency"})
	server.Publish("door", encoded(t, "sound.mp4", "-f lavfi -i sine=d=2 "+h264))
	for name, spec := range map[string]camera.Spec{
		"rtsp": {URL: server.URL("rtsp", "door")}, "udp": {URL: server.URL("rtsp", "door"), Transport: "udp"},
		"rtmp": {URL: server.URL("rtmp", "door")}, "hls": {URL: server.URL("http", "door")},
	} {
		run(t, name, func(t *testing.T) {
			h := watch(t, spec).plays(60)
			if h.tookAbout(t, 51, 2*time.Second); h.infos[0].Codec != "h264" || h.infos[0].FrameRate != 25 {
				t.Errorf("it is described as %+v", h.infos[0])
			}
			h.packets = h.packets[1:] // FFmpeg may give RTSP's first no time
			for i, p := range h.packets[1:] {
				if step := p.pts - h.packets[i].pts; step <= 0 || step > 100*time.Millisecond {
					t.Errorf("packet %d is at %v, and the next at %v", i, h.packets[i].pts, p.pts)
				}
			}
			if want := map[string]string{"rtsp": "with TCP, 1 track (H264)", "udp": "with UDP, 1 track (H264)"}[name]; !strings.Contains(server.Log.String(), want) {
				t.Errorf("the server does not say %q:\n%s", want, server.Log)
			}
		})
	}
	for _, scheme := range []string{"rtsp", "rtmp", "http"} {
		run(t, "no such stream by "+scheme, func(t *testing.T) {
			watch(t, camera.Spec{URL: server.URL(scheme, marker) + "?token=" + marker}).refused("no such stream")
		})
	}
}

func TestOtherCodecsPlay(t *testing.T) {
	t.Parallel()
	server := cameratest.Start(t, cameratest.Options{})
	for codec, arguments := range map[string]string{
		"hevc": "-c:v libx265 -preset ultrafast -x265-params log-level=0:open-gop=0 -g 25", "mpeg4": "-c:v mpeg4",
		"mjpeg": "-c:v mjpeg -huffman default -force_duplicated_matrix 1 -pix_fmt yuvj420p", "h264": "-c:v libx264 -g 25 -bf 2",
	} {
		door := server.Publish(codec, encoded(t, codec+".mp4", arguments))
		if h := watch(t, camera.Spec{URL: door.URL}).plays(10); h.infos[0].Codec != codec {
			t.Errorf("%s is described as %+v", codec, h.infos[0])
		}
		door.Stop()
	}
}

func TestACameraThatComesBackPlaysWithinFiveSeconds(t *testing.T) {
	t.Parallel()
	server := cameratest.Start(t, cameratest.Options{})
	door := server.Publish("door", clip(t))
	w := watch(t, camera.Spec{URL: door.URL})
	w.plays(5)
	server.Stop()
	before := w.until("the longest back-off", func(h heard) bool { return len(h.errors) >= 5 })
	if last := before.errors[4]; last.Error() != "connection refused" {
		t.Errorf("the error is %q", last)
	}
	server.Restart()
	door.Restart()
	back := time.Now()
	after := w.until("frames", func(h heard) bool { return h.frames > before.frames })
	first := after.packets[len(before.packets)]
	if took := first.at.Sub(back); took > 5*time.Second || first.codec == after.packets[0].codec || len(after.infos) != 2 {
		t.Errorf("back after %v, with connections %v and codecs %p and %p", took, after.infos, after.packets[0].codec, first.codec)
	}
}

func TestSilenceTimesOutAndSlownessDoesNot(t *testing.T) {
	t.Parallel()
	server := cameratest.Start(t, cameratest.Options{UDP: true, RTMP: true})
	frozen, pausing := server.Publish("frozen", clip(t)), server.Publish("pausing", clip(t))
	slow := server.Publish("slow", encoded(t, "slow.mp4", h264+"-vf fps=1 -g 2"))
	sound := server.Publish("sound", encoded(t, "sound.m4a", "-f lavfi -i sine=d=2 -vn"))
	slowly, pausingly := watch(t, camera.Spec{URL: slow.URL}), watch(t, camera.Spec{URL: pausing.URL})
	watch(t, camera.Spec{URL: sound.URL}).refused("no video")
	soundOnly := watch(t, camera.Spec{URL: server.URL("rtmp", "sound")})
	silent := []*watcher{watch(t, camera.Spec{URL: frozen.URL}), watch(t, camera.Spec{URL: frozen.URL, Transport: "udp"}), watch(t, camera.Spec{URL: server.URL("rtmp", "frozen")})}
	for _, w := range silent {
		w.plays(5)
	}
	frozen.Freeze()
	for range 6 {
		pausing.Freeze()
		time.Sleep(450 * time.Millisecond)
		pausing.Thaw()
		time.Sleep(550 * time.Millisecond)
	}
	soundOnly.refused("no video")
	for _, w := range silent {
		w.fails("timed out: no video for 5s")
	}
	frozen.Thaw()
	for _, w := range silent {
		w.until("a second connection", func(h heard) bool { return len(h.infos) == 2 })
	}
	slowly.plays(7)
	pausingly.plays(100)
}

func TestServersThatDoNotAnswer(t *testing.T) {
	t.Parallel()
	var watchers []*watcher
	for _, scheme := range []string{"rtsp", "rtsps", "rtmp", "rtmps", "http", "https"} {
		at := func(host string) camera.Spec {
			return camera.Spec{URL: fmt.Sprintf("%s://admin:%s@%s/%[2]s?token=%[2]s", scheme, marker, host)}
		}
		watch(t, at(cameratest.FreeAddress(t))).refused("connection refused")
		mute := listen(t, nil, func(net.Conn) {})
		watchers = append(watchers, watch(t, at(mute)), watch(t, at("hangs.invalid")))
		for _, host := range []string{mute, "hangs.invalid"} {
			w := watch(t, at(host))
			time.Sleep(50 * time.Millisecond)
			w.stop()
		}
		// This one quotes the request, secrets and all.
		echo := listen(t, nil, func(conn net.Conn) {
			request := make([]byte, 4096)
			n, _ := conn.Read(request)
			_, _ = conn.Write(request[:n])
			conn.Close()
		})
		watch(t, at(echo)).refused("")
	}
	for _, w := range watchers {
		w.refused("timed out: no answer in 5s")
	}
}

func TestPasswords(t *testing.T) {
	t.Parallel()
	const password = `p@ss#/%23`
	with := func(address, password string) string {
		return strings.Replace(address, "://", "://"+url.UserPassword("admin", password).String()+"@", 1)
	}
	run(t, "basic", func(t *testing.T) {
		server := cameratest.Start(t, cameratest.Options{RTMP: true, HLS: "mpegts", Username: "admin", Password: password})
		server.Publish("door", clip(t))
		var right, wrong []*watcher
		for _, address := range []string{server.URL("rtsp", "door"), server.URL("http", "door")} {
			right = append(right, watch(t, camera.Spec{URL: with(address, password)}), watch(t, camera.Spec{URL: address, Username: "admin", Password: password}))
			wrong = append(wrong, watch(t, camera.Spec{URL: with(address, marker+password)}), watch(t, camera.Spec{URL: address}))
		}
		rtmp := server.URL("rtmp", "door") + "?user=admin&pass="
		right = append(right, watch(t, camera.Spec{URL: rtmp + url.QueryEscape(password)}))
		watch(t, camera.Spec{URL: rtmp + marker}).refused("wrong user name or password")
		for _, w := range right {
			w.plays(5)
		}
		for _, w := range wrong {
			w.fails("wrong user name or password")
		}
		time.Sleep(3 * time.Second)
		for _, w := range wrong {
			if h := w.now(); len(h.errors) != 1 {
				t.Errorf("a refused password is soon tried again: %q", h.errors)
			}
		}
	})
	run(t, "digest", func(t *testing.T) {
		const password = "p@ss#+&$"
		server := cameratest.Start(t, cameratest.Options{Username: "admin", Password: password, Digest: true})
		door := server.Publish("door", clip(t))
		watch(t, camera.Spec{URL: door.URL, Username: "admin", Password: password}).plays(5)
		watch(t, camera.Spec{URL: with(door.URL, marker)}).refused("wrong user name or password")
	})
}

// answering starts an RTSP server that gives every request one answer.
func answering(t *testing.T, certificate *cameratest.Certificate, answer string) string {
	return listen(t, certificate, func(conn net.Conn) {
		for requests := textproto.NewReader(bufio.NewReader(conn)); ; {
			_, _ = requests.ReadLine()
			header, err := requests.ReadMIMEHeader()
			if err != nil {
				return
			}
			fmt.Fprintf(conn, "RTSP/1.0 %s\r\nCSeq: %s\r\n\r\n", answer, header.Get("CSeq"))
		}
	})
}

func TestRTSPRedirects(t *testing.T) {
	t.Parallel()
	good, stranger := cameratest.NewCertificate(systemAuthority, "127.0.0.1"), cameratest.NewCertificate(nil, "127.0.0.1")
	server := cameratest.Start(t, cameratest.Options{Certificate: good, Username: "admin", Password: marker})
	server.Publish("door", clip(t))
	var received atomic.Int64
	bystander := listen(t, nil, func(conn net.Conn) {
		n, _ := conn.Read(make([]byte, 1))
		received.Add(int64(n))
	})
	via := func(certificate *cameratest.Certificate, to string) *watcher {
		scheme := "rtsps://"
		if certificate == nil {
			scheme = "rtsp://"
		}
		return watch(t, camera.Spec{URL: scheme + answering(t, certificate, "302 Moved\r\nLocation: "+to) + "/a", Username: "admin", Password: marker})
	}
	via(nil, server.URL("rtsp", "door")).plays(1)
	via(nil, server.URL("rtsps", "door")).plays(1)
	via(good, server.URL("rtsps", "door")).plays(1)
	via(nil, strings.Replace(server.URL("rtsp", "door"), "127.0.0.1", "localhost", 1)).refused("wrong user name or password")
	via(good, "rtsps://"+answering(t, stranger, "200 OK")+"/a").refused("certificate not trusted")
	via(good, "rtsp://"+bystander+"/"+marker).refused("not followed")
	for _, to := range []string{"file://" + clip(t), "loop:" + clip(t), "http://" + bystander + "/a", "rtmp://" + bystander + "/a"} {
		via(nil, to).refused("not followed")
	}
	if received.Load() > 0 {
		t.Error("a redirect that was refused got a request")
	}
}

func TestCertificates(t *testing.T) {
	t.Parallel()
	own, other := cameratest.NewCertificate(nil), cameratest.NewCertificate(nil)
	const unknown, misnamed = "certificate not trusted: no trusted authority", "certificate not trusted: it is for another host name"
	type try struct{ host, trust, refusal string }
	selfSigned := cameratest.NewCertificate(nil, "localhost")
	for name, c := range map[string]struct {
		certificate *cameratest.Certificate
		tries       []try
	}{
		"system's": {cameratest.NewCertificate(systemAuthority, "localhost"), []try{{"localhost", "", ""}, {"127.0.0.1", "", misnamed}, {"localhost", other.PEM, unknown}}},
		"own":      {cameratest.NewCertificate(own, "127.0.0.1"), []try{{"127.0.0.1", other.PEM + own.PEM, ""}, {"localhost", own.PEM, misnamed}, {"127.0.0.1", "", unknown}}},
		"self":     {selfSigned, []try{{"127.0.0.1", selfSigned.PEM, ""}, {"localhost", "", unknown}, {"localhost", other.PEM, unknown}}},
	} {
		run(t, name, func(t *testing.T) {
			server := cameratest.Start(t, cameratest.Options{RTMP: true, HLS: "fmp4", Certificate: c.certificate})
			server.Publish("door", clip(t))
			for _, scheme := range []string{"rtsps", "rtmps", "https"} {
				for _, try := range c.tries {
					w := watch(t, camera.Spec{URL: strings.Replace(server.URL(scheme, "door"), "127.0.0.1", try.host, 1) + "?token=" + marker, Trust: try.trust})
					if try.refusal == "" {
						w.plays(5)
						w.stop()
					} else {
						w.refused(try.refusal)
					}
				}
			}
			watch(t, camera.Spec{URL: strings.Replace(server.URL("rtsp", "door"), "rtsp", "rtsps", 1)}).refused("")
		})
	}
}
