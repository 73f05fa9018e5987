package sink

import (
	"path/filepath"
	"testing"

	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

func TestPicturesOfSubStreamsAndUnlistedStreams(t *testing.T) {
	file := func(path string) *stream.Stream { return &stream.Stream{Name: path, Meta: &media.Source{Path: path}} }
	part := func(of *stream.Stream, index int64) *stream.Stream {
		return &stream.Stream{Parent: stream.Lineage{Stream: of, Index: index}}
	}
	input := fixture.Write(t, filepath.Join(t.TempDir(), "door.png"), "")
	a, door, late := newAlbum("out", ".jpg"), file("door.mp4"), file(input)
	a.plan([]*stream.Stream{door})
	for _, test := range []struct {
		stream *stream.Stream
		want   string
	}{
		{door, "door-000012"},
		{part(door, 4), "door-000012_7"},
		{part(part(door, 4), 3), "door-000012_3_7"},
		{late, "door-2-000012"},
		{part(late, 4), "door-2-000012_7"},
		{&stream.Stream{Name: "DOOR"}, "DOOR-3-000012"},
		{&stream.Stream{Name: "../x"}, "..%2Fx-000012"},
		{&stream.Stream{Name: ".."}, "..-000012"},
	} {
		if got := a.path(stream.Lineage{Stream: test.stream, Index: 7}, 12); got != "out/"+test.want+".jpg" {
			t.Errorf("got %s, want %s", got, test.want)
		}
	}
	if !a.isInput(input) || a.isInput(".") {
		t.Error("the file of an unlisted stream is not told from others")
	}
}
