package sink_test

import (
	"os"
	"testing"
	"time"

	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/scheduler"
)

func TestLivePartsThatNobodyHoldsArePublished(t *testing.T) {
	t.Chdir(t.TempDir())
	const at = "-20260102T150405.000Z"
	fixture.Write(t, "out/torn"+at+".live.part.jsonl", `{"source":"torn"}`+"\n"+`{"source":"to`)
	fixture.Write(t, "out/torn"+at+".live.part.mp4", "video")
	fixture.Write(t, "out/empty"+at+".live.part.jsonl", "")
	fixture.Write(t, "out/recording"+at+".part.jsonl", "{}\n")
	s := service{lines: "out/", video: "out/"}
	s.run(t, func(run *scheduler.Graph) {
		shoot(add(t, run, camera("held")), 0, 30)
		s.run(t, func(*scheduler.Graph) {}).Clean(t)
		matching(t, "out/held-*Z.live.part.*", 2)
	}).Clean(t)
	if got := results(t, "out/torn"+at+".jsonl"); len(got) != 1 {
		t.Errorf("the lines are %v", got)
	}
	matching(t, "out/*Z.mp4", 2)
	matching(t, "out/recording*.part.jsonl", 1)
	matching(t, "out/*", 5)
}

func TestLinesThatAreTakenAwayBeginAnew(t *testing.T) {
	rotate := func(string) error { return os.Rename("out/x.jsonl", "old") }
	for _, c := range []struct {
		path string
		take func(string) error
	}{{"out/", os.RemoveAll}, {"out/x.jsonl", os.RemoveAll}, {"out/x.jsonl", rotate}} {
		t.Chdir(t.TempDir())
		must(t, os.Mkdir("out", 0o777))
		service{lines: c.path}.run(t, func(run *scheduler.Graph) {
			a := add(t, run, camera("a"))
			shoot(a, 0, 20)
			must(t, c.take("out"))
			shoot(a, 20, 130)
		}).Clean(t)
		if got := results(t, matching(t, "out/*", 1)...); got[0].Frame < 20 || got[len(got)-1].Frame != 149 {
			t.Errorf("%s has the lines %v", c.path, got)
		}
	}
}

func TestVideoThatIsTakenAwayBeginsAnew(t *testing.T) {
	t.Chdir(t.TempDir())
	service{video: "out/"}.run(t, func(run *scheduler.Graph) {
		a := add(t, run, camera("a"))
		shoot(a, 0, 20)
		must(t, os.RemoveAll("out"))
		shoot(a, 20, 130)
	}).Clean(t)
	matching(t, "out/a-*Z.mp4", 1)
}

func TestLiveLinesHaveAFileEachHour(t *testing.T) {
	t.Chdir(t.TempDir())
	service{lines: "out/"}.run(t, func(run *scheduler.Graph) {
		shots := add(t, run, camera("a")).Meta.(chan shot)
		for _, minutes := range []time.Duration{90, 40, 20, 0} {
			shots <- shot{width: 64, age: minutes * time.Minute}
		}
	}).Clean(t)
	for _, path := range matching(t, "out/a-*Z.jsonl", 2) {
		if got := results(t, path); len(got) != 2 {
			t.Errorf("%s has the lines %v", path, got)
		}
	}
}
