package camera_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/internal/camera"
)

func TestAddresses(t *testing.T) {
	for url, want := range map[string]string{
		"rtsp://admin:p%40ss%23%2F%2523@door:8554/a?token=b": "rtsp://door:8554", "RTSPS://admin:p@ss@[::1]/a": "rtsps://[::1]",
		"https://cdn/live@1/a.m3u8": "https://cdn", "rtmp://door/live/key": "rtmp://door", "loop:/videos/a b#.mp4": "loop:a b#.mp4",
		"/dev/video0": "/dev/video0", "v4l2:///dev/video12?size=640x480&rate=30": "/dev/video12", "/dev/v4l/by-id/usb-a.b": "/dev/v4l/by-id/usb-a.b",
	} {
		if spec := (camera.Spec{URL: url}); !camera.IsCamera(url) || spec.Check() != nil || spec.Address() != want {
			t.Errorf("%s is shown as %s, with the error %v", url, spec.Address(), spec.Check())
		}
	}
	for _, file := range []string{"", "-", "a.mp4", "http:a.mp4", "file:///a.mp4", "/dev/stdin", "/dev/videos/a.mp4", "./loop:a.mp4"} {
		if camera.IsCamera(file) {
			t.Errorf("%q is taken for a camera", file)
		}
	}
}

func TestBadSpecsAreExplainedWithoutTheirSecrets(t *testing.T) {
	const door = "rtsp://door/" + marker
	for why, specs := range map[string][]camera.Spec{
		"# as %23": {
			{URL: "rtsp://admin:p@" + marker + "#/%23@door/a"}, {URL: "rtsp://" + marker + ":12/34@door/a"}, {URL: "rtsp://admin:a@" + marker + "/b@door/a"},
			{URL: "rtsp://admin:" + marker + "?@door"}, {URL: "rtsp://admin:%" + marker + "@door"}, {URL: "rtmp://door/a live=" + marker},
		},
		"malformed":          {{URL: "rtsp:///" + marker}, {URL: "rtsp://admin:" + marker}, {URL: "rtsp://door:65536"}, {URL: door + "\r\nA:b"}},
		"not a camera's URL": {{}, {URL: "file:///" + marker}, {URL: "admin:" + marker + "@door"}},
		"in one place":       {{URL: "rtsp://a:" + marker + "@door", Password: "b"}},
		"?user=NAME":         {{URL: "rtmp://door/a", Password: marker + "/"}},
		"colon":              {{URL: door, Username: "a:" + marker}, {URL: door, Password: marker + "\n"}},
		"at most":            {{URL: door, Password: strings.Repeat(marker, 30)}, {URL: door + strings.Repeat("a", 1000)}, {URL: "http://door/" + strings.Repeat(marker, 2000)}},
		"tcp":                {{URL: door, Transport: marker}, {URL: "rtsps://door", Transport: "udp"}},
		"no certificate":     {{URL: door, Trust: marker}},
		"private key":        {{URL: door, Trust: "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n"}},
		"V4L2":               {{URL: "v4l2:/tmp/a"}, {URL: "/dev/v4l/../../tmp/a"}, {URL: "/dev/v4l/by-id/.."}, {URL: "/dev/video0/../a"}, {URL: "/dev/video0?a=b"}},
		"file's path":        {{URL: "loop:"}},
	} {
		for _, spec := range specs {
			if err := spec.Check(); err == nil || !strings.Contains(err.Error(), why) || strings.Contains(err.Error()+spec.Address(), marker) {
				t.Errorf("%q, shown as %s, gives %v; want %q", spec.URL, spec.Address(), err, why)
			}
		}
	}
	watch(t, camera.Spec{URL: "rtsp://admin:#" + marker + "@127.0.0.1"}).refused("ambiguous")
}

func TestASpecPrintsNoSecret(t *testing.T) {
	spec := camera.Spec{Name: "door", URL: "rtsp://" + marker + "@host/" + marker + "?" + marker, Password: marker}
	var out bytes.Buffer
	for _, value := range []any{spec, &spec, []camera.Spec{spec}, struct{ Spec camera.Spec }{spec}} {
		fmt.Fprintf(&out, "%v %+[1]v %#[1]v %[1]s %[1]d\n", value)
		slog.New(slog.NewTextHandler(&out, nil)).Info("", "spec", value)
		slog.New(slog.NewJSONHandler(&out, nil)).Info("", "spec", value)
	}
	if text := out.String(); strings.Contains(text, marker) || strings.Count(text, "door (rtsp://host)") != 28 {
		t.Error(text)
	}
}

func TestNames(t *testing.T) {
	for _, name := range []string{"door", "入口 1", `<img src="a">&`, ".a", "a..b", strings.Repeat("é", 50)} {
		if err := camera.CheckName(name); err != nil {
			t.Errorf("%q: %v", name, err)
		}
	}
	for _, name := range []string{"", ".", "...", "a/b", `a\b`, "a\n", "a\x00", "a\u0085", "\xff", strings.Repeat("é", 50) + "a"} {
		if camera.CheckName(name) == nil {
			t.Errorf("%q is accepted", name)
		}
	}
}
