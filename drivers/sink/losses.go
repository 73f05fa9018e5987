package sink

import (
	"errors"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
)

// ending is how much of its source an output holds.
type ending int

const (
	whole ending = iota
	// truncated is all that a source which was cut short holds; another run would get no more.
	truncated
	incomplete
)

// losses notes what a stream's output lacks.
type losses struct{ worst ending }

// see returns the error in an item's place, if there is one.
func (l *losses) see(item flowunit.Item) error {
	err := item.Err()
	if errors.Is(err, media.ErrTruncated) {
		l.worst = max(l.worst, truncated)
	} else if err != nil {
		l.worst = incomplete
	}
	return err
}

// at judges the output at a stream's end. A live stream has no whole to fall short of.
func (l *losses) at(end flowunit.Item) ending {
	switch {
	case end.Source().Live:
		return whole
	case end.Err() != nil:
		return incomplete
	}
	return l.worst
}

// discard is the processor of a stream whose output is whole from an earlier run.
type discard struct{}

func (discard) Process(item flowunit.Item) error { return item.Err() }
