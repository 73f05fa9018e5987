package track

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/frameloom/frameloom/media"
)

func person(x float64) media.Object {
	return media.Object{Label: "person", Score: 0.8, Box: centred(x, 300, 40, 100)}
}

// film is some seconds at 25 frames a second.
func film(length float64, boxes func(at float64) []media.Object) (c clip) {
	for i := range int(length * 25) {
		at := float64(i) / 25
		c = append(c, frame{at: seconds(at), found: split(width, height, boxes(at))})
	}
	return c
}

func stroll(at float64) []media.Object { return []media.Object{person(100 + 80*at)} }

// numbers are all that the results have, in order.
func numbers(results ...*media.Objects) (all []int64) {
	for _, r := range results {
		for _, o := range r.List {
			all = append(all, o.Track)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func hasTracks(t *testing.T, c clip, want int) []*media.Objects {
	t.Helper()
	results := c.tracked()
	if got := numbers(results...); len(got) != want {
		t.Errorf("the tracks are %v, want %d", got, want)
	}
	return results
}

func TestEveryBoxHasANumberAtOnce(t *testing.T) {
	results := hasTracks(t, film(1, func(at float64) []media.Object {
		if at == 0.4 {
			return append(stroll(at), person(900))
		}
		return stroll(at)
	}), 2)
	if first := results[0].List; len(first) != 1 || first[0].Track != 1 || first[0].Box != person(100).Box {
		t.Errorf("the first frame has %v", first)
	}
	if len(results[10].List) != 2 || len(results[11].List) != 1 {
		t.Errorf("a box that was seen once gives %v, and then %v", results[10].List, results[11].List)
	}
}

func TestWeakBoxesOnlyKeepTracksAlive(t *testing.T) {
	results := hasTracks(t, film(6, func(at float64) []media.Object {
		boxes := append(stroll(at), person(1000))
		if boxes[1].Score = 0.2; at > 1 && at < 5 {
			boxes[0].Score = 0.15
		}
		return boxes
	}), 1)
	if r := results[100]; len(r.List) != 1 || len(r.Weak) != 0 {
		t.Errorf("got %+v", r)
	}
}

func TestAnUnseenTrackLivesForItsLifetime(t *testing.T) {
	for hidden, tracks := range map[float64]int{1.8: 1, 2.2: 2} {
		away := func(at float64) bool { return at > 1 && at < 1+hidden }
		c := film(4, func(at float64) []media.Object {
			return slices.DeleteFunc(stroll(at), func(media.Object) bool { return away(at) })
		})
		if results := hasTracks(t, c, tracks); len(results[27].List) != 1 || len(results[40].List) != 0 {
			t.Errorf("just after it was lost, there is %v, and later %v", results[27].List, results[40].List)
		}
		hasTracks(t, c.keep(func(i int) bool { return !away(float64(i) / 25) }), tracks) // the frames themselves are lost
	}
}

func TestWhoeverComesInWhereAnotherLeftIsNew(t *testing.T) {
	hasTracks(t, film(4, func(at float64) []media.Object {
		o := person(80*math.Abs(at-2) - 50)
		o.Box = o.Box.Clip(width, height)
		return []media.Object{o}
	}), 2)
}

func TestAClockThatStandsOrJumpsBackKeepsTracks(t *testing.T) {
	stands, jumps := film(3, stroll), film(3, stroll)
	for i := range stands {
		stands[i].at, jumps[i].at = 0, jumps[i].at%time.Second
	}
	hasTracks(t, stands, 1)
	hasTracks(t, jumps, 1)
}

func TestSkippedFramesAreFilledIn(t *testing.T) {
	c := film(3, func(at float64) []media.Object {
		o := stroll(at)
		o[0].Points = []media.Point{{X: o[0].Box.Left}}
		return o
	})
	for i, r := range hasTracks(t, c.every(5), 1)[15:] {
		got, want := r.List[0], c[15+i].found.List[0].Box
		if got.Box.IoU(want) < 0.95 || math.Abs(float64(got.Points[0].X-want.Left)) > 1 || (r.Basis == media.Skipped) != (i%5 > 0) {
			t.Fatalf("frame %d has %+v, want %v", 15+i, r, want)
		}
	}
	hasTracks(t, film(8, func(at float64) []media.Object { return stroll(at / 2) }).every(60), 1) // the looks are more than a lifetime apart
	if r := c.every(5)[1:].tracked()[0]; len(r.List) != 1 {
		t.Errorf("with the first look dropped, there is %v", r.List)
	}
}

func TestStillObjectsStay(t *testing.T) {
	c := film(10, func(at float64) []media.Object { return stroll(min(at, 0.96)) })
	for _, f := range c[25:240] {
		f.found.Basis = media.Still
	}
	if results := hasTracks(t, c, 1); !reflect.DeepEqual(results[24].List, results[239].List) {
		t.Errorf("%v has become %v", results[24].List, results[239].List)
	}
}

func TestTracksOutlastAChangeOfSize(t *testing.T) {
	c := film(2, func(at float64) []media.Object {
		return []media.Object{person(100 + 80*at), person(200 + 80*at), person(900)}
	})
	for _, f := range c[25:] {
		f.found.Width, f.found.Height = 320, 240
		for i, o := range f.found.List {
			f.found.List[i].Box = media.Box{Left: o.Box.Left / 4, Top: o.Box.Top / 3, Width: o.Box.Width / 4, Height: o.Box.Height / 3}
		}
	}
	for i, o := range hasTracks(t, c, 3)[25].List {
		if want := c[25].found.List[i].Box; o.Box.IoU(want) < 0.95 {
			t.Errorf("track %d is at %v, want %v", o.Track, o.Box, want)
		}
	}
}

func TestAClassThatFlickersIsSteadied(t *testing.T) {
	results := hasTracks(t, film(4, func(at float64) []media.Object {
		car := media.Object{Label: "car", Class: 2, Score: 0.7, Box: centred(100+200*at, 300, 120, 80)}
		truck := media.Object{Label: "truck", Class: 7, Score: 0.6, Box: centred(102+200*at, 300, 124, 80)}
		if at > 3 {
			return []media.Object{truck}
		}
		return [][]media.Object{{car}, {car, truck}, {truck}}[int(math.Round(at*25))%3]
	}), 1)
	for i, r := range results[:75] {
		if len(r.List) != 1 || r.List[0].Label != "car" || r.List[0].Class != 2 {
			t.Fatalf("frame %d has %v", i, r.List)
		}
	}
	if got := results[99].List[0].Label; got != "truck" {
		t.Errorf("after a second as a truck, it is a %s", got)
	}
}

func TestANeighbourOfAnotherClassIsAnotherObject(t *testing.T) {
	hasTracks(t, film(2, func(at float64) []media.Object {
		if at < 1 {
			return []media.Object{person(100)}
		}
		return []media.Object{{Class: 16, Score: 0.8, Box: person(118).Box}}
	}), 2)
}

func TestBoxesThatAreNowhereAreLeftOut(t *testing.T) {
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	c := film(1, stroll)
	for _, f := range c {
		f.found.List[0].Score, f.found.List[0].Embedding = nan, []float32{nan, 0}
		for _, box := range []media.Box{{}, {Left: nan, Width: 1, Height: 1}, {Width: inf, Height: 1}, {Width: -5, Height: -5}} {
			f.found.List = append(f.found.List, media.Object{Box: box})
		}
	}
	hasTracks(t, c, 1)
}

// Time follows the number of tracks that are held, so that is flat too.
func TestAHundredThousandShortTracksLeaveNothingBehind(t *testing.T) {
	k := newTracker(2 * time.Second)
	in, n := &media.Objects{Width: 40_000, Height: height, List: make([]media.Object, 20)}, 0
	step := func() {
		for i := range in.List { // each for four frames, in a place that has been empty for longer than a lifetime
			in.List[i] = person(float64(100 + i*2000 + n/4%4*450))
		}
		k.step(time.Duration(n)*250*time.Millisecond, in)
		n++
	}
	for range 100 {
		step()
	}
	room := cap(k.tracks)
	if allocations := testing.AllocsPerRun(20_000, step); allocations > 2 || cap(k.tracks) != room || k.numbers < 100_000 {
		t.Errorf("%v allocations a frame, and room for %d tracks where there was %d, after %d", allocations, cap(k.tracks), room, k.numbers)
	}
}

func TestAHeapOfBoxesIsBoundedWork(t *testing.T) {
	const boxes = 10_000
	for _, scatter := range []float64{0, 20} {
		r, k := rand.New(rand.NewPCG(1, 2)), newTracker(2*time.Second)
		for n := range 3 {
			in := &media.Objects{Width: width, Height: height}
			for range boxes {
				in.List = append(in.List, person(500+scatter*r.Float64()))
			}
			if got := numbers(k.step(time.Duration(n)*200*time.Millisecond, in)); len(got) != boxes || len(k.auction.offers) > 2*boxes*mostOffers {
				t.Fatalf("%d tracks, from %d offers", len(got), len(k.auction.offers))
			}
		}
	}
}

func TestPointsAndMaskGoWithTheBoxWhereItIsWeakOrSkipped(t *testing.T) {
	k := newTracker(seconds(2))
	for i, f := range film(2, stroll) {
		o := &f.found.List[0]
		o.Points = []media.Point{{X: o.Box.Left + 10}}
		switch {
		case i > 40:
			f.found = &media.Objects{Width: width, Height: height, Basis: media.Skipped}
		case i > 30:
			f.found.List, f.found.Weak = nil, f.found.List
		default:
			o.Mask = media.NewMask(o.Box, func(x, _ float32) bool { return x < o.Box.Left+20 })
		}
		got := k.step(f.at, f.found).List[0]
		if x, y := o.Box.Left+10, o.Box.Top+10; got.Points[0].X < x-3 || got.Points[0].X > x+3 || !got.Covers(x, y) || got.Covers(x+20, y) {
			t.Fatalf("frame %d: the box is %v with the points %v, and the object is at %v", i, got.Box, got.Points, o.Box)
		}
	}
}
