package track

import (
	"math"

	"github.com/frameloom/frameloom/media"
)

// Lengths are in units of a box's size, the root of its area, and times in seconds.
// So one setting serves every resolution, distance and frame rate.
const (
	// A detector's error, in a box's centre and in the logarithms of its sides.
	centreError = 0.07
	sidesError  = 0.12
	// How far each strays in a second, and how far its speed does.
	centreDrift  = 0.05
	sidesDrift   = 0.08
	centreSwerve = 0.6
	sidesSwerve  = 0.05
	// What a new track's speeds may be.
	centreSpeed = 2.0
	sidesSpeed  = 0.1
	// doubt is how much the variance of a box's error grows as its score falls from 1 to 0.
	doubt = 2.0
)

// shape is a box as the filters see it.
type shape struct {
	centre, sides [2]float64 // sides are logarithms
	// variance is that of its errors, where that of a perfect score is 1.
	variance float64
}

func shapeOf(o *media.Object) shape {
	w, h := float64(o.Box.Width), float64(o.Box.Height)
	return shape{
		centre:   [2]float64{float64(o.Box.Left) + w/2, float64(o.Box.Top) + h/2},
		sides:    [2]float64{math.Log(w), math.Log(h)},
		variance: 1 + doubt*(1-trust(o)),
	}
}

// trust is an object's score, from 0 to 1 whatever a model gives.
func trust(o *media.Object) float64 {
	if o.Score > 0 {
		return min(float64(o.Score), 1)
	}
	return 0
}

// filter is a Kalman filter of two values that change at a steady speed. They are equally uncertain, so they share a covariance.
type filter struct {
	at, speed [2]float64
	// The variance of at, its covariance with speed, and the variance of speed.
	aa, as, ss float64
}

func (f *filter) predict(dt, drift, swerve float64) {
	f.at[0] += f.speed[0] * dt
	f.at[1] += f.speed[1] * dt
	// The noise is integrated over dt, so two short steps equal one long one.
	q := swerve * swerve * dt
	f.aa += dt * (2*f.as + dt*(f.ss+q/3) + drift*drift)
	f.as += dt * (f.ss + q/2)
	f.ss += q
}

func (f *filter) correct(seen [2]float64, variance float64) {
	forAt, forSpeed := f.aa/(f.aa+variance), f.as/(f.aa+variance)
	for i := range seen {
		miss := seen[i] - f.at[i]
		f.at[i] += forAt * miss
		f.speed[i] += forSpeed * miss
	}
	f.aa, f.as, f.ss = f.aa*(1-forAt), f.as*(1-forAt), f.ss-forSpeed*f.as
}

// miss is the square of the distance to what was seen.
func (f *filter) miss(seen [2]float64) float64 {
	x, y := seen[0]-f.at[0], seen[1]-f.at[1]
	return x*x + y*y
}

// motion is where a box is, and is going.
type motion struct{ centre, sides filter }

func motionOf(s *shape) motion {
	return motion{
		filter{at: s.centre, aa: centreError * centreError * s.variance, ss: centreSpeed * centreSpeed},
		filter{at: s.sides, aa: sidesError * sidesError * s.variance, ss: sidesSpeed * sidesSpeed},
	}
}

func (m *motion) predict(dt float64) {
	m.centre.predict(dt, centreDrift, centreSwerve)
	m.sides.predict(dt, sidesDrift, sidesSwerve)
}

func (m *motion) correct(s *shape) {
	m.centre.correct(s.centre, centreError*centreError*s.variance)
	m.sides.correct(s.sides, sidesError*sidesError*s.variance)
}

func (m *motion) stop() { m.centre.speed, m.sides.speed = [2]float64{}, [2]float64{} }

// stretch moves to a picture whose sides are some times as long.
func (m *motion) stretch(by [2]float64) {
	for i, times := range by {
		m.centre.at[i] *= times
		m.centre.speed[i] *= times
		m.sides.at[i] += math.Log(times)
	}
}

func (m *motion) box() media.Box {
	w, h := math.Exp(m.sides.at[0]), math.Exp(m.sides.at[1])
	return media.Box{Left: float32(m.centre.at[0] - w/2), Top: float32(m.centre.at[1] - h/2), Width: float32(w), Height: float32(h)}
}
