package main

import (
	"slices"
	"testing"

	"github.com/frameloom/frameloom/flowunit/unittest"
	"github.com/frameloom/frameloom/media"
)

func TestTallObjectsAreCounted(t *testing.T) {
	scene := &media.Objects{List: []media.Object{{Box: media.Box{Height: 180}}, {Box: media.Box{Height: 99}}, {Box: media.Box{Height: 100}}}}
	got := unittest.Named(t, "count_tall").With("least", 100).Run(unittest.In("objects", scene, &media.Objects{}))
	if counts := unittest.Out[int](got, "count").Values; !slices.Equal(counts, []int{2, 0}) {
		t.Errorf("got %v and the errors %v", counts, got.Errors)
	}
}
