package modelstore

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/frameloom/frameloom/internal/fixture"
)

var payload = strings.Repeat("weights ", 100_000)

func servePayload(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, payload) }

func serveHalf(w http.ResponseWriter) {
	w.Header().Set("Content-Length", strconv.Itoa(len(payload)))
	_, _ = io.WriteString(w, payload[:len(payload)/2])
	_ = http.NewResponseController(w).Flush()
}

// published returns a store whose models, net-a and net-b, both hold payload.
func published(t *testing.T, handler http.HandlerFunc) (*Store, *fixture.Log) {
	t.Helper()
	isolate(t)
	s, log := fromEnv(t)
	url := serve(t, handler).URL
	s.Mirror = ""
	s.Catalog = []Entry{
		{"net-a", url + "/v1/net_a.onnx", int64(len(payload)), sum(payload)},
		{"net-b", url + "/v1/net_b.onnx", int64(len(payload)), sum(payload)},
	}
	return s, log
}

func TestConcurrentCallersDownloadOnce(t *testing.T) {
	var requests atomic.Int32
	s, log := published(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		time.Sleep(50 * time.Millisecond)
		servePayload(w, r)
	})
	var callers sync.WaitGroup
	for range 6 {
		callers.Go(func() {
			own := *s
			path, err := own.Resolve(t.Context(), "net-a")
			if content, _ := os.ReadFile(path); err != nil || string(content) != payload {
				t.Errorf("got %d bytes, error %v", len(content), err)
			}
		})
	}
	callers.Wait()
	path, err := s.Resolve(t.Context(), "net-a")
	must(t, err)
	if n := requests.Load(); n != 1 {
		t.Errorf("%d requests, want 1", n)
	}
	wantText(t, log.String(), "Downloading net-a (0.8 MB)", "100%")
	wantNoText(t, log.String(), "\r")

	all, err := s.List()
	must(t, err)
	if want := []Listing{{"net-a", path, 800_000, true}, {"net-b", "", 800_000, false}}; !slices.Equal(all, want) {
		t.Errorf("listed %v, want %v", all, want)
	}
}

func TestFailedDownloadLeavesNothing(t *testing.T) {
	for cause, handler := range map[string]http.HandlerFunc{
		"SHA-256":     func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, strings.ToUpper(payload)) },
		"ended after": func(w http.ResponseWriter, _ *http.Request) { serveHalf(w) },
		"longer than": func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = io.WriteString(w, payload)
			}
		},
		"HTTP 404":           http.NotFound,
		"too many redirects": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/again", http.StatusFound) },
		"no answer within":   func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"nothing arrived":    func(w http.ResponseWriter, r *http.Request) { serveHalf(w); <-r.Context().Done() },
	} {
		t.Run(cause, func(t *testing.T) {
			s, _ := published(t, handler)
			if strings.HasPrefix(cause, "no") {
				s.publisher.stall = 400 * time.Millisecond
			}
			_, err := s.Resolve(t.Context(), "net-a")
			wantError(t, err, "model net-a", cause, "FRAMELOOM_MODEL_MIRROR", "net_a.onnx", "no models are at hand")
			wantEmpty(t, s.Dir)
		})
	}
}

func TestSlowDownloadIsNotAStall(t *testing.T) {
	s, _ := published(t, func(w http.ResponseWriter, _ *http.Request) {
		for piece := range slices.Chunk([]byte(payload), len(payload)/20) {
			_, _ = w.Write(piece)
			time.Sleep(40 * time.Millisecond)
		}
	})
	s.publisher.stall = 500 * time.Millisecond
	_, err := s.Resolve(t.Context(), "net-a")
	must(t, err)
}

func TestSilentHandshakeTimesOut(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { _ = silent.Close() }()
	s, _ := published(t, servePayload)
	s.Mirror, s.publisher.connect = "https://"+silent.Addr().String(), 50*time.Millisecond
	_, err = s.Resolve(t.Context(), "net-a")
	wantError(t, err, "no connection within")
}

func TestCancelLeavesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	s, _ := published(t, func(w http.ResponseWriter, r *http.Request) {
		serveHalf(w)
		cancel()
		<-r.Context().Done()
	})
	if _, err := s.Resolve(ctx, "net-a"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
	wantEmpty(t, s.Dir)
}

func TestDamagedCacheAndLeftoversAreReplaced(t *testing.T) {
	s, _ := published(t, servePayload)
	dest := filepath.Join(s.Dir, "models", "net-a.onnx")
	put(t, dest, strings.ToUpper(payload))
	put(t, hidden(dest, "part"), payload+payload)
	path, err := s.Resolve(t.Context(), "net-a")
	must(t, err)
	wantContent(t, path, payload)
	must(t, os.Remove(dest))
	wantEmpty(t, s.Dir)
}

func TestMirrorWithPassword(t *testing.T) {
	s, log := published(t, func(http.ResponseWriter, *http.Request) { t.Error("the publisher was asked") })
	mirror := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" || r.URL.Path != "/files/net_a.onnx" {
			http.NotFound(w, r)
			return
		}
		servePayload(w, r)
	})
	s.Mirror = strings.Replace(mirror.URL, "://", "://me:hunter2@", 1) + "/files/"
	_, err := s.Resolve(t.Context(), "net-a")
	must(t, err)

	mirror.Close()
	_, err = s.Resolve(t.Context(), "net-b")
	wantError(t, err, "model net-b", "refused", "models at hand: net-a")
	wantNoText(t, err.Error()+log.String(), "hunter2")

	s.Mirror = "http://me:hunter2@127.0.0.1:port"
	_, err = s.Resolve(t.Context(), "net-b")
	wantError(t, err, "FRAMELOOM_MODEL_MIRROR is not")
	wantNoText(t, err.Error(), "hunter2")
}

func TestMistakenRefs(t *testing.T) {
	isolate(t)
	s, _ := fromEnv(t)
	t.Chdir(t.TempDir())
	put(t, "detector", "")
	for ref, want := range map[string]string{
		"yolox_nano":                         "did you mean yolox-nano?",
		"YOLOX-S":                            "did you mean yolox-s?",
		"detector":                           "did you mean ./detector?",
		"a\nb":                               "yolox-nano, yolox-tiny, yolox-s",
		"":                                   "no built-in model",
		"gone.onnx":                          "model gone.onnx: no such file",
		"./":                                 "folder",
		"http://me:hunter2@127.0.0.1/a.onnx": "a URL is not a model",
		"hf:acme":                            "hf:OWNER/REPO",
		"hf:../net":                          "hf:OWNER/REPO",
		"hf:acme/..":                         "hf:OWNER/REPO",
		"hf:acme/net/../../../outside.onnx":  "hf:OWNER/REPO",
		"hf:acme/net//outside.onnx":          "hf:OWNER/REPO",
		"hf:acme/net/.checkpoint/model.onnx": "hf:OWNER/REPO",
		"hf:acme/net/model.safetensors":      "must end in .onnx",
	} {
		_, err := s.Resolve(t.Context(), ref)
		wantError(t, err, want)
		wantNoText(t, err.Error(), "hunter2")
	}
	wantEmpty(t, s.Dir)
}

func TestFileNeedsNoCache(t *testing.T) {
	isolate(t)
	for _, name := range []string{"FRAMELOOM_CACHE", "HOME", "XDG_CACHE_HOME", "HF_HOME"} {
		t.Setenv(name, "")
	}
	s, _ := fromEnv(t)
	file := filepath.Join(t.TempDir(), "net.onnx")
	put(t, file, "")
	if path, err := s.Resolve(t.Context(), file); path != file || err != nil {
		t.Errorf("got %q, %v", path, err)
	}
	for _, ref := range []string{DefaultRef(), "hf:acme/net"} {
		_, err := s.Resolve(t.Context(), ref)
		wantError(t, err, ref, "set FRAMELOOM_CACHE")
	}
}
