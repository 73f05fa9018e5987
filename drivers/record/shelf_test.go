package record

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/frameloom/frameloom/drivers/sink"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/stream"
)

func TestTheQuotaDeletesOnlyItsOwnOldestFiles(t *testing.T) {
	source := videotest.Clip(t, "door.mp4", videotest.Moving+"-t 8"+x264)
	r := newRig(t, 10, 60, 110, 160)
	short := []any{"clips.before", "0s", "clips.after", "1s"}
	earlier := r.run(source, "snapshots clips", short...)
	var run int64
	for _, size := range r.files() {
		run += size
	}

	own, content := earlier[0].Clip, fixture.Read(t, earlier[0].Clip)
	stem := strings.TrimSuffix(own, ".mp4")
	users := map[string]bool{}
	for _, path := range []string{
		stem + " (copy).mp4", own + ".bak", stem + ".mov", stem[:len(stem)-12] + "0123456789ab.mp4", strings.Replace(own, "door", "keep", 1),
		filepath.Join(r.dir, "door-20200101T000000.000Z.mp4"), filepath.Join(r.dir, "keep", filepath.Base(own)),
	} {
		users[fixture.Write(t, path, content)] = true
	}
	link := filepath.Join(r.dir, fileName("door", 0, time.Unix(0, 0), ".mp4"))
	r.must(os.Symlink(source, link))
	users[link] = true

	// The folder is one, however it is spelt, and a quota that one node gives holds for both.
	alias := filepath.Join(t.TempDir(), "alias")
	r.must(os.Symlink(r.dir, alias))
	quota := run * 3 / 2
	later := r.run(source, "snapshots clips", append(short, "clips.path", alias, "snapshots.quota", fmt.Sprint(quota/1000, " kB"))...)

	for path := range users {
		if _, err := os.Lstat(path); err != nil {
			t.Errorf("a user's file is gone: %v", err)
		}
	}
	var total int64
	files, kept := r.files(), false
	for _, event := range append(earlier, later...) {
		_, has := files[event.Clip]
		if total += files[event.Snapshot] + files[event.Clip]; kept && !has {
			t.Errorf("%s is gone, and an older clip is not", event.Clip)
		}
		kept = has
	}
	if total > quota || total <= run {
		t.Errorf("the recordings take %d bytes, with a quota of %d and %d in each run", total, quota, run)
	}
}

func TestTheLargerQuotaHoldsWhileGraphsOverlap(t *testing.T) {
	s := newShelf(t.TempDir(), nil)
	next, cancel := context.WithCancel(t.Context())
	defer cancel()
	old, pictures, videos := &flowunit.Node{Context: t.Context()}, &flowunit.Node{Context: next}, &flowunit.Node{Context: next}
	for i, step := range []struct {
		do   func()
		want int64
	}{
		{func() { _ = s.claim(old, 50e9) }, 50e9},
		{func() { _ = s.claim(pictures, 0); _ = s.claim(videos, 20e9) }, 50e9},
		{func() { s.unclaim(old) }, 20e9},
		{func() { s.unclaim(videos) }, 20e9}, // a graph's nodes close one by one
		{func() { s.unclaim(pictures) }, 20e9},
		{func() { _ = s.claim(old, 0) }, 10e9},
	} {
		if step.do(); s.quota != step.want {
			t.Errorf("after step %d the quota is %d, want %d", i, s.quota, step.want)
		}
	}
}

func TestNoNameLeavesTheFolderOrEscapesTheQuota(t *testing.T) {
	s := newShelf(t.TempDir(), nil)
	for _, name := range []string{"../up", "/etc/x", "..", "", "a\x00b\n", "大门 1.mp4", strings.Repeat("门/", 500)} {
		file, err := s.create(sink.Stem(&stream.Stream{Name: name, Live: true}), 1<<62, ".jpg")
		if err != nil {
			t.Fatal(err)
		}
		file.Close()
		if _, ours := madeAt(filepath.Base(file.Name())); !ours || filepath.Dir(file.Name()) != s.dir {
			t.Errorf("%q gives %s", name, file.Name())
		}
	}
}

func TestSizesAreReadAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[size]int64{"10GB": 10e9, "1.5 gb": 1.5e9, "512MiB": 512 << 20, "2T": 2e12} {
		if got, err := text.bytes("quota"); got != want || err != nil {
			t.Errorf("%q is %d, %v", text, got, err)
		}
	}
}
