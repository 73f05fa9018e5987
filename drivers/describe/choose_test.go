package describe

import (
	"testing"
	"time"

	"github.com/frameloom/frameloom/media"
)

var canvas = &media.Frame{Width: 1000, Height: 1000}

func scene(basis media.Basis, track int64, side float32) *media.Objects {
	return &media.Objects{Basis: basis, List: []media.Object{{Track: track, Score: 0.8, Box: media.Box{Width: side, Height: side}}}}
}

func TestWhatIsDue(t *testing.T) {
	m := (&choose{refresh: 2 * time.Second}).newMemory()
	for _, step := range []struct {
		why        string
		seconds    time.Duration
		objects    *media.Objects
		due, known bool
	}{
		{"a new track", 0, scene(media.Detected, 1, 100), true, true},
		{"a slightly better view", 1, scene(media.Detected, 1, 115), false, true},
		{"a much better view", 1, scene(media.Detected, 1, 130), true, true},
		{"a worse view", 2, scene(media.Detected, 1, 50), false, true},
		{"a skipped frame", 4, scene(media.Skipped, 1, 500), false, true},
		{"a still frame", 5, scene(media.Still, 1, 500), false, true},
		{"an old answer", 6, scene(media.Detected, 1, 50), true, true},
		{"time going back", 0, scene(media.Detected, 1, 50), true, true},
		{"a track whose first frame was dropped", 1, scene(media.Skipped, 2, 50), true, true},
		{"no track", 1, scene(media.Detected, 0, 50), true, true},
		{"no track again", 1, scene(media.Detected, 0, 50), true, true},
		{"its repeat", 1, scene(media.Skipped, 0, 50), false, true},
		{"its still repeat", 1, scene(media.Still, 0, 50), false, true},
		{"a stale box that was never seen", 1, scene(media.Skipped, 0, 60), false, false},
	} {
		p := m.plan(canvas, step.objects, step.seconds*time.Second)
		if due, known := len(p.due) == 1, p.answers[0] != nil; due != step.due || known != step.known {
			t.Errorf("%s: due is %v and known %v", step.why, due, known)
		}
	}
}

func TestMemoryIsFlat(t *testing.T) {
	for _, tick := range []time.Duration{40 * time.Millisecond, 0} {
		m, most := (&choose{refresh: 24 * time.Hour}).newMemory(), 0
		for i := range int64(100_000) {
			objects := scene(media.Detected, i+2, 50)
			objects.List = append(objects.List, scene(0, 0, float32(i%900+1)).List[0], scene(0, 1, 50).List[0])
			if p := m.plan(canvas, objects, time.Duration(i)*tick); i > 0 && len(p.due) != 2 {
				t.Fatalf("frame %d has %d crops, but the track that stays needs none", i, len(p.due))
			}
			most = max(most, len(m.tracks)+len(m.loose))
		}
		if most > 2100 {
			t.Errorf("with frames %v apart, it held %d answers", tick, most)
		}
	}
}
