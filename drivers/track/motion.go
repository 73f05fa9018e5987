package track

import (
	"math"

	"github.com/frameloom/frameloom/media"
)

// Lengths are in units of a box's size, the root of its area, and times in seconds.
// So one setting serves every resolution, distance and frame rate.
const (
	// A detector's errors. Swinging arms and legs make a width say less than a height.
	centreError = 0.1
	widthError  = 0.23
	heightError = 0.082
	// What a new track's speeds may be.
	centreSpeed = 4.8
	sidesSpeed  = 0.22
	// How far the sides stray in a second.
	widthDrift  = 0.058
	heightDrift = 0.026
	// How far the speeds stray in a second. That of the centre is where a stream begins, and it learns its own.
	centreSwerve = 0.37
	sidesSwerve  = 0.028
	// A fast object swerves more, by a share of its speed, and may be coming closer, which gives its sides a share of that.
	speedSwerve = 0.088
	sidesShare  = 0.5
	// A box that lies over a second track, or has odd sides, is probably of two objects or of a part of one, and counts for less.
	crowdDoubt = 8.9
	oddDoubt   = 0.2
	// mostSpread keeps a track from expecting its object anywhere, and so nowhere, when looks are seconds apart.
	mostSpread = 1.5
	// faith is how far the box that is reported leans from the filters' towards the detector's.
	faith = 0.47
)

// shape is a box as the filters see it: the centre's x and y, and the logarithms of the width and the height.
type shape [4]float64

func variances() shape {
	return shape{centreError * centreError, centreError * centreError, widthError * widthError, heightError * heightError}
}

func shapeOf(b media.Box) shape {
	w, h := float64(b.Width), float64(b.Height)
	return shape{float64(b.Left) + w/2, float64(b.Top) + h/2, math.Log(w), math.Log(h)}
}

func (s shape) box() media.Box {
	w, h := math.Exp(s[2]), math.Exp(s[3])
	return media.Box{Left: float32(s[0] - w/2), Top: float32(s[1] - h/2), Width: float32(w), Height: float32(h)}
}

// filter is a Kalman filter of a value that changes at a steady speed.
type filter struct {
	at, speed float64
	// The variance of at, its covariance with speed, and the variance of speed.
	aa, as, ss float64
}

func (f *filter) predict(dt, drift, swerve float64) {
	f.at += f.speed * dt
	// The noise is integrated over dt, so two short steps equal one long one.
	q := swerve * swerve * dt
	f.aa += dt * (2*f.as + dt*(f.ss+q/3) + drift*drift)
	f.as += dt * (f.ss + q/2)
	f.ss += q
}

func (f *filter) correct(seen, variance float64) {
	miss, forAt, forSpeed := seen-f.at, f.aa/(f.aa+variance), f.as/(f.aa+variance)
	f.at += forAt * miss
	f.speed += forSpeed * miss
	f.aa, f.as, f.ss = f.aa*(1-forAt), f.as*(1-forAt), f.ss-forSpeed*f.as
}

// motion is where a box is, and is going.
type motion struct {
	axes [4]filter
	size float64
	// lean is what the reported box adds to the filters'.
	lean shape
	// surprise is that of the last sighting.
	surprise shape
}

func motionOf(s shape) (m motion) {
	for i, speed := range (shape{centreSpeed, centreSpeed, sidesSpeed, sidesSpeed}) {
		m.axes[i] = filter{at: s[i], aa: variances()[i], ss: speed * speed}
	}
	m.measure()
	return m
}

func (m *motion) measure() { m.size = math.Exp((m.axes[2].at + m.axes[3].at) / 2) }

func (m *motion) predict(dt float64, swerves *swerves) {
	x, y := &m.axes[0], &m.axes[1]
	forSpeed := speedSwerve * math.Sqrt(x.speed*x.speed+y.speed*y.speed) / m.size
	x.predict(dt, 0, swerves[0]+forSpeed)
	y.predict(dt, 0, swerves[1]+forSpeed)
	m.axes[2].predict(dt, widthDrift, sidesSwerve+forSpeed*sidesShare)
	m.axes[3].predict(dt, heightDrift, sidesSwerve+forSpeed*sidesShare)
}

// spread is the standard deviation with which the next sighting is expected.
func (m *motion) spread() shape {
	s := variances()
	for i := range s {
		s[i] = min(math.Sqrt(s[i]+m.axes[i].aa), mostSpread)
	}
	s[0], s[1] = s[0]*m.size, s[1]*m.size
	return s
}

// surpriseAt is how many standard deviations a shape is from the one expected.
func (m *motion) surpriseAt(s, spread *shape) (z shape) {
	for i := range z {
		z[i] = (s[i] - m.axes[i].at) / spread[i]
	}
	return z
}

// correct takes in a sighting. Its crowd is its IoU with the second nearest track.
func (m *motion) correct(s *shape, crowd float64) {
	spread := m.spread()
	m.surprise = m.surpriseAt(s, &spread)
	doubt := 1 + crowdDoubt*crowd + oddDoubt*(m.surprise[2]*m.surprise[2]+m.surprise[3]*m.surprise[3])
	for i, variance := range variances() {
		m.axes[i].correct(s[i], variance*doubt)
		m.lean[i] = faith * (s[i] - m.axes[i].at)
	}
	m.measure()
}

// halt stops the axes from one on.
func (m *motion) halt(from int) {
	for i := from; i < len(m.axes); i++ {
		m.axes[i].speed = 0
	}
}

// stretch moves to a picture whose sides are some times as long.
func (m *motion) stretch(by [2]float64) {
	for i, times := range by {
		m.axes[i].at *= times
		m.axes[i].speed *= times
		m.lean[i] *= times
		m.axes[i+2].at += math.Log(times)
	}
	m.measure()
}

func (m *motion) box() media.Box {
	s := m.lean
	for i := range s {
		s[i] += m.axes[i].at
	}
	return s.box()
}

const (
	learningRate = 0.033
	// usualEcho is what the detector's own errors have in common from one look to the next.
	usualEcho   = 0.086
	leastSwerve = 0.027
	mostSwerve  = 20.0
)

// swerves is how far speeds stray in a second in one stream, across and down. A road is not a dance floor, and a camera may pan.
type swerves [2]float64

// learn takes a track's surprises at two looks in a row. Filters that are too stiff lag, and so miss to the same side again.
func (s *swerves) learn(before, now *shape) {
	for i := range s {
		echo := max(-3, min(before[i]*now[i]-usualEcho, 3))
		s[i] = max(leastSwerve, min(s[i]*(1+learningRate*echo), mostSwerve))
	}
}
