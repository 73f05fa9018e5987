package modelstore

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/frameloom/frameloom/internal/fixture"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// isolate hides the user's settings and caches, and points both addresses at a closed loopback port.
func isolate(t *testing.T) {
	t.Helper()
	for _, v := range os.Environ() {
		if name, _, _ := strings.Cut(v, "="); strings.HasPrefix(name, "HF_") || strings.HasPrefix(name, "FRAMELOOM_") {
			t.Setenv(name, "")
		}
	}
	closed := httptest.NewServer(nil)
	closed.Close()
	t.Setenv("HF_ENDPOINT", closed.URL)
	t.Setenv("FRAMELOOM_MODEL_MIRROR", closed.URL)
	t.Setenv("HF_HOME", t.TempDir())
	t.Setenv("FRAMELOOM_CACHE", t.TempDir())
}

func fromEnv(t *testing.T) (*Store, *fixture.Log) {
	t.Helper()
	log := &fixture.Log{}
	s, err := FromEnv(log)
	must(t, err)
	return s, log
}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

const commit = "0123456789abcdef0123456789abcdef01234567"

// fakeHub serves the repository acme/net, listing two files a page.
type fakeHub struct {
	*httptest.Server
	requests fixture.Log                                                    // a line each: path, then credentials
	override func(w http.ResponseWriter, r *http.Request, name string) bool // reports whether it served the file
}

func newHub(t *testing.T, files map[string]string) *fakeHub {
	t.Helper()
	isolate(t)
	h := &fakeHub{}
	h.Server = serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintln(&h.requests, r.URL.Path, r.Header.Get("Authorization"))
		name, isFile := strings.CutPrefix(r.URL.Path, "/acme/net/resolve/"+commit+"/")
		switch content, ok := files[name]; {
		case r.URL.Path == "/api/models/acme/net/revision/main":
			_, _ = fmt.Fprintf(w, `{"sha": %q}`, commit)
		case r.URL.Path == "/api/models/acme/net/tree/"+commit:
			serveTree(w, r, files)
		case !isFile || !ok:
			http.NotFound(w, r)
		case h.override == nil || !h.override(w, r, name):
			_, _ = fmt.Fprint(w, content)
		}
	})
	t.Setenv("HF_ENDPOINT", h.URL)
	return h
}

func serveTree(w http.ResponseWriter, r *http.Request, files map[string]string) {
	from, _ := strconv.Atoi(r.URL.Query().Get("cursor"))
	names := slices.Sorted(maps.Keys(files))[from:]
	if len(names) > 2 {
		names = names[:2]
		w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?cursor=%d>; rel="next"`, r.Host, r.URL.Path, from+2))
	}
	var rows []map[string]any
	for _, name := range names {
		row := map[string]any{"type": "file", "path": name, "size": len(files[name])}
		if !strings.HasSuffix(name, ".json") {
			row["lfs"] = map[string]string{"oid": sum(files[name])}
		}
		rows = append(rows, row)
	}
	_ = json.NewEncoder(w).Encode(rows)
}

func sum(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

var must = fixture.Must

func put(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o755))
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	if got := read(t, path); got != want {
		t.Errorf("%s holds %.40q, want %.40q", path, got, want)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in: %s", part, text)
		}
	}
}

func wantNoText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("found %q in: %s", part, text)
		}
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	wantText(t, err.Error(), parts...)
	wantNoText(t, err.Error(), "\n")
}

// wantEmpty allows lock files only.
func wantEmpty(t *testing.T, dir string) {
	t.Helper()
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasSuffix(path, ".lock") {
			t.Errorf("%s was left behind", path)
		}
		return err
	}))
}
