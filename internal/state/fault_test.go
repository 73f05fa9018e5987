package state

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/frameloom/frameloom/internal/state/disktest"
)

// step is the nth of an endless series of changes, large enough for the server to compact its files. A nil camera is a removal.
func step(n int) (string, *Camera) {
	name := strconv.Itoa(n * n % 11)
	if n%4 == 3 {
		return name, nil
	}
	return name, &Camera{URL: strconv.Itoa(n), Trust: strings.Repeat("x", n%7*15000)}
}

func with(cameras map[string]Camera, n int) map[string]Camera {
	cameras = maps.Clone(cameras)
	name, camera := step(n)
	if delete(cameras, name); camera != nil {
		cameras[name] = *camera
	}
	return cameras
}

func take(s *Store, n int) error {
	name, camera := step(n)
	if camera == nil {
		return s.Delete(context.Background(), name)
	}
	return s.Put(context.Background(), name, *camera)
}

func TestAnAcknowledgedChangeSurvivesAKill(t *testing.T) {
	if from, dir, child := strings.Cut(os.Getenv("FRAMELOOM_TEST_CHILD"), " "); child {
		fmt.Println("opening")
		s := open(t, dir)
		for n, _ := strconv.Atoi(from); ; n++ {
			must(t, take(s, n))
			fmt.Println("done")
		}
	}
	dir, want, next := t.TempDir(), map[string]Camera{}, 0
	for round := range 30 {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), fmt.Sprintf("FRAMELOOM_TEST_CHILD=%d %s", next, dir))
		pipe, err := child.StdoutPipe()
		must(t, errors.Join(err, child.Start()))
		for lines, count := bufio.NewScanner(pipe), 0; lines.Scan(); count++ {
			if count > 0 {
				if want, next = with(want, next), next+1; lines.Text() != "done" {
					t.Fatal(lines.Text())
				}
			}
			if count == round%3*5 { // also while it opens
				if count > 0 {
					refused(t, dir, "another Frameloom is using this folder")
				}
				time.AfterFunc(rand.N(60*time.Millisecond), func() { _ = child.Process.Kill() })
			}
		}
		says(t, child.Wait(), "killed")
		s := open(t, dir)
		if got, _ := s.Cameras(t.Context()); !reflect.DeepEqual(got, want) { // the change under way may have been made
			want, next = with(want, next), next+1
		}
		holds(t, s, want)
		must(t, s.Close())
	}
}

func full(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, ErrFull) {
		t.Fatalf("the error is %v, want a full disk", err)
	}
}

func TestAFullDiskRefusesChangesUntilThereIsRoom(t *testing.T) {
	disktest.Run(t, func(dir string) {
		free := disktest.Fill(t)
		_, err := Open(dir+"/state", slog.New(slog.DiscardHandler))
		full(t, err)
		free()

		s, want := open(t, dir+"/state"), map[string]Camera{"a": {URL: "1"}}
		must(t, s.Put(t.Context(), "a", want["a"]))
		free = disktest.Fill(t)
		for range 2 { // also after a restart on the full disk
			err = s.Put(t.Context(), "a", Camera{URL: "2"})
			full(t, err)
			says(t, err, "nothing was changed; make room for "+dir)
			full(t, s.Delete(t.Context(), "a"))
			holds(t, s, want)
			must(t, s.Close())
			s = open(t, dir+"/state")
			holds(t, s, want)
		}
		free()
		want["b"] = Camera{URL: "3"}
		must(t, s.Put(t.Context(), "b", want["b"]))
		holds(t, s, want)
	})
}

// squeezed runs a function between the check for room and the write.
type squeezed struct {
	host
	then func()
}

func (s squeezed) admit() error {
	defer s.then()
	return s.host.admit()
}

func TestTheDiskFillsWhileTheServerWrites(t *testing.T) {
	disktest.Run(t, func(dir string) {
		s, want, refusals := open(t, dir+"/state"), map[string]Camera{}, 0
		for n := range 300 {
			server, free := s.host, func() {}
			s.host = squeezed{server, func() { free = disktest.Fill(t) }}
			err := take(s, n)
			if s.host = server; err != nil {
				full(t, err)
				refusals++
				holds(t, s, want)
				if n%2 == 0 {
					must(t, s.Close())
					s = open(t, dir+"/state")
					holds(t, s, want)
				}
			}
			free()
			must(t, take(s, n))
			want = with(want, n)
			holds(t, s, want)
		}
		if refusals < 100 {
			t.Errorf("only %d writes failed", refusals)
		}
	})
}

func TestRecoveryOnAFullDiskNeverGivesOldCameras(t *testing.T) {
	disktest.Run(t, func(dir string) {
		dir += "/state"
		s, want := open(t, dir), map[string]Camera{}
		for n := range 120 {
			must(t, take(s, n))
			want = with(want, n)
		}
		folder := s.host.(*embedded).folder
		for _, hasReserve := range []bool{true, false} {
			must(t, s.Close())
			if must(t, os.Remove(folder.stored(bucketName, "index.db")[0])); !hasReserve { // no index, as after a kill
				folder.prepareRecovery()
			}
			free := disktest.Fill(t)
			if early, err := Open(dir, slog.New(slog.DiscardHandler)); err != nil && !hasReserve {
				full(t, err)
			} else {
				must(t, err)
				holds(t, early, want)
				must(t, early.Close())
			}
			free()
			s = open(t, dir)
			holds(t, s, want)
		}
	})
}

// unanswered loses the reply to a write that has been made.
type unanswered struct{ jetstream.KeyValue }

func (u unanswered) Update(ctx context.Context, key string, value []byte, revision uint64) (uint64, error) {
	_, err := u.KeyValue.Update(ctx, key, value, revision)
	return 0, errors.Join(err, errors.New("no reply"))
}

func (u unanswered) Create(ctx context.Context, key string, value []byte, _ ...jetstream.KVCreateOpt) (uint64, error) {
	return u.Update(ctx, key, value, 0)
}

func TestAFailedChangeThatReachedTheDiskIsUndone(t *testing.T) {
	dir, want := t.TempDir(), map[string]Camera{"a": {URL: "1"}}
	s := open(t, dir)
	must(t, s.Put(t.Context(), "a", want["a"]))
	for _, name := range []string{"a", "new"} {
		s.cameras = unanswered{s.cameras}
		says(t, s.Put(t.Context(), name, Camera{URL: "2"}), "no reply")
	}
	must(t, s.Close())
	holds(t, open(t, dir), want)
}
