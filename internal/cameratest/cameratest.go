// Package cameratest gives tests real cameras: a MediaMTX on loopback, fed by ffmpeg.
//
//	server := cameratest.Start(t, cameratest.Options{})
//	door := server.Publish("door", cameratest.Clip(t, 320, 240, 25))
//	// Read door.URL, and call door.Freeze, Thaw, Stop or Restart.
//
// Every program is killed when its test ends, or when the test binary dies.
package cameratest

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/frameloom/frameloom/internal/fixture"
)

// Options say what a server offers beside RTSP over TCP.
type Options struct {
	UDP, RTMP bool
	// HLS is the kind of HLS to serve, if any: "mpegts", "fmp4" or "lowLatency".
	HLS string
	// Readers must give Username and Password, if set: by Basic, or over RTSP by Digest if that is set.
	// With Digest, MediaMTX allows no / or % in the password.
	Username, Password string
	Digest             bool
	// Certificate adds rtsps and, with RTMP, rtmps; it turns HLS into https.
	Certificate *Certificate
}

// Server is a running MediaMTX. It has the methods Stop, Freeze and Thaw.
type Server struct {
	*process
	// Log is what it has printed.
	Log *fixture.Log

	t         testing.TB
	options   Options
	dir       string
	addresses map[string]string // by scheme
}

// Start starts a server on free loopback ports, and waits until it listens.
func Start(t testing.TB, options Options) *Server {
	t.Helper()
	s := &Server{t: t, options: options, dir: t.TempDir(), Log: new(fixture.Log)}
	// Another program may take a port before the server does.
	for range 5 {
		if s.configure(); s.launch() {
			return s
		}
	}
	t.Fatalf("MediaMTX does not start:\n%s", s.Log)
	return nil
}

// Restart stops the server, if it runs, and starts it on the same ports. Its publishers need a Restart too.
func (s *Server) Restart() {
	s.t.Helper()
	if s.Stop(); !s.launch() {
		s.t.Fatalf("MediaMTX does not start again:\n%s", s.Log)
	}
}

// URL is where a path is read by a scheme that the server offers; http and https give its HLS playlist.
func (s *Server) URL(scheme, path string) string {
	if strings.HasPrefix(scheme, "http") {
		return scheme + "://" + s.addresses["hls"] + "/" + path + "/index.m3u8"
	}
	return scheme + "://" + s.addresses[scheme] + "/" + path
}

// FreeAddress returns a loopback address on which nothing listens. Its port is even, and below those
// that the system hands out, so that it stays free while a server restarts.
func FreeAddress(t testing.TB) string {
	t.Helper()
	for range 100 {
		if l, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(12000+2*rand.N(10000))); err == nil {
			l.Close()
			return l.Addr().String()
		}
	}
	t.Fatal("no free port on loopback")
	return ""
}

func (s *Server) configure() {
	o := s.options
	s.addresses = map[string]string{}
	type object = map[string]any
	may := func(user, password, action string) object {
		return object{"user": user, "pass": password, "permissions": []object{{"action": action}}}
	}
	reader := may("any", "", "read")
	if o.Digest {
		reader = may(o.Username, o.Password, "read")
	} else if o.Username != "" {
		hash := sha256.Sum256([]byte(o.Password))
		reader = may(o.Username, "sha256:"+base64.StdEncoding.EncodeToString(hash[:]), "read")
	}
	config := object{
		"api": false, "metrics": false, "pprof": false, "playback": false, "webrtc": false, "srt": false,
		"rtmp": o.RTMP, "hls": o.HLS != "", "rtspTransports": []string{"tcp"},
		// A frozen publisher is to stay connected.
		"readTimeout": "1h", "paths": object{"all_others": object{}},
		"authInternalUsers": []object{may("any", "", "publish"), reader},
	}
	for _, name := range []string{"rtsp", "rtsps", "rtmp", "rtmps", "hls"} {
		s.addresses[name] = FreeAddress(s.t)
		config[name+"Address"] = s.addresses[name]
	}
	if o.UDP {
		config["rtspTransports"] = []string{"tcp", "udp"}
		for _, kind := range []string{"rt", "srt"} {
			address, _ := net.ResolveUDPAddr("udp", FreeAddress(s.t))
			config[kind+"pAddress"] = address.String()
			address.Port++
			config[kind+"cpAddress"] = address.String()
		}
	}
	if o.HLS != "" {
		config["hlsVariant"], config["hlsAlwaysRemux"] = o.HLS, true
	}
	if o.Digest {
		config["rtspAuthMethods"] = []string{"digest"}
	}
	if c := o.Certificate; c != nil {
		config["rtspEncryption"], config["rtmpEncryption"], config["hlsEncryption"] = "optional", "optional", true
		certificate, key := fixture.Write(s.t, filepath.Join(s.dir, "server.crt"), c.PEM), fixture.Write(s.t, filepath.Join(s.dir, "server.key"), c.keyPEM)
		for _, name := range []string{"rtsp", "rtmp", "hls"} {
			config[name+"ServerCert"], config[name+"ServerKey"] = certificate, key
		}
	}
	text, _ := json.Marshal(config) // JSON is YAML
	fixture.Write(s.t, filepath.Join(s.dir, "mediamtx.yml"), text)
}

func (s *Server) launch() bool {
	s.t.Helper()
	program, err := exec.LookPath(filepath.Join(fixture.Root(), ".native/tools/bin/mediamtx"))
	if err != nil {
		if program, err = exec.LookPath("mediamtx"); err != nil {
			fixture.Missing(s.t, "MediaMTX (.ci/run installs it)")
		}
	}
	last := "[RTSP] listener opened" // of those that it opens in turn
	switch secure := s.options.Certificate != nil; {
	case s.options.HLS != "":
		last = "[HLS] listener opened"
	case s.options.RTMP && secure:
		last = "[RTMPS] listener opened"
	case s.options.RTMP:
		last = "[RTMP] listener opened"
	case secure:
		last = "[RTSPS] listener opened"
	}
	seen := len(s.Log.String())
	s.process = start(s.t, s.Log, s.dir, program, "mediamtx.yml")
	return s.await(s.process, seen, last)
}

// await waits for the log to say something after its first seen bytes, for as long as p runs.
func (s *Server) await(p *process, seen int, text string) bool {
	for deadline := time.Now().Add(30 * time.Second); p.running() && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if strings.Contains(s.Log.String()[seen:], text) {
			return true
		}
	}
	return false
}

// Publisher is an ffmpeg that sends a clip over and over, at its own pace. It has the methods Stop, Freeze and Thaw.
type Publisher struct {
	*process
	// URL is where it is read by RTSP.
	URL string

	server     *Server
	path, clip string
}

// Publish loops a clip on a path, without re-encoding it, and waits until it can be read.
func (s *Server) Publish(path, clip string) *Publisher {
	s.t.Helper()
	p := &Publisher{URL: s.URL("rtsp", path), server: s, path: path, clip: clip}
	p.Restart()
	return p
}

// Restart stops the publisher, if it runs, and starts it again from the start of its clip.
func (p *Publisher) Restart() {
	s := p.server
	s.t.Helper()
	if p.process != nil {
		p.Stop()
	}
	log, seen := new(fixture.Log), len(s.Log.String())
	p.process = start(s.t, log, "", "ffmpeg", "-nostdin", "-v", "error", "-re", "-readrate_initial_burst", "0.01", "-stream_loop", "-1", "-i", "file:"+p.clip,
		"-c", "copy", "-f", "rtsp", "-rtsp_transport", "tcp", p.URL)
	if !s.await(p.process, seen, "is publishing to path '"+p.path+"'") {
		s.t.Fatalf("ffmpeg does not publish:\n%s\n%s", log, s.Log)
	}
}

// Clip makes two seconds of moving H.264 in an MP4 file, with a key frame every second and no B-frames.
func Clip(t testing.TB, width, height, rate int) string {
	t.Helper()
	return fixture.FFmpeg(t, filepath.Join(t.TempDir(), "clip.mp4"), "-f", "lavfi", "-i", fmt.Sprintf("testsrc2=s=%dx%d:r=%d:d=2", width, height, rate),
		"-c:v", "libx264", "-preset", "ultrafast", "-g", strconv.Itoa(rate), "-pix_fmt", "yuv420p")
}
