package camera_test

import (
	"context"
	"crypto/tls"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/frameloom/frameloom/internal/camera"
	"github.com/frameloom/frameloom/internal/cameratest"
	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/media"
)

// marker is in every secret, and no error may hold it.
const marker = "s3cr3t"

var (
	// systemAuthority is the only one that this process's system trusts.
	systemAuthority = cameratest.NewCertificate(nil)
	// lookupsMayEnd is closed after the tests. Until then, a name that is not in /etc/hosts hangs.
	lookupsMayEnd = make(chan struct{})
	sharedDir     string
)

func TestMain(m *testing.M) {
	var err error
	if sharedDir, err = os.MkdirTemp("", "camera"); err != nil {
		panic(err)
	}
	roots := filepath.Join(sharedDir, "roots.pem")
	if err := os.WriteFile(roots, []byte(systemAuthority.PEM), 0o600); err != nil {
		panic(err)
	}
	_ = os.Setenv("SSL_CERT_FILE", roots)
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		<-lookupsMayEnd
		return nil, net.ErrClosed
	}}
	_ = flag.Set("test.parallel", "24") // the tests mostly wait
	code := m.Run()
	close(lookupsMayEnd)
	_ = os.RemoveAll(sharedDir)
	if err := goleak.Find(); code == 0 && err != nil {
		fmt.Println(err)
		code = 1
	}
	os.Exit(code)
}

var made sync.Map

// encoded makes a file of 160x120 video once for all tests: two seconds at 25 a second, unless the arguments say otherwise.
func encoded(t *testing.T, name, arguments string) string {
	t.Helper()
	once, _ := made.LoadOrStore(name, sync.OnceValue(func() string {
		return fixture.FFmpeg(t, filepath.Join(sharedDir, name), strings.Fields("-f lavfi -i testsrc2=s=160x120:r=25:d=2 "+arguments)...)
	}))
	return once.(func() string)()
}

const h264 = "-c:v libx264 -preset ultrafast -g 25 "

func clip(t *testing.T) string { return encoded(t, "clip.mp4", h264) }

type arrival struct {
	at    time.Time
	pts   time.Duration
	codec *ffmpeg.Codec
}

// heard is what a listener has been told.
type heard struct {
	infos           []camera.Info
	packets         []arrival
	errors          []error
	frames, damaged int
}

// watcher runs a camera and decodes it.
type watcher struct {
	t       *testing.T
	stop    func()
	decoder *ffmpeg.Decoder

	mu sync.Mutex
	heard
}

// watch also checks, for every test, that no error holds a secret and that Run returns within a second.
func watch(t *testing.T, spec camera.Spec) *watcher {
	ctx, cancel := context.WithCancel(context.Background())
	w, done := &watcher{t: t}, make(chan struct{})
	go func() {
		defer close(done)
		if camera.Run(ctx, spec, w); w.decoder != nil {
			w.decoder.Close()
		}
	}()
	w.stop = func() {
		began := time.Now()
		cancel()
		if <-done; time.Since(began) > time.Second {
			t.Errorf("Run took %v to return", time.Since(began))
		}
	}
	t.Cleanup(w.stop)
	return w
}

func (w *watcher) Connected(info camera.Info) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.infos = append(w.infos, info)
}

func (w *watcher) Lost(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.errors = append(w.errors, err); strings.Contains(fmt.Sprintf("%v %+v %#v", err, err, err), marker) {
		w.t.Errorf("an error holds a secret: %v", err)
	}
}

func (w *watcher) Packet(original *media.Packet) {
	w.mu.Lock()
	defer w.mu.Unlock()
	clone := original.Native.(*ffmpeg.Packet).Clone()
	original.Release()
	defer clone.Release()
	p := clone.Native.(*ffmpeg.Packet)
	if n := len(w.packets); n == 0 || w.packets[n-1].codec != p.Codec {
		if w.decoder != nil {
			w.decoder.Close()
		}
		w.decoder, _ = ffmpeg.NewDecoder(p.Codec, 1, nil)
	}
	w.packets = append(w.packets, arrival{time.Now(), p.PTS(), p.Codec})
	if w.decoder.Send(p, true) != nil {
		w.damaged++
	}
	for frame, ok, _ := w.decoder.Receive(); ok; frame, ok, _ = w.decoder.Receive() {
		if w.frames++; frame.Damaged {
			w.damaged++
		}
	}
}

func (w *watcher) now() heard {
	w.mu.Lock()
	defer w.mu.Unlock()
	h := w.heard
	h.packets = slices.Clone(h.packets)
	return h
}

func (w *watcher) until(what string, done func(heard) bool) heard {
	w.t.Helper()
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		if h := w.now(); done(h) {
			return h
		} else if time.Now().After(deadline) {
			w.t.Fatalf("waited in vain for %s: %d packets, %d frames, connections %v, errors %q", what, len(h.packets), h.frames, h.infos, h.errors)
		}
	}
}

// plays waits for frames, which must come whole and from one connection.
func (w *watcher) plays(frames int) heard {
	w.t.Helper()
	h := w.until("frames", func(h heard) bool { return h.frames >= frames || len(h.errors) > 0 })
	if len(h.errors) > 0 || h.damaged > 0 || len(h.infos) != 1 || h.infos[0].Width != 160 || h.infos[0].Height != 120 {
		w.t.Fatalf("%d frames, %d damaged, connections %v, errors %q", h.frames, h.damaged, h.infos, h.errors)
	}
	return h
}

func (w *watcher) fails(why string) heard {
	w.t.Helper()
	h := w.until("an error", func(h heard) bool { return len(h.errors) > 0 })
	if !strings.Contains(h.errors[0].Error(), why) {
		w.t.Errorf("the error is %q, want %q", h.errors[0], why)
	}
	return h
}

// refused is fails, with no video before.
func (w *watcher) refused(why string) {
	w.t.Helper()
	if h := w.fails(why); len(h.packets) > 0 {
		w.t.Errorf("%d packets came", len(h.packets))
	}
	w.stop()
}

// tookAbout checks the time from the first packet to the last of n.
func (h heard) tookAbout(t *testing.T, n int, want time.Duration) {
	t.Helper()
	if took := h.packets[n-1].at.Sub(h.packets[0].at); took < want*8/10 || took > want+2*time.Second {
		t.Errorf("%d packets took %v, want about %v", n, took, want)
	}
}

// run starts a subtest beside the others.
func run(t *testing.T, name string, f func(t *testing.T)) {
	t.Run(name, func(t *testing.T) { t.Parallel(); f(t) })
}

// serve starts a web server, with TLS if there is a certificate.
func serve(t *testing.T, certificate *cameratest.Certificate, handler http.HandlerFunc) string {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	if certificate == nil {
		server.Start()
	} else {
		server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate.TLS}}
		server.StartTLS()
	}
	t.Cleanup(server.Close)
	return server.URL
}

// listen starts a TCP server and returns its address. Connections stay open until their clients close them.
func listen(t *testing.T, certificate *cameratest.Certificate, handle func(net.Conn)) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	if certificate != nil {
		l = tls.NewListener(l, &tls.Config{Certificates: []tls.Certificate{certificate.TLS}})
	}
	var all sync.WaitGroup
	all.Go(func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			all.Go(func() {
				defer conn.Close()
				handle(conn)
				_, _ = io.Copy(io.Discard, conn)
			})
		}
	})
	t.Cleanup(func() { l.Close(); all.Wait() })
	return l.Addr().String()
}
