package redact_test

import (
	"testing"

	"github.com/frameloom/frameloom/internal/redact"
)

func TestURLs(t *testing.T) {
	for text, want := range map[string]string{
		`not "rtsp://u:pw@cam:554/key?t=1", but`: `not "rtsp://cam:554/…", but`,
		"open /x/rtsp:/u:pw@cam/key: no file":    "open /x/rtsp://cam/…: no file",
		"rtsp://u:12/34@cam/":                    "rtsp://…",
		"rtsp://u:p#w@cam/":                      "rtsp://…",
		"HTTPS://cam?token=1":                    "HTTPS://cam/…",
		"see http://cam:80/ and rtmp://cam":      "see http://cam:80/ and rtmp://cam",
		"start with rtsp://, rtmp:// or loop:":   "start with rtsp://, rtmp:// or loop:",
	} {
		if got := redact.URLs(text); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestValuesKeepsTheHelp(t *testing.T) {
	settings := map[string]string{"fsp": "7", "Key9": "x", "classes": "person,Pw9", "path": "Pw9/Pw9"}
	for text, want := range map[string]string{
		`no class "Pw9"; did you mean "person"?`: `no class "…"; did you mean "person"?`,
		`"fsp" and "Key9" are unknown`:           `"fsp" and "…" are unknown`,
		`at most 1, not 7`:                       `at most 1, not 7`,
		`cannot write out/Pw9/Pw9`:               `cannot write out/…`,
	} {
		if got := redact.Values(text, settings); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestValuesShowsOrdinaryWords(t *testing.T) {
	settings := map[string]string{"classes": "Persn,traffic ligt", "api_key": "sesame", "hook": "http://h/private"}
	for text, want := range map[string]string{
		`no class "Persn" or "traffic ligt"`: `no class "Persn" or "traffic ligt"`,
		`not "sesame", nor "private"`:        `not "…", nor "…"`,
	} {
		if got := redact.Values(text, settings); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
