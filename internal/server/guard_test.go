package server_test

import (
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/frameloom/frameloom/internal/server"
)

const token = "0123456789abcdef"

var guarded = []string{
	"GET /metrics", "GET /api/openapi.json", "GET /api/sources", "PUT /api/sources/a", "DELETE /api/sources/a", "POST /api/reload",
	"GET /api/events", "GET /api/graph", "GET /api/wall?source=a", "GET /api/unknown", "GET /%61pi/sources", "OPTIONS /api/sources/a",
}

func TestOnlyLoopbackNeedsNoToken(t *testing.T) {
	for listen, open := range map[string]bool{":1": true, "127.0.0.2:1": true, "[::1]:1": true, "0.0.0.0:1": false, "[::]:1": false, "192.0.2.1:1": false} {
		if _, err := (server.Config{Listen: listen}).Check(); (err == nil) != open {
			t.Errorf("%s: got %v", listen, err)
		}
		if checked, err := (server.Config{Listen: listen, Token: token}).Check(); err != nil || checked.Exposed == open {
			t.Errorf("%s with a token: got %+v, %v", listen, checked, err)
		}
	}
}

func TestATokenGuardsAllButThePageAndBareHealth(t *testing.T) {
	t.Parallel()
	r := newRig(t, token)
	r.expect("503 .*send the token", "GET /readyz", "")
	r.expect("503 .*still opening", "GET /readyz", "", "Authorization", "Bearer "+token)
	r.must(r.service.Start())
	for _, line := range guarded {
		for _, wrong := range []string{"", "Bearer", token, "Basic " + token, "Bearer " + token[1:], "Bearer " + token + "0"} {
			r.expect("401", line, r.camera, "Authorization", wrong)
		}
	}
	for _, path := range []string{"//api/sources", "/x/../api/sources", "/healthz/../metrics"} {
		r.expect("404", "GET "+path, "")
	}
	for _, line := range []string{"GET /", "GET /healthz", "GET /readyz"} {
		r.expect("200", line, "")
	}
	r.expect(`200 .*"sources":\[\]`, "GET /api/sources", "", "Authorization", "bearer "+token)
}

func TestAForeignPageCanNeitherDriveNorRead(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	r.must(r.service.Start())
	rebound := []string{"Host", "site.test", "Origin", "http://site.test", "Sec-Fetch-Site", "same-origin"}
	for _, line := range append([]string{"GET /readyz"}, guarded...) {
		for _, headers := range [][]string{
			{"Origin", "https://site.test"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"},
			{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, rebound,
		} {
			r.expect("403", line, r.camera, headers...)
		}
	}
	r.expect("403 .*--hosts", "GET /", "", rebound...)
	r.expect("200", "GET /", "", "Sec-Fetch-Site", "cross-site") // a link to the page
	for _, headers := range [][]string{{"Origin", r.url}, {"Sec-Fetch-Site", "same-origin"}, {"Host", "localhost:1"}, {"Host", "Proxy.test"}} {
		r.expect(`200 .*"sources":\[\]`, "GET /api/sources", "", headers...)
	}
}

func TestWrongRequestsAreExplained(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	r.must(r.service.Start())
	params := func(text string) string { return strings.Replace(r.camera, `"fps": 10`, text, 1) }
	for body, want := range map[string]string{
		``:                         "400 .*JSON object",
		`null`:                     "400 .*JSON object",
		`{}`:                       "400 .*url is missing",
		`{"url": 1}`:               "400 .*url must be text",
		`{"URL": "x"}`:             `400 .*did you mean \\"url`,
		`{"parms": {}}`:            `400 .*parms.*did you mean \\"params`,
		r.camera + "{}":            "400 .*not valid JSON, at byte",
		strings.Repeat("[", 60000): "400 .*not valid JSON",
		strings.Repeat(" ", 70000): "413 .*65536",
		`{"url": "clip.mp4"}`:      "400 .*not a camera",
		`{"url": "file:clip.mp4"}`: "400 .*not a camera",
		`{"url": "loop:../a.mp4"}`: "400 .*--files",
		params(`"fsp": 1`):         `400 .*did you mean \\"fps`,
		params(`"device": "cpu"`):  "400 .*not a parameter that a camera can set",
		params(`"fps": null`):      "400 .*fps.*must be text",
		params(`"fps": 1e9`):       "400 .*at most 1000",
	} {
		r.expect(want, "PUT /api/sources/a", body)
	}
	unannounced := r.request("PUT /api/sources/a", strings.Repeat(" ", 70000))
	unannounced.ContentLength = -1
	r.send("413", unannounced)
	r.expect("400 .*name", "PUT /api/sources/..%2Fa", r.camera)
	r.expect("400 .*name", "PUT /api/sources/%2E%2E", r.camera)
	r.expect("405 .*PUT or PATCH or DELETE", "POST /api/sources/a", r.camera)
	r.expect("404 .*openapi", "GET /api/source", "")
	r.expect("431", "GET /api/sources", "", "Padding", strings.Repeat("x", 30000))
	r.expect(`200 .*"sources":\[\]`, "GET /api/sources", "")
}

func TestASlowSenderIsCutOffAndAListenerIsNot(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	r.must(r.service.Start())
	open := func(start string) net.Conn {
		conn, err := net.Dial("tcp", strings.TrimPrefix(r.url, "http://"))
		r.must(err)
		t.Cleanup(func() { conn.Close() })
		_, err = io.WriteString(conn, start+" HTTP/1.1\r\nHost: localhost\r\n")
		r.must(err)
		r.must(conn.SetDeadline(time.Now().Add(15 * time.Second)))
		return conn
	}
	listener, headers, body := open("GET /api/events"), open("GET /api/sources"), open("PUT /api/sources/a")
	_, _ = io.WriteString(listener, "\r\n") // the reads below fail if these do
	_, _ = io.WriteString(body, "Content-Length: 10\r\n\r\n{")
	_, err := io.ReadAll(headers)
	r.must(err)
	if got, err := io.ReadAll(body); err != nil || !strings.HasPrefix(string(got), "HTTP/1.1 408") {
		t.Errorf("got %s, %v", got, err)
	}
	r.expect("201", "PUT /api/sources/a", r.camera)
	for heard, part := "", make([]byte, 4096); !strings.Contains(heard, "added"); {
		n, err := listener.Read(part)
		r.must(err)
		heard += string(part[:n])
	}
}
