package rules

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/frameloom/frameloom/media"
)

// trail is what the rules remember of a living track.
type trail struct {
	// last is the object as it was last seen, without its points and embedding.
	last media.Object
	seen time.Duration
	// sighted is its place on the last frame that the detector did not skip, from which lines take its next step.
	sighted point
	// lost says that there is no such place, or that it is too old.
	lost bool

	passages []passage // one for each line
	stays    []stay    // one for each zone
}

// follow moves the trails on to a frame's objects.
func (w *watch) follow(objects *media.Objects) error {
	if slices.ContainsFunc(objects.List, func(o media.Object) bool { return o.Track == 0 }) {
		return errNoTracks
	}
	if objects.Width > 0 && objects.Height > 0 {
		w.resize(point{float64(objects.Width), float64(objects.Height)})
	} else if len(objects.List) > 0 {
		return errNoSize
	}
	w.retire(func(t *trail) bool { return w.now < t.seen || w.now-t.seen > w.unit.Lifetime })
	looked := objects.Basis != media.Skipped
	if looked {
		w.look()
	}
	for i := range objects.List {
		w.move(&objects.List[i], looked)
	}
	return nil
}

// look notes a frame that was not skipped. A tracker carries its tracks over any number of skipped ones, but not so the lines.
func (w *watch) look() {
	gap := w.now - w.looked
	if w.looked = w.now; gap <= w.unit.Lifetime || len(w.lines) == 0 {
		w.gaps = 0
		return
	}
	for _, t := range w.trails {
		w.settle(t)
		t.lost = true
	}
	if w.gaps++; w.gaps == 3 { // one or two are a camera that was down
		w.unit.node.Log.Warn(fmt.Sprintf("%s: lines count nothing while the detector's looks are more than %s apart; raise fps, or lower every", w.stream.Name, w.unit.Lifetime))
	}
}

// move takes an object's new place. On a skipped frame that is a guess, which may overshoot a line, so lines wait for the next look.
func (w *watch) move(o *media.Object, looked bool) {
	at, margin := footing(o.Box, w.size)
	if math.IsNaN(at.x + at.y + margin) {
		return
	}
	t, known := w.byTrack[o.Track]
	if !known {
		t = &trail{lost: true, passages: make([]passage, len(w.lines)), stays: make([]stay, len(w.zones))}
		w.byTrack[o.Track], w.trails = t, append(w.trails, t)
	}
	if t.last.Label != o.Label && !w.labels[o.Label] {
		w.labels[o.Label] = true
		w.meter.expect(w.ruleSet, classList{o.Label})
	}
	if looked {
		w.stride(t, o, at, margin)
	}
	for i := range w.zones {
		w.visit(&w.zones[i], &t.stays[i], o, at, margin, !known)
	}
	attributes := append(t.last.Attributes[:0], o.Attributes...) //nolint:gocritic // its room is used again
	t.last, t.seen = *o, w.now
	t.last.Points, t.last.Mask, t.last.Embedding, t.last.Attributes = nil, nil, nil, attributes
}

// stride takes a track's step to the lines.
func (w *watch) stride(t *trail, o *media.Object, at point, margin float64) {
	if t.lost {
		t.sighted = at
	}
	for i := range w.lines {
		l := &w.lines[i]
		w.cross(l, o, l.follow(&t.passages[i], edge{t.sighted, at}, margin))
	}
	t.sighted, t.lost = at, false
}

// settle ends a track's passages. One that came up to a line and vanished just beyond it, as at a door, has crossed.
func (w *watch) settle(t *trail) {
	for i := range w.lines {
		if l, p := &w.lines[i], &t.passages[i]; p.approached {
			w.cross(l, &t.last, l.settle(p, t.sighted))
		}
	}
	clear(t.passages)
}

// retire ends the tracks that are over.
func (w *watch) retire(over func(*trail) bool) {
	w.trails = slices.DeleteFunc(w.trails, func(t *trail) bool {
		if !over(t) {
			return false
		}
		at, margin := footing(t.last.Box, w.size) // no look will correct its last guess
		w.stride(t, &t.last, at, margin)
		w.settle(t)
		for i := range w.zones {
			if t.stays[i].entered {
				w.leave(&w.zones[i], &t.stays[i], &t.last, t.seen)
			}
		}
		delete(w.byTrack, t.last.Track)
		return true
	})
}

// resize lays the shapes, and what is remembered, on a picture of another size.
func (w *watch) resize(size point) {
	if size == w.size {
		return
	}
	for i := range w.lines {
		w.lines[i].path = w.lines[i].edges(size, false)
	}
	for i := range w.zones {
		w.zones[i].fit(size)
	}
	for _, t := range w.trails {
		x, y, b := size.x/w.size.x, size.y/w.size.y, t.last.Box
		t.sighted = point{t.sighted.x * x, t.sighted.y * y}
		t.last.Box = media.Box{Left: b.Left * float32(x), Top: b.Top * float32(y), Width: b.Width * float32(x), Height: b.Height * float32(y)}
	}
	w.size = size
}
