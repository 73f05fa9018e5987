// Package track has the unit that follows objects from frame to frame.
//
// It takes its two rounds of matching, strong boxes before weak ones, from ByteTrack (Zhang et al., 2022),
// and its running mean of embeddings from BoT-SORT (Aharon et al., 2022). Unlike those, it counts in seconds,
// not frames, and matches by likelihood, so a box need not overlap its last place.
//
// Its constants were fitted together; docs/tracking.md says on what, and benchmarks/tracking.py scores a change.
package track

import (
	"errors"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

func init() {
	flowunit.Register[unit](flowunit.Spec{
		Name: "track", Kind: flowunit.Stream, Concurrent: true,
		Help: "Follows objects from frame to frame, gives each a number, and steadies its box and class. " +
			"It fills in the frames that the detector skipped, and also matches by appearance if the objects have embeddings.",
	})
}

type unit struct {
	In  flowunit.In[*media.Objects]  `port:"objects"`
	Out flowunit.Out[*media.Objects] `port:"objects"`

	Lifetime time.Duration `option:"lifetime" default:"2s" help:"How long an object may go unseen and still get its number back."`
}

func (u *unit) Validate() error {
	if u.Lifetime <= 0 {
		return errors.New("lifetime must be above 0, as in 2s")
	}
	return nil
}

func (u *unit) Start(*stream.Stream) (flowunit.Processor, error) {
	return &tracking{u, newTracker(u.Lifetime)}, nil
}

type tracking struct {
	unit *unit
	*tracker
}

func (t *tracking) Process(item flowunit.Item) error {
	t.unit.Out.Put(item, t.step(item.Stamp().Time, t.unit.In.Get(item)))
	return nil
}
