package cmd_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/internal/cameratest"
	"github.com/frameloom/frameloom/internal/fixture"
)

// secret is in every password and token of these tests.
const secret = "Marker7"

func TestServeRefusesToStartWhenWrongOrUnsafe(t *testing.T) {
	t.Parallel()
	u := newOperator(t)
	fixture.Write(t, u.path("short"), secret+"\n")
	fixture.Write(t, u.path("empty"), "\n")
	for says, args := range map[string]string{
		"needs a token":      "--listen 0.0.0.0:0",
		"at least 16":        "--token-file short",
		"is empty":           "--token-file empty",
		"HOST:PORT":          "--listen 8420",
		"both --tls-cert":    "--tls-cert short",
		"no folder nowhere":  "--files nowhere",
		"the built-in graph": "graph.yaml --fps 2",
		"conf must be":       "--conf 2",
		"text or json":       "--log-format xml",
		"not a graph file":   "rtsp://u:" + secret + "@127.0.0.1:9/",
	} {
		if p := u.run(2, says, append([]string{"serve"}, strings.Fields(args)...)...); strings.Contains(p.stderr.String(), secret) {
			t.Errorf("%s: %s", args, &p.stderr)
		}
	}
	if made, _ := os.ReadDir(u.home); len(made) > 0 {
		t.Errorf("a refused command made %v", made)
	}
	s := u.serve("graph.yaml")
	u.run(1, "another Frameloom", "serve", "graph.yaml", "--listen", ":0")
	u.run(1, "--listen", "serve", "graph.yaml", "--listen", strings.TrimPrefix(s.url, "http://"), "--data", "other")
	u.run(1, "nowhere.onnx", "serve", "--listen", ":0", "--data", "other", "--model", "nowhere.onnx")
}

func TestSecretsAppearNowhere(t *testing.T) {
	t.Parallel()
	u := newOperator(t)
	_, door := u.camera("path"+secret, cameratest.Options{Username: "viewer", Password: "pass" + secret})
	certificate := cameratest.NewCertificate(nil, "127.0.0.1")
	key, err := x509.MarshalPKCS8PrivateKey(certificate.TLS.PrivateKey)
	must(t, err)
	fixture.Write(t, u.path("cert.pem"), certificate.PEM)
	fixture.Write(t, u.path("key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(certificate.PEM))

	token, dead := "a-long-token-"+secret, cameratest.FreeAddress(t)
	u.env = append(u.env, "FRAMELOOM_TOKEN="+token)
	withLogin := strings.Replace(door.URL, "://", "://viewer:pass"+secret+"@", 1)
	s := u.serve("graph.yaml", "-v", "--log-format", "json", "--trace", "trace.json", "--tls-cert", "cert.pem", "--tls-key", "key.pem",
		"--set", "source="+withLogin)
	s.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	s.expect("401", "GET", "/api/sources", "")
	s.token = token

	var all strings.Builder
	for i, c := range []struct{ status, body string }{
		{"201", `{"url": "` + door.URL + `?key=SECRET", "username": "viewer", "password": "passSECRET"}`},
		{"201", `{"url": "` + door.URL + `", "username": "viewer", "password": "wrongSECRET"}`},
		{"201", `{"url": "http://u:SECRET@` + dead + `/SECRET?t=SECRET"}`},
		{"201", `{"url": "rtmp://` + dead + `/live/SECRET"}`},
		{"400", `{"url": "rtsp://u:SECRET@[bad/"}`},
		{"400", `{"url": "ftp://u:SECRET@` + dead + `"}`},
		{"400", `{"url": "loop:/SECRET"}`},
		{"400", `{"url": SECRET}`},
		{"400", `{"url": "rtsp://` + dead + `", "password": "SECRET`},
		{"400", `"SECRET"`},
		{"400", `{"SECRET": 1}`},
		{"400", `{"url": {"SECRET": "SECRET"}}`},
		{"400", `{"url": "rtsp://` + dead + `", "pasword": "SECRET"}`},
		{"400", `{"url": "rtsp://` + dead + `", "transport": "SECRET"}`},
		{"400", `{"url": "rtsps://` + dead + `", "trust": "SECRET"}`},
		{"400", `{"url": "rtsp://` + dead + `", "params": "SECRET"}`},
		{"400", `{"url": "rtsp://` + dead + `", "params": {"password": "SECRET"}}`},
		{"400", `{"url": "rtsp://` + dead + `", "params": {"SECRET": 1}}`},
		{"400", `{"url": "rtsp://` + dead + `", "params": {"SECRET": {}}}`},
		{"400", `{"url": "rtsp://` + dead + `", "params": {"fps": "a\"SECRET"}}`},
		{"400", `{"url": "rtsp://` + dead + `", "params": {"mode": ["x", "rtsp://u:SECRET@h/"]}}`},
	} {
		got := s.ask("PUT", fmt.Sprint("/api/sources/c", i), strings.ReplaceAll(c.body, "SECRET", secret))
		if all.WriteString(got); !strings.HasPrefix(got, c.status) {
			t.Errorf("%s: got %s, want %s", c.body, got, c.status)
		}
	}
	for _, path := range []string{"rtsp:%2F%2Fu:" + secret + "@h", "rtsp://u:" + secret + "@h"} {
		all.WriteString(s.ask("PUT", "/api/sources/"+path, `{"url": "rtsp://`+dead+`"}`) + s.ask("DELETE", "/api/sources/"+path, ""))
	}
	s.gives("c0")
	eventually(t, "the others to fail", func() bool {
		got := s.sources()
		return got["c1"].State == "down" && got["c2"].State == "down" && got["c3"].State == "down"
	})
	fixture.Write(t, u.path("graph.yaml"), strings.Replace(servedGraph, `"${fps}"`, withLogin, 1))
	all.WriteString(s.ask("POST", "/api/reload", "") + s.events())
	for _, path := range []string{"/api/sources", "/api/graph", "/metrics", "/readyz"} {
		all.WriteString(s.ask("GET", path, ""))
	}
	s.stop(0, "not reloaded")
	for row := range strings.Lines(s.stderr.String()) {
		if !json.Valid([]byte(row)) {
			t.Errorf("the log has a line that is not JSON: %s", row)
		}
	}
	for row := range strings.Lines(all.String() + s.stderr.String() + s.stdout.String() + u.files()["trace.json"]) {
		if strings.Contains(row, secret) {
			t.Error(row)
		}
	}
}
