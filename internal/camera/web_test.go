package camera_test

import (
	"crypto/md5"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/frameloom/frameloom/internal/camera"
	"github.com/frameloom/frameloom/internal/cameratest"
	"github.com/frameloom/frameloom/internal/fixture"
)

// mjpeg sends a picture ten times a second. Each part starts with head, in which %d is the picture's size.
func mjpeg(t *testing.T, head string) http.HandlerFunc {
	picture := fixture.Read(t, encoded(t, "picture.jpg", "-frames:v 1"))
	head = strings.ReplaceAll(head, "%d", fmt.Sprint(len(picture)))
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "multipart/x-mixed-replace; boundary=frame")
		for ; r.Context().Err() == nil; time.Sleep(100 * time.Millisecond) {
			fmt.Fprintf(w, "%s%s\r\n", head, picture)
			w.(http.Flusher).Flush()
		}
	}
}

const usualPart = "--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"

func TestMJPEGIsTimedByArrival(t *testing.T) {
	t.Parallel()
	for name, head := range map[string]string{
		"usual": usualPart, "no length": "--frame\r\nContent-Type: image/jpeg\r\n\r\n",
		"other boundary": "--other\nContent-type: image/jpeg\nContent-length: %d\nX-Timestamp: 1.5\n\n",
	} {
		run(t, name, func(t *testing.T) {
			h := watch(t, camera.Spec{URL: serve(t, nil, mjpeg(t, head))}).plays(20)
			first, last := h.packets[0], h.packets[19]
			if stamped, took := last.pts-first.pts, last.at.Sub(first.at); (stamped-took).Abs() > 400*time.Millisecond || h.infos[0].FrameRate != 0 {
				t.Errorf("%v is stamped as %v, and described as %+v", took, stamped, h.infos[0])
			}
		})
	}
}

func TestHTTPDigest(t *testing.T) {
	t.Parallel()
	const password = `p@ss#/%23`
	pictures := mjpeg(t, usualPart)
	hash := func(text string) string { return fmt.Sprintf("%x", md5.Sum([]byte(text))) }
	address := serve(t, nil, func(w http.ResponseWriter, r *http.Request) {
		given := r.Header.Get("Authorization")
		if strings.HasPrefix(given, "Basic") {
			t.Error("the password was sent in the clear")
		}
		if own := regexp.MustCompile(`cnonce="(\w+)"`).FindStringSubmatch(given); own != nil && strings.Contains(given, `opaque="o"`) &&
			strings.Contains(given, hash(hash("admin:a, b:"+password)+":n:00000001:"+own[1]+":auth:"+hash("GET:/video?a=1"))) {
			pictures(w, r)
			return
		}
		w.Header()["Www-Authenticate"] = []string{`Basic realm="a"`, `Digest realm="a, b", nonce="n", qop="auth,auth-int", opaque="o"`}
		w.WriteHeader(http.StatusUnauthorized)
	}) + "/video?a=1"
	watch(t, camera.Spec{URL: address, Username: "admin", Password: password}).plays(2)
	watch(t, camera.Spec{URL: address, Username: "admin", Password: marker}).refused("wrong user name or password")
}

func TestFilesOverHTTPArePaced(t *testing.T) {
	t.Parallel()
	// The index of the first is at its end, further than FFmpeg's buffer reaches.
	for _, path := range []string{encoded(t, "large.mp4", h264+"-vf noise=alls=40:allf=t -qp 5"), encoded(t, "clip.ts", h264), encoded(t, "clip.flv", h264)} {
		run(t, filepath.Ext(path), func(t *testing.T) {
			w := watch(t, camera.Spec{URL: serve(t, nil, func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, path) })})
			h := w.fails("the stream ended")
			if len(h.packets) < 50 || h.packets[49].codec != h.packets[0].codec || h.damaged > 0 {
				t.Fatalf("%d packets of 50 came, %d damaged", len(h.packets), h.damaged)
			}
			h.tookAbout(t, 50, 2*time.Second)
		})
	}
}

func TestHLSStartsAtTheEdgeAndWaitsForLongSegments(t *testing.T) {
	t.Parallel()
	segment := fixture.Read(t, encoded(t, "clip.ts", h264))
	var listed atomic.Int64
	listed.Store(5)
	var requests fixture.Log
	address := serve(t, nil, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/":
			http.Redirect(w, r, "/live/all", http.StatusFound)
		case "/live/all":
			fmt.Fprint(w, "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=9,CODECS=\"mp4a,x\"\nsound\n#EXT-X-STREAM-INF:BANDWIDTH=5,RESOLUTION=160x120\nlarge\n#EXT-X-STREAM-INF:BANDWIDTH=7,RESOLUTION=16x12\nsmall\n")
		case "/live/large":
			fmt.Fprint(w, "#EXTM3U\n#EXT-X-TARGETDURATION:8\n")
			for i := range listed.Load() {
				fmt.Fprintf(w, "#EXT-X-DISCONTINUITY\n#EXTINF:2,\n%d\n", i)
			}
		default:
			fmt.Fprint(&requests, r.URL.Path, " ")
			_, _ = w.Write(segment)
		}
	})
	w := watch(t, camera.Spec{URL: address})
	w.plays(45).tookAbout(t, 45, 1800*time.Millisecond)
	time.Sleep(6 * time.Second)
	listed.Add(1)
	w.until("the next segment", func(h heard) bool { return h.frames > 60 })
	if h := w.now(); requests.String() != "/live/4 /live/5 " || len(h.errors) > 0 {
		t.Errorf("requests %q, errors %q", &requests, h.errors)
	}
}

func TestHLSThatHasStoppedIsNotReplayed(t *testing.T) {
	t.Parallel()
	segment := serve(t, nil, sending(string(fixture.Read(t, encoded(t, "second.ts", h264+"-t 1")))))
	var sequence atomic.Int64
	w := watch(t, camera.Spec{URL: serve(t, nil, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:%d\n#EXTINF:1,\n%s\n", sequence.Load(), segment)
	})})
	w.fails("timed out: no video for 6.5s")
	if time.Sleep(time.Second); len(w.now().infos) != 1 {
		t.Error("the old segment is played again")
	}
	sequence.Add(1)
	w.until("the new segment", func(h heard) bool { return len(h.infos) == 2 })
}

func TestHLSRecordingsPlayFromTheStart(t *testing.T) {
	t.Parallel()
	list := encoded(t, "ranges/list.m3u8", h264+"-hls_time 1 -hls_segment_type fmp4 -hls_flags single_file")
	h := watch(t, camera.Spec{URL: serve(t, nil, http.FileServer(http.Dir(filepath.Dir(list))).ServeHTTP) + "/list.m3u8"}).fails("the stream ended")
	if h.frames < 50 || h.damaged > 0 {
		t.Fatalf("%d frames of 50 came, %d damaged", h.frames, h.damaged)
	}
	h.tookAbout(t, 50, 2*time.Second)
}

func playlistOf(name string) string {
	return "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n" + name + "\n#EXT-X-ENDLIST\n"
}

func sending(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) }
}

func TestEveryRequestIsVerified(t *testing.T) {
	t.Parallel()
	good := cameratest.NewCertificate(systemAuthority, "127.0.0.1")
	segment := encoded(t, "clip.ts", h264)
	for refusal, certificate := range map[string]*cameratest.Certificate{
		"": good, "not followed": nil, "no trusted authority": cameratest.NewCertificate(nil, "127.0.0.1"),
		"another host name": cameratest.NewCertificate(systemAuthority, "localhost"),
	} {
		other := serve(t, certificate, func(w http.ResponseWriter, r *http.Request) {
			if refusal != "" || r.Referer() != "" || r.Header.Get("Authorization") != "" {
				t.Errorf("the other server (%s) got %v", refusal, r.Header)
			}
			if r.URL.Path == "/list" {
				fmt.Fprint(w, playlistOf("segment"))
			} else {
				http.ServeFile(w, r, segment)
			}
		})
		for _, handler := range []http.HandlerFunc{
			sending(playlistOf(other + "/segment")), sending("#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\n" + other + "/list\n"),
			http.RedirectHandler(other+"/list", http.StatusFound).ServeHTTP,
		} {
			address := serve(t, good, func(w http.ResponseWriter, r *http.Request) {
				if _, password, _ := r.BasicAuth(); password == marker {
					handler(w, r)
					return
				}
				w.Header().Set("WWW-Authenticate", "Basic")
				w.WriteHeader(http.StatusUnauthorized)
			})
			if w := watch(t, camera.Spec{URL: address + "/?token=" + marker, Username: "admin", Password: marker}); refusal == "" {
				w.plays(1)
				w.stop()
			} else {
				w.refused(refusal)
			}
		}
	}
}

func TestAServerCannotNameAFileOrAnotherProtocol(t *testing.T) {
	t.Parallel()
	local := encoded(t, "clip.ts", h264)
	bystander := listen(t, nil, func(net.Conn) { t.Error("another protocol was opened") })
	try := func(handler http.HandlerFunc, why string) {
		t.Helper()
		watch(t, camera.Spec{URL: serve(t, nil, handler) + "/" + marker}).refused(why)
	}
	for _, name := range []string{"file://" + local, "concat:" + local, "crypto+file:" + local, "tcp://" + bystander, "rtsp://" + bystander + "/a"} {
		try(sending(playlistOf(name)), "not followed")
		try(sending("#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\n"+name+"\n"), "not followed")
		try(http.RedirectHandler(name, http.StatusFound).ServeHTTP, "not followed")
	}
	for _, content := range namingOthers(local) {
		if !strings.HasPrefix(content, "#EXTM3U") {
			try(sending(content), "not video")
		}
		segment := serve(t, nil, sending(content))
		try(sending(playlistOf(segment)), "not video")
	}
}

// namingOthers returns files of the kinds with which FFmpeg would open path, or a socket.
func namingOthers(path string) []string {
	return []string{
		playlistOf(path), "ffconcat version 1.0\nfile " + filepath.Base(path) + "\n",
		"v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=a\r\nc=IN IP4 127.0.0.1\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n",
		`<MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011"><Period><AdaptationSet mimeType="video/mp4"><Representation><BaseURL>file:` + path + `</BaseURL></Representation></AdaptationSet></Period></MPD>`,
	}
}

func TestWebErrorsNameTheirCause(t *testing.T) {
	t.Parallel()
	for why, handler := range map[string]http.HandlerFunc{
		"not video":          sending("<html><body>Please log in</body></html>"),
		"encrypted segments": sending("#EXTM3U\n#EXT-X-KEY:METHOD=AES-128,URI=\"key\"\n"),
		"limit of 4 MiB":     sending("#EXTM3U\n" + strings.Repeat("#\n", 3<<20)),
		"redirects too many": http.RedirectHandler("/"+marker, http.StatusFound).ServeHTTP,
		"makes no sense": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "%"+marker)
			w.WriteHeader(http.StatusFound)
		},
		"503 Service Unavail": func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, r.URL.String(), http.StatusServiceUnavailable)
		},
		"outside the limits": sending(string(fixture.Read(t, encoded(t, "huge.mkv", "-frames:v 1 -vf scale=20000:16 -c:v mjpeg")))),
	} {
		run(t, why, func(t *testing.T) { watch(t, camera.Spec{URL: serve(t, nil, handler) + "/" + marker}).refused(why) })
	}
}

func TestAStillPictureIsCalledThat(t *testing.T) {
	t.Parallel()
	path := encoded(t, "picture.jpg", "-frames:v 1")
	watch(t, camera.Spec{URL: serve(t, nil, func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, path) })}).fails("a still picture")
}
