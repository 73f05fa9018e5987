package track

import (
	"cmp"
	"slices"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

func init() {
	flowunit.Register[linger](flowunit.Spec{
		Name: "linger", Kind: flowunit.Stream, Concurrent: true,
		Help: "Goes on reporting an object where it was last, so that blur also hides it in frames in which it is missed. " +
			"One that moves leaves a trail, so this is not for counting.",
	})
}

// samePlace is the IoU from which an object takes the place of one that lingers.
const samePlace = 0.6

type linger struct {
	In  flowunit.In[*media.Objects]  `port:"objects"`
	Out flowunit.Out[*media.Objects] `port:"objects"`

	Hold time.Duration `option:"hold" default:"1s" help:"For how long."`
}

func (u *linger) Start(*stream.Stream) (flowunit.Processor, error) { return &lingering{linger: u}, nil }

type lingering struct {
	*linger
	held []held
}

type held struct {
	media.Object
	seen time.Duration
}

func (l *lingering) Process(item flowunit.Item) error {
	now, out := item.Stamp().Time, l.In.Get(item).Clone()
	present := out.List
	l.held = slices.DeleteFunc(l.held, func(h held) bool {
		return (now-h.seen).Abs() > l.Hold || slices.ContainsFunc(present, func(o media.Object) bool { return o.Class == h.Class && o.Box.IoU(h.Box) >= samePlace })
	})
	for _, h := range l.held {
		out.List = append(out.List, h.Clone())
	}
	for _, o := range present {
		l.held = append(l.held, held{o.Clone(), now})
	}
	slices.SortStableFunc(out.List, func(a, b media.Object) int { return cmp.Compare(b.Score, a.Score) })
	l.Out.Put(item, out)
	return nil
}
