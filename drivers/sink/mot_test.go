package sink_test

import (
	"strings"
	"testing"

	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
)

func TestMOTChallengeText(t *testing.T) {
	inFolderWith(t, "a.mp4", "b.mp4")
	run := func(path string) videotest.Outcome {
		g := videotest.Decoding(10, "a.mp4", "b.mp4")
		videotest.Find(g, nil, walker, media.Object{Score: 0.5})
		g.Add("out", "mot").With("path", path)
		g.Connect("find -> out")
		return videotest.Runner{}.Run(t, videotest.Plan(t, g))
	}
	if err := run("both.txt").Refusal; err == nil || !strings.Contains(err.Error(), "give a folder") {
		t.Errorf("the refusal of one file is %v", err)
	}
	const tracked, bare = ",7,12.5,20,96.2,40.8,0.912,-1,-1,-1\n", ",-1,0,0,0,0,0.5,-1,-1,-1\n"
	for range 2 { // the second run finds them done
		run("out/").Clean(t)
		for _, path := range matching(t, "out/[ab].txt", 2) {
			if got := string(fixture.Read(t, path)); got != "1"+tracked+"1"+bare+"4"+tracked+"4"+bare {
				t.Errorf("%s holds\n%s", path, got)
			}
		}
	}
}
