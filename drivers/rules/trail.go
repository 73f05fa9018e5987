package rules

import (
	"math"
	"slices"
	"time"

	"github.com/frameloom/frameloom/media"
)

// trail is what the rules remember of a living track.
type trail struct {
	// last is the object as it was last seen, without its points and embedding.
	last media.Object
	at   point
	seen time.Duration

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
	for i := range objects.List {
		w.move(&objects.List[i])
	}
	return nil
}

func (w *watch) move(o *media.Object) {
	at, margin := footing(o.Box, w.size)
	if math.IsNaN(at.x + at.y + margin) {
		return
	}
	t, known := w.byTrack[o.Track]
	if !known {
		t = &trail{at: at, passages: make([]passage, len(w.lines)), stays: make([]stay, len(w.zones))}
		w.byTrack[o.Track], w.trails = t, append(w.trails, t)
	}
	if t.last.Label != o.Label {
		w.labels[o.Label] = true
	}
	for i := range w.lines {
		l := &w.lines[i]
		w.cross(l, o, l.follow(&t.passages[i], edge{t.at, at}, margin))
	}
	for i := range w.zones {
		w.visit(&w.zones[i], &t.stays[i], o, at, margin, !known)
	}
	room := t.last.Attributes[:0]
	t.last, t.at, t.seen = *o, at, w.now
	t.last.Points, t.last.Mask, t.last.Embedding, t.last.Attributes = nil, nil, nil, append(room, o.Attributes...)
}

// retire ends the tracks that are over. One that came up to a line and vanished just beyond it, as at a door, has crossed.
func (w *watch) retire(over func(*trail) bool) {
	w.trails = slices.DeleteFunc(w.trails, func(t *trail) bool {
		if !over(t) {
			return false
		}
		for i := range w.lines {
			if l, p := &w.lines[i], &t.passages[i]; p.approached {
				w.cross(l, &t.last, l.settle(p, t.at))
			}
		}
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
		t.at = point{t.at.x * x, t.at.y * y}
		t.last.Box = media.Box{Left: b.Left * float32(x), Top: b.Top * float32(y), Width: b.Width * float32(x), Height: b.Height * float32(y)}
	}
	w.size = size
}
