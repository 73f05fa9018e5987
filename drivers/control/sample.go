package control

import (
	"errors"
	"math"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

func init() {
	flowunit.Register[sample](flowunit.Spec{
		Name: "sample", Kind: flowunit.Stream, Concurrent: true, PerSource: true,
		Help: "Passes on some of each source's items, starting with the first, and skips the rest.",
	})
}

type sample struct {
	In  flowunit.In[any]  `device:"any"`
	Out flowunit.Out[any] `like:"in"`

	Every int     `option:"every" min:"0" help:"Pass one in this many of the items that arrive. Inside an expand, the count runs on from frame to frame."`
	FPS   float64 `option:"fps" min:"0" max:"1000" help:"Instead of every: pass the first item in each 1/fps of a second. Inside an expand, all the parts of that frame pass."`
}

func (u *sample) Validate() error {
	if (u.Every == 0) == (u.FPS == 0) {
		return errors.New("sample needs either the option every or the option fps, above 0")
	}
	return nil
}

func (u *sample) Start(*stream.Stream) (flowunit.Processor, error) {
	return &sampling{unit: u, slot: math.MinInt64}, nil
}

// sampling is the state of one source stream.
type sampling struct {
	unit *sample
	seen int

	whole  *stream.Stream // the outermost sub-stream of the latest item, whose parts share a verdict
	picked bool

	last, step, offset time.Duration
	slot               int64 // of the latest pick
}

func (s *sampling) Process(item flowunit.Item) error {
	if s.unit.Every > 0 {
		s.picked = s.seen%s.unit.Every == 0
	} else if whole := item.Lineage().Stream.At(1); whole.Depth == 0 || whole != s.whole {
		s.whole, s.picked = whole, s.due(item.Stamp().Time)
	}
	if s.seen++; s.picked {
		s.unit.Out.Forward(item, s.unit.In)
	} else {
		item.Skip()
	}
	return nil
}

// due reports whether a time is the first in its slot. Slots are fixed, so nothing drifts.
// A jump back counts as one more step forwards, so it causes neither a burst nor a pause.
func (s *sampling) due(at time.Duration) bool {
	switch {
	case s.seen == 0:
	case at < s.last:
		s.offset += s.last + s.step - at
	case at > s.last:
		s.step = at - s.last
	}
	s.last = at
	slot := media.Slot(at+s.offset, s.unit.FPS)
	first := slot > s.slot
	s.slot = slot
	return first
}
