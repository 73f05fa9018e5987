package sink

import (
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestOutputsOfOneNameAndTimeDoNotCollide(t *testing.T) {
	dir, at := t.TempDir(), time.Date(2026, 1, 2, 16, 4, 5, 0, time.FixedZone("", 3600))
	for _, how := range []ending{whole, incomplete, whole} {
		out, err := createDated(dir, "door", ".mp4", at, false)
		if err == nil {
			err = out.finish(how)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	paths, _ := filepath.Glob(dir + "/*")
	if got := strings.ReplaceAll(strings.Join(paths, " "), dir+"/door-20260102T150405", ""); got != ".000Z.mp4 .001Z.part.mp4 .002Z.mp4" {
		t.Errorf("got %s", got)
	}
}
