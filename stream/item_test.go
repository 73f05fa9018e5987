package stream_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/stream"
)

func TestMergedErrorsHoldEachPartOnce(t *testing.T) {
	var all error
	for i := range 10 { // a series of joins, both arms of which add an error
		left, right := &stream.Error{Node: fmt.Sprint("l", i), Err: io.EOF}, &stream.Error{Node: fmt.Sprint("r", i), Err: io.EOF}
		all = stream.Merge(stream.Merge(all, left), stream.Merge(all, right))
	}
	reports := 0
	for range 2 {
		stream.Report(all, func(*stream.Error) { reports++ })
	}
	if parts := strings.Count(all.Error(), "EOF"); parts != 20 || reports != 20 {
		t.Errorf("%d parts and %d reports, want 20", parts, reports)
	}
}

func TestLineage(t *testing.T) {
	root := &stream.Stream{Name: "door.mp4"}
	part := stream.Lineage{Stream: stream.Lineage{Stream: root, Index: 12}.Expand(nil), Index: 3}
	if part.String() != "door.mp4/12/3" || part.Root() != root {
		t.Errorf("got %s", part)
	}
}
