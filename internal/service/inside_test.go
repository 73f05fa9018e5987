package service

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/frameloom/frameloom/internal/fixture"
)

func TestOnlyFilesUnderTheFolderAreFound(t *testing.T) {
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	in := func(path string) string { return top + "/" + path }
	clip, private := fixture.Write(t, in("files/sub/a.mp4"), "x"), fixture.Write(t, in("files-private/b.mp4"), "x")
	for link, target := range map[string]string{"alias": "files", "files/inner": clip, "files/outer": private, "files/up": "..", "files/dangling": "../none"} {
		if err := os.Symlink(target, in(link)); err != nil {
			t.Fatal(err)
		}
	}
	for _, path := range []string{"sub/a.mp4", "sub/../sub/a.mp4", "inner", clip, in("alias/sub/a.mp4"), "../none/../files/inner"} {
		if got, err := FileUnder(in("alias"), path); got != clip {
			t.Errorf("%s: got %q, %v", path, got, err)
		}
	}
	for _, path := range []string{
		private, in("files-private/none.mp4"), "../files-private/b.mp4", "outer", "up/files-private/b.mp4", "dangling", "sub", ".", "", "none.mp4", "a\x00",
	} {
		if got, err := FileUnder(in("alias"), path); !errors.Is(err, errNoFile) {
			t.Errorf("%s: got %q, %v", path, got, err)
		}
	}
	if got, err := FileUnder("", clip); err == nil {
		t.Errorf("with no folder, got %s", got)
	}
}

func TestRepeatedErrorsAreSummed(t *testing.T) {
	var told []string
	f := failures{tell: func(_ slog.Level, _, source, message, cause string) {
		told = append(told, source+": "+message+": "+cause)
	}}
	for i := range 1000 {
		f.add(place{"door", "node a"}, "door", fmt.Sprint(i))
	}
	f.add(place{"yard", "node a"}, "yard", "once")
	f.flush(time.Now())
	f.flush(time.Now().Add(sumFor))
	f.flush(time.Now().Add(2 * sumFor))
	want := []string{"door: node a failed: 0", "yard: node a failed: once", "door: node a failed 999 more times: 999"}
	if !slices.Equal(told, want) || len(f.sums) > 0 {
		t.Errorf("got %q, and %d places are remembered", told, len(f.sums))
	}
}
