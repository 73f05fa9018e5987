package sink

import (
	"path/filepath"
	"testing"

	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

func TestPicturesOfSubStreams(t *testing.T) {
	part := func(of *stream.Stream, index int64) *stream.Stream {
		return &stream.Stream{Parent: stream.Lineage{Stream: of, Index: index}}
	}
	input := fixture.Write(t, filepath.Join(t.TempDir(), "door.png"), "")
	a, door := newAlbum("out", ".jpg"), &stream.Stream{Name: input, Meta: &media.Source{Path: input}}
	a.plan([]*stream.Stream{door})
	for want, st := range map[string]*stream.Stream{
		"-000012.jpg": door, "-000012_7.jpg": part(door, 4), "-000012_3_7.jpg": part(part(door, 4), 3),
	} {
		if got := a.suffix(stream.Lineage{Stream: st, Index: 7}, 12); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if !a.isInput(input) || a.isInput(".") {
		t.Error("the file of a stream is not told from others")
	}
}
