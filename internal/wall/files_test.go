package wall

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/frameloom/frameloom/internal/fixture"
)

func TestFilesAreServedOnlyByTheirEvents(t *testing.T) {
	r, dir, old := newRig(t, nil), t.TempDir(), time.Now().Add(-time.Hour)
	publish := func(id, name string) string {
		path := filepath.Join(dir, name)
		r.Publish(Event{Line: fmt.Appendf(nil, `{"id":%q,"clip":%q}`, id, path)})
		return path
	}
	whole := publish("whole", "a.mp4")
	for _, path := range []string{whole, publish("page", "a.html")} {
		fixture.Write(t, path, []byte("<html>789"))
		must(t, os.Chtimes(path, old, old))
	}
	growing := publish("growing", "b.mp4")
	fixture.Write(t, growing, []byte("so far"))
	must(t, os.Chtimes(growing, old, time.Now().Add(time.Hour)))
	publish("deleted", "c.mp4")

	for path, want := range map[string]string{
		"whole/clip":                    "206 video/mp4  tml>",
		"page/clip":                     "206 application/octet-stream  tml>",
		"growing/clip":                  "206 video/mp4 true  far",
		"deleted/clip":                  `410 application/json  {"error":"the clip has been deleted`,
		"whole/snapshot":                `404 application/json  {"error":"this event has no snapshot`,
		url.PathEscape(whole) + "/clip": `404 application/json  {"error":"this is not one of the recent events`,
	} {
		response := r.get(t, "/api/events/"+path, "Range", "bytes=2-5")
		got := fmt.Sprint(response.StatusCode, " ", response.Header.Get("Content-Type"), " ", response.Header.Get("Frameloom-Growing"), " ", text(t, response))
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s gave %s", path, got)
		}
	}
}
