package modelstore

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestChoiceOfFile(t *testing.T) {
	for _, c := range []struct {
		name, ref       string
		files           []string
		want, wantError string
	}{
		{"the only one", "", []string{"README.md", "a", "b", "v1/odd #1 100%.onnx"}, "v1/odd #1 100%.onnx", ""},
		{"at the top", "", []string{"a.onnx", "model.onnx", "onnx/model.onnx"}, "model.onnx", ""},
		{"in onnx", "", []string{"onnx/a.onnx", "onnx/model.onnx"}, "onnx/model.onnx", ""},
		{"named", "/a.onnx", []string{"a.onnx", "model.onnx"}, "a.onnx", ""},
		{"several", "", []string{"a.onnx", "b.onnx"}, "", "a.onnx, b.onnx"},
		{"misnamed", "/b.onnx", []string{"a.onnx"}, "", "no such file, only a.onnx"},
		{"unsafe names", "", []string{"../../up.onnx", "/root.onnx"}, "", "neither an ONNX file"},
		{"no repository", "2", nil, "", "HF_TOKEN"},
	} {
		t.Run(c.name, func(t *testing.T) {
			files := map[string]string{}
			for _, name := range c.files {
				files[name] = name
			}
			newHub(t, files)
			s, _ := fromEnv(t)
			path, err := s.Resolve(t.Context(), "hf:acme/net"+c.ref)
			if c.wantError != "" {
				wantError(t, err, "hf:acme/net", c.wantError)
				wantEmpty(t, s.Dir)
				return
			}
			must(t, err)
			wantContent(t, path, c.want)
		})
	}
}

func TestModelComesWithItsFilesAndStaysCached(t *testing.T) {
	hub := newHub(t, map[string]string{
		"config.json": "top", "preprocessor_config.json": "top", "onnx/preprocessor_config.json": "near",
		"onnx/model.onnx": "graph", "onnx/model.onnx_data": "weights",
		"onnx/small.onnx": "small", "onnx/small.onnx_data": "small weights",
	})
	s, _ := fromEnv(t)
	path, err := s.Resolve(t.Context(), "hf:acme/net")
	must(t, err)
	for name, want := range map[string]string{"config.json": "top", "preprocessor_config.json": "near", "model.onnx_data": "weights"} {
		wantContent(t, filepath.Join(filepath.Dir(path), name), want)
	}
	wantNoText(t, hub.requests.String(), "small")
	small, err := s.Resolve(t.Context(), "hf:acme/net/onnx/small.onnx")
	must(t, err)

	before := hub.requests.String()
	s.Catalog = nil
	all, err := s.List()
	must(t, err)
	if want := []Listing{{"hf:acme/net", path, 5, true}, {"hf:acme/net/onnx/small.onnx", small, 5, true}}; !slices.Equal(all, want) {
		t.Errorf("listed %v, want %v", all, want)
	}
	for _, listing := range all {
		if again, err := s.Pull(t.Context(), listing.Ref); again != listing.Path || err != nil {
			t.Errorf("%s: got %q, %v", listing.Ref, again, err)
		}
	}
	if hub.requests.String() != before {
		t.Error("a cached model caused a request")
	}
}

func TestDamagedDataFileKeepsTheModelOut(t *testing.T) {
	hub := newHub(t, map[string]string{"model.onnx": "graph", "model.onnx.data": "weights"})
	hub.override = func(w http.ResponseWriter, _ *http.Request, name string) bool {
		if name == "model.onnx.data" {
			_, _ = io.WriteString(w, "WEIGHTS")
		}
		return name == "model.onnx.data"
	}
	s, _ := fromEnv(t)
	_, err := s.Resolve(t.Context(), "hf:acme/net")
	wantError(t, err, "model.onnx.data", "SHA-256")
	wantEmpty(t, s.Dir)
}

func TestTokenStaysWithTheEndpoint(t *testing.T) {
	for name, give := range map[string]func(*testing.T){
		"HF_TOKEN": func(t *testing.T) { t.Setenv("HF_TOKEN", "hf_secret") },
		"HF_HOME":  func(t *testing.T) { put(t, filepath.Join(os.Getenv("HF_HOME"), "token"), "hf_secret\n") },
		"HF_TOKEN_PATH": func(t *testing.T) {
			t.Setenv("HF_TOKEN_PATH", filepath.Join(t.TempDir(), "saved"))
			put(t, os.Getenv("HF_TOKEN_PATH"), "hf_secret")
		},
	} {
		t.Run(name, func(t *testing.T) {
			storage := serve(t, func(w http.ResponseWriter, r *http.Request) {
				wantNoText(t, r.Header.Get("Authorization"), "hf_secret")
				servePayload(w, r)
			})
			hub := newHub(t, map[string]string{"a.onnx": payload, "b.onnx": payload})
			hub.override = func(w http.ResponseWriter, r *http.Request, _ string) bool {
				http.Redirect(w, r, storage.URL+"/blob?signature=signed", http.StatusFound)
				return true
			}
			give(t)
			s, log := fromEnv(t)
			_, err := s.Resolve(t.Context(), "hf:acme/net/a.onnx")
			must(t, err)
			wantText(t, hub.requests.String(), "main Bearer hf_secret\n", "a.onnx Bearer hf_secret\n")

			storage.Close()
			_, err = s.Resolve(t.Context(), "hf:acme/net/b.onnx")
			wantError(t, err, "models at hand: hf:acme/net/a.onnx")
			wantNoText(t, err.Error()+log.String(), "hf_secret", "signed")
		})
	}
}

func TestDownloadTimeoutVariable(t *testing.T) {
	hub := newHub(t, map[string]string{"model.onnx": payload})
	hub.override = func(w http.ResponseWriter, r *http.Request, _ string) bool {
		serveHalf(w)
		<-r.Context().Done()
		return true
	}
	t.Setenv("HF_HUB_DOWNLOAD_TIMEOUT", "0.5")
	s, _ := fromEnv(t)
	_, err := s.Resolve(t.Context(), "hf:acme/net")
	wantError(t, err, "nothing arrived for 500ms")
}

func TestOfflineMakesNoRequest(t *testing.T) {
	hub := newHub(t, map[string]string{"model.onnx": "graph"})
	t.Setenv("HF_HUB_OFFLINE", "true")
	s, _ := fromEnv(t)
	_, err := s.Pull(t.Context(), "hf:acme/net")
	wantError(t, err, "HF_HUB_OFFLINE")
	wantNoText(t, hub.requests.String(), "/")
}

func TestFilesOfTheHubsOwnCacheAreReused(t *testing.T) {
	for _, mode := range []string{"online", "offline", "unreachable", "damaged"} {
		t.Run(mode, func(t *testing.T) {
			hub := newHub(t, map[string]string{"model.onnx": "graph"})
			repo := filepath.Join(os.Getenv("HF_HOME"), "hub", "models--acme--net")
			theirs := filepath.Join(repo, "blobs", sum("graph"))
			put(t, theirs, "graph")
			put(t, filepath.Join(repo, "refs", "main"), commit)
			must(t, os.MkdirAll(filepath.Join(repo, "snapshots", commit), 0o755))
			must(t, os.Symlink(theirs, filepath.Join(repo, "snapshots", commit, "model.onnx")))
			switch mode {
			case "offline":
				t.Setenv("HF_HUB_OFFLINE", "1")
			case "unreachable":
				hub.Close()
			case "damaged":
				put(t, theirs, "GRAPH")
			}
			s, _ := fromEnv(t)
			path, err := s.Resolve(t.Context(), "hf:acme/net")
			must(t, err)
			wantContent(t, path, "graph")
			if mode != "damaged" {
				wantNoText(t, hub.requests.String(), "model.onnx")
			}
		})
	}
}
