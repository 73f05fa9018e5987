package track

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/media"
)

const width, height = 1280, 720

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// split parts boxes as detect does by default.
func split(width, height int, boxes []media.Object) *media.Objects {
	slices.SortFunc(boxes, func(a, b media.Object) int { return cmp.Compare(b.Score, a.Score) })
	o := &media.Objects{Width: width, Height: height}
	for _, box := range boxes {
		if box.Score >= 0.3 {
			o.List = append(o.List, box)
		} else if box.Score >= 0.1 {
			o.Weak = append(o.Weak, box)
		}
	}
	return o
}

// labelled reads a sequence's labels and its public detections.
func labelled(t testing.TB, name string, fps float64, width, height int) (c clip) {
	read := func(file string) (frames [][]media.Object) {
		for line := range strings.Lines(string(fixture.Read(t, fixture.Data(t, "mot/"+name+"/"+file)))) {
			var v [7]float32
			for i, cell := range strings.Split(line, ",")[:len(v)] {
				value, err := strconv.ParseFloat(cell, 32)
				if err != nil {
					t.Fatal(err)
				}
				v[i] = float32(value)
			}
			n := int(v[0])
			frames = append(frames, make([][]media.Object, max(0, n-len(frames)))...)
			frames[n-1] = append(frames[n-1], media.Object{Track: max(0, int64(v[1])), Box: media.Box{Left: v[2], Top: v[3], Width: v[4], Height: v[5]}, Score: v[6]})
		}
		return frames
	}
	found := read("det.txt")
	for i, truth := range read("gt.txt") {
		c = append(c, frame{seconds(float64(i) / fps), split(width, height, found[i]), truth})
	}
	return c
}

// path gives an object's centre and sides at a time.
type path func(at float64) (x, y, w, h float64)

// wandering is a smooth walk about the picture; at a pace of 1 it is a stroll.
func wandering(r *rand.Rand, pace float64) path {
	var phases, rates [6]float64
	for i := range phases {
		phases[i], rates[i] = r.Float64()*2*math.Pi, (0.5+r.Float64())*pace
	}
	tall := 0.9 + 0.2*r.Float64()
	return func(at float64) (x, y, w, h float64) {
		wave := func(i int, rate float64) float64 { return math.Sin(phases[i] + rates[i]*rate*at) }
		x, y = 640+650*wave(0, 0.15)+60*wave(1, 0.8), 400+200*wave(2, 0.12)+20*wave(3, 0.7)
		h = tall * (40 + y/4)
		return x, y, h * (0.4 + 0.04*wave(4, 6)), h
	}
}

// driving is a vehicle in one of four lanes, which crosses the picture or comes out of the distance.
func driving(r *rand.Rand, n int, across bool) path {
	lane := float64(n % 4)
	start, size := float64(n/4)*1.6+0.6*r.Float64(), 0.85+0.3*r.Float64()
	return func(at float64) (x, y, w, h float64) {
		if across {
			return -100 + (at-start)*(400+90*lane), 200 + 100*lane, 130 * size, 60 * size
		}
		metres := 70 - (at-start)*(16+2*lane)
		if metres > 70 || metres < 4 {
			return 0, 0, 0, 0
		}
		return 640 + (lane-1.5)*4000/metres, 60 + 7000/metres, 2100 * size / metres, 1800 * size / metres
	}
}

// scene makes 20 seconds of a kind of motion, as a detector sees it: noisy, blind to what is hidden, and now and then wrong.
func scene(kind string, fps float64, seed uint64) (c clip) {
	r := rand.New(rand.NewPCG(seed, 1))
	var paths []path
	for n := range map[string]int{"walking": 14, "running": 8, "panning": 10, "passing": 40, "oncoming": 40}[kind] {
		switch kind {
		case "walking", "panning":
			paths = append(paths, wandering(r, 1))
		case "running":
			paths = append(paths, wandering(r, 3.5))
		default:
			paths = append(paths, driving(r, n, kind == "passing"))
		}
	}
	visits := make([]int, len(paths)) // whoever comes back into the picture is new
	for i := range int(20 * fps) {
		f, pan := frame{at: seconds(float64(i) / fps)}, 0.0
		if kind == "panning" {
			pan = 120 * math.Sin(1.5*f.at.Seconds())
		}
		for n, p := range paths {
			x, y, w, h := p(f.at.Seconds())
			if box := centred(x+pan, y, w, h).Clip(width, height); float64(box.Width*box.Height) > w*h/3 {
				f.truth = append(f.truth, media.Object{Track: int64(n + 1 + len(paths)*visits[n]), Box: box})
			} else {
				visits[n] = i
			}
		}
		f.found = split(width, height, detected(r, f.truth))
		c = append(c, f)
	}
	return c
}

func centred(x, y, w, h float64) media.Box {
	return media.Box{Left: float32(x - w/2), Top: float32(y - h/2), Width: float32(w), Height: float32(h)}
}

func detected(r *rand.Rand, truth []media.Object) (found []media.Object) {
	for _, o := range truth {
		b, hidden := o.Box, 0.0
		for _, other := range truth {
			if other.Box.Top+other.Box.Height > b.Top+b.Height {
				hidden = max(hidden, float64(b.IoU(other.Box)))
			}
		}
		if hidden > 0.45 || r.Float64() < 0.05 {
			continue
		}
		w, h := float64(b.Width), float64(b.Height)
		noise := func() float64 { return r.NormFloat64() * (0.035 + 0.1*hidden) }
		box := centred(float64(b.Left)+w*(0.5+noise()), float64(b.Top)+h*(0.5+noise()), w*(1+1.5*noise()), h*(1+1.5*noise()))
		found = append(found, media.Object{Box: box.Clip(width, height), Score: float32(min(0.99, 0.7-hidden+0.13*r.NormFloat64()))})
	}
	if size := 30 + 60*r.Float64(); r.Float64() < 0.3 {
		found = append(found, media.Object{Box: centred(r.Float64()*width, r.Float64()*height, size, 1.5*size), Score: float32(0.1 + 0.3*r.Float64())})
	}
	return found
}
