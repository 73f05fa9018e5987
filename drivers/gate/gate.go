// Package gate keeps frames from a model that need not see them, and fills in their results.
//
// The unit gate judges each frame, look sends it to the model or round it, and repeat
// gives those that went round the objects of the last look.
package gate

import (
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

func init() {
	flowunit.Register[gate](flowunit.Spec{
		Name: "gate", Kind: flowunit.Stream, Concurrent: true,
		Help: "Says of each frame whether a model must look at it, as empty objects with a basis, for the unit look. " +
			"It looks at a stream's first frame, and at one whose size has changed.",
	})
}

// Options say which frames are looked at.
type Options struct {
	Every   int           `option:"every" default:"1" min:"1" max:"100000" help:"Look at no more than one in this many of the frames that arrive."`
	Motion  bool          `option:"motion" help:"Look only at frames that differ from the last one that was looked at."`
	Change  int           `option:"change" default:"8" min:"1" max:"255" help:"With motion: the least change in the brightness of 8x8 pixels that counts, in levels of 255. Noise raises it."`
	Refresh time.Duration `option:"refresh" default:"2s" help:"With motion: look again after this long in the video, although nothing has moved."`
}

// Skips reports whether any frame may go unseen.
func (o Options) Skips() bool { return o.Every > 1 || o.Motion }

var skipped = flowunit.Counter{Name: "frames_skipped_total", Help: "Frames that a gate kept from the model.", Labels: []string{"reason"}}

var reasons = [...]string{media.Skipped: "every", media.Still: "still"}

// A scene that keeps moving is looked at without asking, which saves most of the sampling: after so many
// comparisons in a row have shown motion, each further one earns one more such look, up to mostUnasked.
const patience, mostUnasked = 8, 14

type gate struct {
	Frames   flowunit.In[*media.Frame]    `device:"any"`
	Verdicts flowunit.Out[*media.Objects] `port:"verdict"`
	Options
}

func (u *gate) Start(*stream.Stream) (flowunit.Processor, error) { return &watch{unit: u}, nil }

// shape is what two frames must share for the objects and samples of one to say anything of the other.
type shape struct {
	width, height int
	format        media.Format
	orientation   media.Orientation
}

// watch is the state of one stream.
type watch struct {
	unit *gate

	shape  shape         // of the last look
	at     time.Duration // its time
	passed int           // frames since

	seen, now sample // of the last look that was sampled, and of this frame
	stale     bool   // there have been looks since seen
	moving    int    // comparisons in a row that showed motion
	unasked   int    // looks to come before the next sample
}

func (w *watch) Process(item flowunit.Item) error {
	frame := w.unit.Frames.Get(item)
	basis, err := w.judge(item, frame)
	if err != nil {
		return err
	}
	if w.passed++; basis == media.Detected {
		w.passed, w.at = 0, item.Stamp().Time
	} else {
		skipped.Add(item, 1, reasons[basis])
	}
	width, height := frame.Upright()
	w.unit.Verdicts.Put(item, &media.Objects{Width: width, Height: height, Basis: basis})
	return nil
}

func (w *watch) judge(item flowunit.Item, frame *media.Frame) (media.Basis, error) {
	u, now := w.unit, shape{frame.Width, frame.Height, frame.Format, frame.Orientation}
	if w.shape == (shape{}) {
		for _, reason := range reasons[media.Skipped:] {
			skipped.Add(item, 0, reason)
		}
	}
	alike := now == w.shape
	switch {
	case alike && w.passed+1 < u.Every:
		return media.Skipped, nil
	case !u.Motion:
		w.shape = now
		return media.Detected, nil
	case alike && w.unasked > 0:
		w.unasked, w.stale = w.unasked-1, true
		return media.Detected, nil
	}
	if err := w.now.take(item.Node().Host, frame); err != nil {
		return 0, err
	}
	w.shape = now
	if !alike {
		w.moving, w.unasked = 0, 0
	} else if !w.stale {
		if differs(&w.seen, &w.now, u.Change) {
			w.moving++
		} else if w.moving = 0; (item.Stamp().Time - w.at).Abs() < u.Refresh {
			return media.Still, nil
		}
		w.unasked = min(w.moving-patience, mostUnasked)
	}
	w.seen, w.now, w.stale = w.now, w.seen, false
	return media.Detected, nil
}
