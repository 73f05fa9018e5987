package sink

import (
	"errors"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
)

// losses notes whether a stream's output lacks something that its input has.
type losses struct{ any bool }

// see returns the error in an item's place, if there is one.
func (l *losses) see(item flowunit.Item) error {
	err := item.Err()
	// A truncated file has given all that it holds, and another run would get no more.
	l.any = l.any || err != nil && !errors.Is(err, media.ErrTruncated)
	return err
}

// whole reports, at the end of a stream, whether nothing is missing.
func (l *losses) whole(end flowunit.Item) bool { return !l.any && end.Err() == nil }

// discard is the processor of a stream whose output is whole from an earlier run.
type discard struct{}

func (discard) Process(item flowunit.Item) error { return item.Err() }
