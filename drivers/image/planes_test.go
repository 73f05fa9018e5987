package image_test

import (
	"maps"
	"path/filepath"
	"testing"

	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
)

// everyKind runs a test on files of each format and orientation.
func everyKind(t *testing.T, test func(t *testing.T, path string)) {
	files := videotest.Kinds(t)
	maps.Copy(files, videotest.Turned(t))
	for name, path := range files {
		t.Run(name, func(t *testing.T) { test(t, path) })
	}
}

type options = map[string]any

// change is the last frame of a file before and after a unit.
type change struct {
	before, after videotest.Picture
	like          *media.Frame // the unit's result
}

// through runs a file through a unit. If there are objects, the unit gets those too.
func through(t *testing.T, path, unit string, with options, objects ...media.Object) (c change) {
	t.Helper()
	g := videotest.Decoding(0, path)
	node := g.Add("unit", unit)
	for name, value := range with {
		node.With(name, value)
	}
	if g.Connect("decode -> unit.frames"); objects != nil {
		videotest.Find(g, nil, objects...)
		g.Connect("find -> unit.objects")
	}
	videotest.Each(t, g, "unit", func(frame *media.Frame) { c.after, c.like = videotest.Seen(t, frame), frame.Like() }).Clean(t)
	videotest.Each(t, videotest.Decoding(0, path), "decode", func(frame *media.Frame) { c.before = videotest.Seen(t, frame) }).Clean(t)
	return c
}

// filtered returns what an ffmpeg filter makes of the RGB of a file.
func filtered(t *testing.T, path, filter string) videotest.Picture {
	t.Helper()
	return videotest.Shown(t, fixture.FFmpeg(t, filepath.Join(t.TempDir(), "a.png"), "-i", path, "-frames:v", "1", "-vf", "format=rgb24,"+filter), 0)
}
