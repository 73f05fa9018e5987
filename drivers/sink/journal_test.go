package sink_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/frameloom/frameloom/internal/fixture"
)

// interrupted leaves the folder "out" as a kill just after the last file of a job does.
func interrupted(t *testing.T, j job) {
	t.Helper()
	j.run(t).Clean(t)
	const path = "out/.frameloom.jsonl.done"
	journal := fixture.Read(t, path)
	must(t, os.Truncate(path, int64(bytes.LastIndexByte(journal, '\n'))))
}

func TestAJobEndsEvenIfNothingWasLeftToFinish(t *testing.T) {
	for name, rest := range map[string][]string{"nothing": nil, "bad": {"bad.mp4"}, "gone": {"gone.mp4"}} {
		t.Run(name, func(t *testing.T) {
			inFolderWith(t, "a.mp4")
			fixture.Write(t, "bad.mp4", "no video")
			j := job{sources: []string{"a.mp4"}, lines: "out/", overwrite: true}
			interrupted(t, j)
			j.sources = append(j.sources, rest...)
			for run, skipped := range []int{1, 0} {
				if got := j.run(t); got.Refusal != nil || got.Stats.Skipped != skipped || len(got.Errors) != len(rest) {
					t.Errorf("rerun %d: %+v; want %d skipped", run, got, skipped)
				}
			}
		})
	}
}

func TestARefusedRunDoesNotEndAJob(t *testing.T) {
	inFolderWith(t, "a.mp4", "b.mp4", "out/b.mp4")
	interrupted(t, job{sources: []string{"a.mp4"}, lines: "out/"})
	j := job{sources: []string{"a.mp4", "b.mp4"}, lines: "out/", video: "out/"}
	j.refused(t, "out/b.mp4 exists")
	j.video = ""
	fixture.Write(t, "out/b.jsonl", "mine")
	j.refused(t, "out/b.jsonl exists")
	j.overwrite = true
	if got := j.run(t); got.Stats.Skipped != 1 {
		t.Errorf("%+v; want the job to go on", got)
	}
}
