package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/suggest"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

var (
	errNoTracks = errors.New("lines and zones need tracked objects: put a track node before this one, as in find -> track -> rules")
	errNoSize   = errors.New("lines and zones need the picture's size, and these objects have no Width and Height")
)

// watch applies the rules to one stream.
type watch struct {
	ruleSet
	unit   *unit
	stream *stream.Stream
	source media.Source
	meter  *meter

	size point
	// now is the latest frame's time, and step the time since the one before.
	now, step time.Duration
	// looked is the time of the latest frame that was not skipped, and gaps how many in a row came too late for lines.
	looked time.Duration
	gaps   int
	// trails is in the order of first sight, so that events have the same order in every run.
	trails  []*trail
	byTrack map[int64]*trail
	labels  map[string]bool // all that have been seen
	checked bool            // the rules' classes, against the detector's

	// item is the frame in hand, and events what has come of it. held says that they wait for the next call.
	item   flowunit.Item
	events []media.Event
	held   bool
	// counts is shared by all results until the next event.
	counts []media.Rule
}

func newWatch(u *unit, st *stream.Stream, set ruleSet) *watch {
	w := &watch{ruleSet: set, unit: u, stream: st, byTrack: map[int64]*trail{}, labels: map[string]bool{}}
	if source, ok := st.Meta.(*media.Source); ok {
		w.source = media.Source{Duration: source.Duration, Lease: source.Lease} // a camera may be writing its FrameRate
	}
	w.meter = u.meters.open(st.Label(u.node.Source), st.Live)
	w.meter.expect(set, usualClasses)
	return w
}

func (w *watch) Process(item flowunit.Item) error {
	w.release()
	objects, now := w.unit.Objects.Get(item), item.Stamp().Time
	// After a break in the frames, nobody knows what held meanwhile. A low frame rate is no break.
	if step := now - w.now; step < 0 || step > max(w.unit.Lifetime, 4*w.step) {
		for i := range w.conditions {
			w.conditions[i].inSpell = false
		}
	}
	w.item, w.now, w.step = item, now, now-w.now
	w.checkClasses(objects.Labels)
	if len(w.lines)+len(w.zones) > 0 {
		if err := w.follow(objects); err != nil {
			return flowunit.Fatal(err)
		}
	}
	w.judge(item, objects)
	if w.held = w.mayBeLast(); w.held {
		item.Hold()
	} else {
		w.put()
	}
	return nil
}

// mayBeLast reports whether a file may end with this frame, which then has to carry the events of the tracks that end with it.
// Holding every frame would delay a camera's events, and pile frames up at a later join while a filter skips them here.
func (w *watch) mayBeLast() bool {
	const slack = 3 * time.Second // containers round, and count the sound too
	return len(w.trails) > 0 && !w.stream.Live && w.source.Duration > 0 && w.now+w.step+slack >= w.source.Duration
}

func (w *watch) release() {
	if w.held {
		w.held = false
		w.put()
		w.item.Finish()
	}
}

func (w *watch) put() {
	if w.counts == nil || len(w.events) > 0 {
		w.counts = make([]media.Rule, 0, len(w.lines)+len(w.zones))
		for _, l := range w.lines {
			w.counts = append(w.counts, media.Rule{Name: l.name, Kind: "line", Corners: l.corners, Counts: map[string]int64{"in": l.in, "out": l.out}})
		}
		for _, z := range w.zones {
			w.counts = append(w.counts, media.Rule{Name: z.name, Kind: "zone", Corners: z.corners, Counts: map[string]int64{"inside": z.inside}})
		}
	}
	w.unit.Events.Put(w.item, &media.Events{List: w.events, Rules: w.counts})
	w.events = nil
}

// tell adds an event to the frame in hand.
func (w *watch) tell(e media.Event, o *media.Object) {
	e.ID = uuid.Must(uuid.NewV7()).String() // the system's random numbers never fail
	e.Source, e.Frame, e.PTS, e.Lease = w.stream.Name, w.item.Stamp().Frame, w.now, w.source.Lease
	if w.stream.Live {
		e.Time = w.item.Arrived()
	}
	if o != nil {
		e.Object = new(o.Clone())
	}
	w.events = append(w.events, e)
}

func (w *watch) End(flowunit.Item) error {
	if w.held {
		w.retire(func(*trail) bool { return true })
		w.release()
	}
	for _, l := range w.lines {
		w.unit.node.Log.Info(fmt.Sprintf("%s: line %s: %d in, %d out", w.stream.Name, l.name, l.in, l.out))
	}
	for _, z := range w.zones {
		w.unit.node.Log.Info(fmt.Sprintf("%s: zone %s: %d entered", w.stream.Name, z.name, z.entered))
	}
	return nil
}

// checkClasses points out, at the first frame, a class that will never come. It is no error, since a unit on the way may rename objects.
func (w *watch) checkClasses(labels []string) {
	if w.checked || labels == nil {
		return
	}
	w.checked = true
	check := func(rule string, classes []string, same func(a, b string) bool) {
		for _, class := range classes {
			if !slices.ContainsFunc(labels, func(label string) bool { return same(label, class) }) {
				w.unit.node.Log.Warn(fmt.Sprintf("%s: %s counts %q, which the detector does not report%s", w.stream.Name, rule, class, suggest.Hint(class, labels)))
			}
		}
	}
	for _, l := range w.lines {
		check("line "+l.name, l.classes, strings.EqualFold)
	}
	for _, z := range w.zones {
		check("zone "+z.name, z.classes, strings.EqualFold)
	}
	for _, c := range w.conditions {
		check("condition "+c.name, c.test.Counted, func(a, b string) bool { return a == b })
	}
}

func (w *watch) Close() error {
	w.meter.close()
	return nil
}
