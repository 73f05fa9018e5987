package track

import "github.com/frameloom/frameloom/media"

const (
	// proof is the number of sightings after which a track gets its whole lifetime. Until then it has trial, in seconds.
	proof = 3
	trial = 0.25
	// grace is the seconds for which a track is still reported where the detector has lost it, if it had never lost it before.
	grace = 0.53
	// steadyRate is the weight of one look in a track's steadiness.
	steadyRate = 0.2
	// mostLead is the sum of scores that another class needs to take over from a settled one.
	mostLead = 5.0
	// leastInside is the share of a lost track's box that must be in the picture. With less it has left, and whoever comes in there is new.
	leastInside = 0.7
)

// track is one object, through time.
type track struct {
	motion
	appearance appearance
	// object is its last sighting, with the track's number and class.
	object media.Object
	// lead is by how much that class is ahead of all others.
	lead float64
	// hits counts its sightings, misses the looks since the last one, and unseen the seconds.
	hits, misses int
	unseen       float64
	// steadiness is the share of recent looks that found it.
	steadiness float64
}

func (t *track) proven() bool { return t.hits >= proof }

func (t *track) shown() bool {
	return t.misses == 0 || t.proven() && t.unseen <= grace*t.steadiness*t.steadiness
}

// expired is never true of one that the last look found, however many frames the detector skips.
func (t *track) expired(lifetime float64) bool {
	return t.misses > 0 && (t.unseen > lifetime || !t.proven() && t.unseen > trial)
}

func (t *track) hasLeft(width, height int) bool {
	if t.misses == 0 || width <= 0 || height <= 0 {
		return false
	}
	box := t.box()
	inside := box.Clip(width, height)
	return float64(inside.Width*inside.Height) < leastInside*float64(box.Width*box.Height)
}

func (t *track) see(s *sighting) {
	o := s.object.Clone()
	if o.Class == t.object.Class || t.hits == 0 {
		t.lead = min(t.lead+s.trust(), mostLead)
	} else if t.lead -= s.trust(); t.lead > 0 {
		o.Class, o.Label = t.object.Class, t.object.Label
	} else {
		t.lead = -t.lead
	}
	if o.Track = t.object.Track; o.Mask == nil { // a weak box has none
		o.Mask = t.object.Mask
	}
	t.object, t.hits, t.misses, t.unseen, s.taken = o, t.hits+1, 0, 0, true
	t.steadiness += steadyRate
	t.appearance.learn(o.Embedding)
}

func (t *track) move(dt float64, swerves *swerves) {
	if t.misses > 0 {
		t.halt(2) // a box that was being covered would go on shrinking
	}
	t.predict(dt, swerves)
	t.unseen += dt
	for i := range t.object.Points {
		t.object.Points[i].X += float32(t.axes[0].speed * dt)
		t.object.Points[i].Y += float32(t.axes[1].speed * dt)
	}
}

func (t *track) resize(by [2]float64) {
	t.stretch(by)
	for i := range t.object.Points {
		t.object.Points[i].X *= float32(by[0])
		t.object.Points[i].Y *= float32(by[1])
	}
}
