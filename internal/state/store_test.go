package state

import (
	"bytes"
	"context"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/frameloom/frameloom/internal/fixture"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var must = fixture.Must

func open(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(dir, slog.New(slog.DiscardHandler))
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func (s *Store) Put(ctx context.Context, name string, camera Camera) error {
	_, err := s.Edit(ctx, name, func(*Camera) (*Camera, error) { return &camera, nil })
	return err
}

func (s *Store) Delete(ctx context.Context, name string) error {
	_, err := s.Edit(ctx, name, func(*Camera) (*Camera, error) { return nil, nil })
	return err
}

func holds(t *testing.T, s *Store, want map[string]Camera) {
	t.Helper()
	got, err := s.Cameras(t.Context())
	if must(t, err); !reflect.DeepEqual(got, want) {
		t.Fatalf("the store holds %.40v, want %.40v", got, want)
	}
}

func says(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("the error is %v, want %q", err, words)
	}
}

func refused(t *testing.T, dir, words string) {
	t.Helper()
	_, err := Open(dir, slog.New(slog.DiscardHandler))
	says(t, err, words)
}

func TestCamerasOfAnyNameOutliveTheStore(t *testing.T) {
	dir, want := filepath.Join(t.TempDir(), "a", "b [c]"), map[string]Camera{}
	s := open(t, dir)
	holds(t, s, want)
	for _, name := range []string{"door", "Door", "", "a.b", "*", ">", "../x", "大门 <b>\r\n\x00", strings.Repeat("long", 5000)} {
		want[name] = Camera{"rtsp://" + name, "u", "p", "udp", "pem", map[string]string{"fps": "2"}}
		must(t, s.Put(t.Context(), name, Camera{URL: "old"}))
		must(t, s.Put(t.Context(), name, want[name]))
	}
	delete(want, "*")
	must(t, s.Delete(t.Context(), "*"))
	must(t, s.Delete(t.Context(), "never there"))
	says(t, s.Put(t.Context(), "\xff", Camera{}), "not UTF-8")
	says(t, s.Put(t.Context(), "door", Camera{Trust: strings.Repeat("x", largestRecord)}), "the limit is 262144")
	holds(t, s, want)
	must(t, s.Close())
	says(t, s.Delete(t.Context(), "door"), "closed")
	holds(t, open(t, dir), want)
}

func TestRecordsOfVersion1AreRead(t *testing.T) {
	s := open(t, t.TempDir())
	_, err := s.cameras.PutString(t.Context(), "ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb",
		`{"version":1,"name":"a","url":"rtsp://h/s","username":"u","password":"p","transport":"udp","trust":"pem","params":{"fps":"2"}}`)
	if must(t, err); s.cameras.Bucket() != "frameloom-cameras" {
		t.Errorf("the bucket has become %s", s.cameras.Bucket())
	}
	holds(t, s, map[string]Camera{"a": {"rtsp://h/s", "u", "p", "udp", "pem", map[string]string{"fps": "2"}}})
	must(t, s.Delete(t.Context(), "a"))
	holds(t, s, map[string]Camera{})
}

func blocks(t *testing.T, dir string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, "jetstream/$G/streams/KV_"+bucketName, "msgs/1.blk"))
	must(t, err)
	return content
}

func TestANewerVersionIsRefusedAndLeftAlone(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	_, err := s.cameras.PutString(t.Context(), Key("a"), `{"version":2,"url":["main","sub"]}`)
	must(t, err)
	before := blocks(t, dir)
	says(t, s.Put(t.Context(), "a", Camera{}), "format 2")
	says(t, s.Delete(t.Context(), "a"), "format 2")
	must(t, s.Close())
	refused(t, dir, "a newer Frameloom stored its cameras in format 2")
	refused(t, dir, "format 2") // and not that the folder is in use
	if !bytes.Equal(before, blocks(t, dir)) {
		t.Error("the records have changed")
	}
}

func TestADamagedStoreIsNotTakenForAnEmptyOne(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	must(t, s.Put(t.Context(), "a", Camera{URL: "u"}))
	must(t, s.Close())
	before := blocks(t, dir)
	must(t, os.WriteFile(filepath.Join(dir, "jetstream/$G/streams/KV_"+bucketName, "meta.inf"), []byte("{"), 0o600))
	if refused(t, dir, "cannot be read"); !bytes.Equal(before, blocks(t, dir)) {
		t.Error("the records have changed")
	}
}

func TestTheFolderIsPrivateAndTheLogHasNoSecret(t *testing.T) {
	dir := t.TempDir()
	each := func(do func(string, fs.FileMode)) {
		must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
			if err == nil {
				do(path, info.Mode())
			}
			return err
		}))
	}
	var log bytes.Buffer
	for _, secret := range []string{"secret1", "secret2"} {
		each(func(path string, mode fs.FileMode) { must(t, os.Chmod(path, mode|0o055)) })
		s, err := Open(dir, slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})))
		must(t, err)
		must(t, s.Put(t.Context(), secret, Camera{URL: "rtsp://h/" + secret, Password: secret}))
		if address := s.host.(*embedded).server.Addr(); address != nil {
			t.Errorf("the server listens on %v", address)
		}
		must(t, s.Close())
		each(func(path string, mode fs.FileMode) {
			if mode&0o077 != 0 {
				t.Errorf("%s has the mode %v", path, mode)
			}
		})
	}
	if text := log.String(); !strings.Contains(text, "NATS: ") || strings.Contains(text, "secret") || strings.Contains(text, "level=WARN") {
		t.Errorf("the log is\n%s", text)
	}
}

func TestAFolderThatCannotBeOursIsRefused(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(dir+"/file", nil, 0o600))
	refused(t, dir+"/file", "not a directory")
	must(t, os.Chmod(dir, 0o755))
	refused(t, dir, "it holds other files")
	entries, _ := os.ReadDir(dir)
	if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o755 || len(entries) != 1 {
		t.Errorf("the folder was changed: %v, %v, %v", info, entries, err)
	}
	must(t, os.Chmod(dir, 0o777|fs.ModeSticky))
	refused(t, dir, "all users share it")
}
