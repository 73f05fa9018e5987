package sink_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/state/disktest"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/scheduler"
	"github.com/frameloom/frameloom/stream"
)

var intoFolder = service{lines: "out/", video: "out/", pictures: "out/"}

func TestEveryStartOfACameraHasItsOwnFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	intoFolder.run(t, func(old *scheduler.Graph) {
		visit(t, old, 3, "door")
		matching(t, "out/door-*Z.mp4", 1)
		open := add(t, old, camera("door"))
		intoFolder.run(t, func(reloaded *scheduler.Graph) {
			shoot(open, 0, 3)
			visit(t, reloaded, 3, "door")
		}).Clean(t)
	}).Clean(t)
	listed := intoFolder
	listed.listed = []*stream.Stream{camera("door")}
	listed.run(t, func(*scheduler.Graph) { shoot(listed.listed[0], 0, 3) }).Clean(t)

	if got := results(t, matching(t, "out/door-20??????T??????.???Z.jsonl", 4)...); len(got) != 12 {
		t.Errorf("the lines are %v", got)
	}
	for _, path := range matching(t, "out/door-*Z.mp4", 4) {
		if times, _ := videotest.Times(t, path); len(times) != 3 {
			t.Errorf("%s has frames at %v", path, times)
		}
	}
	matching(t, "out/door-*Z-000000.jpg", 4)
	matching(t, "out/*", 20) // no journal, and no part
}

func TestNoNameLeavesTheFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	long := strings.Repeat("门", 200)
	names := []string{"../up", "..", ".", "/", "a/b", "-rf", "x.part", "a\x00\n\xff", "大门 1", long + "a", long + "b"}
	intoFolder.run(t, func(run *scheduler.Graph) { visit(t, run, 1, names...) }).Clean(t)
	matching(t, "*", 1)
	matching(t, "out/[^.\\-]*Z*", 3*len(names))
	matching(t, "out/大门 1-*", 3)
}

func TestAnUnlistedStreamIsPublishedOnlyIfWhole(t *testing.T) {
	t.Chdir(t.TempDir())
	intoFolder.run(t, func(run *scheduler.Graph) {
		whole, cut := &stream.Stream{Name: "whole", Meta: make(chan shot)}, &stream.Stream{Name: "cut", Meta: make(chan shot)}
		shoot(add(t, run, whole), 0, 2)
		whole.Meta.(chan shot) <- shot{}
		shoot(add(t, run, cut), 0, 2)
	}).Clean(t)
	matching(t, "out/cut-*Z.part.*", 2)
	if got := results(t, matching(t, "out/whole-*Z.jsonl", 1)...); len(got) != 2 || got[0].Time != "" {
		t.Errorf("the lines are %v", got)
	}
}

func TestALiveLineSaysWhenItsFrameArrived(t *testing.T) {
	t.Chdir(t.TempDir())
	arrived := time.Now().Add(-time.Minute)
	service{lines: "x.jsonl"}.run(t, func(run *scheduler.Graph) {
		add(t, run, camera("a")).Meta.(chan shot) <- shot{width: 64, age: time.Minute}
	}).Clean(t)
	got, err := time.Parse("2006-01-02T15:04:05.000Z", results(t, "x.jsonl")[0].Time)
	if must(t, err); got.Sub(arrived).Abs() > 5*time.Second {
		t.Errorf("the time is %v, want %v", got, arrived)
	}
}

func TestOneFileOfLinesIsAddedTo(t *testing.T) {
	t.Chdir(t.TempDir())
	const old = `{"source":"old"}`
	s := service{lines: "x.jsonl"}
	for _, before := range []string{old + "\n", old, old + "\n{\"so", old + "\n" + `{"source":"cut","fra`} {
		fixture.Write(t, s.lines, before)
		s.run(t, func(first *scheduler.Graph) {
			a := add(t, first, camera("a"))
			shoot(a, 0, 2)
			s.run(t, func(second *scheduler.Graph) { visit(t, second, 2, "b", "c") }).Clean(t)
			shoot(a, 2, 2)
		}).Clean(t)
		if got := results(t, s.lines); len(got) != 9 || got[0].Source != "old" {
			t.Errorf("after %q, the lines are %v", before, got)
		}
	}
	fixture.Write(t, s.lines, "a note")
	s.run(t, func(run *scheduler.Graph) { visit(t, run, 1, "a") }).Clean(t)
	if got := string(fixture.Read(t, s.lines)); !strings.HasPrefix(got, "a note\n{") {
		t.Errorf("the file holds %q", got)
	}
}

func TestOneVideoCannotBeServed(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := (service{video: "x.mp4"}).run(t, func(*scheduler.Graph) {}).Refusal; err == nil || !strings.Contains(err.Error(), "give a folder") {
		t.Errorf("the refusal is %v", err)
	}
}

func TestAFolderIsFreeForAReloadOnceItsFilesAreDone(t *testing.T) {
	t.Chdir(t.TempDir())
	file := &stream.Stream{Name: "file", Meta: make(chan shot)}
	s := service{lines: "out/", listed: []*stream.Stream{file, camera("door")}}
	s.run(t, func(run *scheduler.Graph) {
		shoot(file, 0, 1)
		file.Meta.(chan shot) <- shot{}
		_ = run.RemoveStream(t.Context(), "in", file.Name) // waits for it, unless it has ended already
		s.run(t, func(*scheduler.Graph) {}).Clean(t)
	}).Clean(t)
}

func TestLiveVideoKeepsRealTime(t *testing.T) {
	t.Chdir(t.TempDir())
	const s = time.Second
	service{video: "out/"}.run(t, func(run *scheduler.Graph) {
		shots := add(t, run, camera("a")).Meta.(chan shot)
		for i, frame := range []struct{ stamp, arrival time.Duration }{
			{500 * s, 0}, {501 * s, s}, {511 * s, 11 * s}, // a gap
			{0, 21 * s}, {s, 41 * s}, {9000 * s, 42 * s}, // the camera's clock begins again, stands and jumps
			{9001 * s, 42 * s},                                         // a burst
			{40000 * s, 8 * time.Hour}, {40002 * s, 8*time.Hour + 2*s}, // another file
		} {
			shots <- shot{number: i, width: 64 + i%2*31, at: frame.stamp, age: 9*time.Hour - frame.arrival}
			time.Sleep(10 * time.Millisecond)
		}
	}).Clean(t)
	var got string
	for _, path := range matching(t, "out/a-*Z.mp4", 2) {
		times, length := videotest.Times(t, path)
		got += fmt.Sprintf("%.0f %.0f ", times, length)
	}
	if got != "[0 1 11 21 41 42 43] 43 [0 2] 2 " {
		t.Errorf("the frames and lengths are %s", got)
	}
}

func TestCamerasOutlastAFullDisk(t *testing.T) {
	disktest.Run(t, func(dir string) {
		t.Chdir(dir)
		for _, s := range []service{{lines: "l/"}, {lines: "x.jsonl"}, {video: "v/"}, {video: "x.mp4"}, {pictures: "p/"}} {
			a := camera(strings.Repeat("a", 100))
			s.listed = []*stream.Stream{a}
			got := s.run(t, func(*scheduler.Graph) {
				shoot(a, 0, 5)
				free := disktest.Fill(t)
				shoot(a, 5, 150)
				free()
				shoot(a, 155, 120)
			})
			if len(got.Errors) == 0 {
				t.Errorf("%v has reported no error", s)
			}
			for _, err := range got.Errors {
				if !strings.Contains(strings.ToLower(err.Error()), syscall.ENOSPC.Error()) {
					t.Fatal(err)
				}
			}
		}
		for _, lines := range [][]result{results(t, "x.jsonl"), results(t, matching(t, "l/*Z.jsonl", 2)...)} {
			if lines[0].Frame != 0 || lines[len(lines)-1].Frame != 274 {
				t.Errorf("the lines go from %v to %v", lines[0], lines[len(lines)-1])
			}
		}
		matching(t, "l/*", 2)
		matching(t, "p/*-000274.jpg", 1)
		matching(t, "p/.*", 0)
		cut, _ := filepath.Glob("v/*.part.mp4")
		for _, path := range []string{matching(t, "v/*Z.mp4", 1)[0], matching(t, "x-*Z.mp4", 1)[0]} {
			if times, _ := videotest.Times(t, path); len(times) < 5 || len(cut) != 1 {
				t.Errorf("%s has %d frames, after %v", path, len(times), cut)
			}
		}
	})
}

func TestABlockedSinkSlowsNothingElse(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, syscall.Mkfifo("pipe", 0o600))
	a := camera("a")
	service{lines: "x.jsonl", video: "pipe", listed: []*stream.Stream{a}}.run(t, func(run *scheduler.Graph) {
		shoot(a, 0, 50)
		for deadline := time.Now().Add(10 * time.Second); len(results(t, "x.jsonl")) < 50; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Error("lines wait for the video")
				break
			}
		}
		run.Close()
		pipe, err := os.Open("pipe")
		must(t, err)
		video, err := io.ReadAll(pipe)
		must(t, errors.Join(err, pipe.Close()))
		if times, _ := videotest.Times(t, fixture.Write(t, "x.mp4", video)); len(times) > 10 || times[len(times)-1] < 0.4 {
			t.Errorf("the video has frames at %v, want only the first and the newest", times)
		}
	}).Clean(t)
}

func TestAReaderThatLeavesEndsALiveStream(t *testing.T) {
	reader, writer, err := os.Pipe()
	must(t, errors.Join(err, reader.Close()))
	defer writer.Close()
	defer func(was *os.File) { os.Stdout = was }(os.Stdout)
	os.Stdout = writer
	got := service{lines: "-"}.run(t, func(run *scheduler.Graph) { visit(t, run, 1, "a") })
	if len(got.Errors) != 1 || !errors.Is(got.Errors[0], syscall.EPIPE) {
		t.Errorf("the errors are %v", got.Errors)
	}
}
