package gate

const (
	// surveyed is about how many cells the light and the noise are judged by.
	surveyed = 1000
	// mostLight is the change of light, in levels, at which a model may see something new.
	mostLight = 16
	// A cell has changed at overNoise times the median change, but always at mostNoise levels: when all of the picture moves, the median is no noise.
	overNoise, mostNoise = 7, 24
	// alone is how many times that a cell must change by to count although its neighbours do not.
	alone = 3
	// An edge may move by a cell's side over sway.
	sway = 6
)

// differs reports whether something has moved between two samples of one size: whether two cells that touch
// have changed by more than the least number of levels, beyond what light and noise account for.
func differs(before, after *sample, least int) bool {
	was, is := before.cells, after.cells[:len(before.cells)]
	step := len(was)/surveyed | 1
	for before.across > 1 && step > 1 && before.across%step == 0 { // it would survey only some columns
		step += 2
	}
	light, ok := fitLight(was, is, step)
	if !ok {
		return true
	}
	limit := int32(max(least*level, min(overNoise*light.median(was, is, step), mostNoise*level)))
	changed := func(i int, by int32) bool {
		return i < len(was) && light.change(was[i], is[i]) > by && !sways(before, i, light, is[i], limit/2)
	}
	for i, old := range was {
		if light.change(old, is[i]) > limit && changed(i, limit) &&
			(changed(i, alone*limit) || (i+1)%before.across > 0 && changed(i+1, limit) || changed(i+before.across, limit)) {
			return true
		}
	}
	return false
}

// sways reports whether a cell's new sum is explained by an edge that has moved by about a pixel, as when
// a camera trembles or a person stands: the change is small beside the contrast there, and brings no new brightness.
func sways(before *sample, i int, l light, is uint16, noise int32) bool {
	was := before.cells[i]
	low, high := was, was
	for _, j := range [...]int{i - 1, i + 1, i - before.across, i + before.across} {
		if j >= 0 && j < len(before.cells) {
			low, high = min(low, before.cells[j]), max(high, before.cells[j])
		}
	}
	return l.change(was, is) <= int32(high-low)/sway && l.of(low)-noise <= int32(is) && int32(is) <= l.of(high)+noise
}

// light is the line that takes a cell's old sum to its new one where nothing has moved, in 256ths.
type light struct{ gain, offset int32 }

// fitLight finds it by least squares, and reports whether the change is slight.
func fitLight(was, is []uint16, step int) (_ light, slight bool) {
	var n, x, y, xx, xy int
	for i := 0; i < len(was); i += step {
		a, b := int(was[i]), int(is[i])
		n, x, y, xx, xy = n+1, x+a, y+b, xx+a*a, xy+a*b
	}
	// A flat picture says nothing of the gain, which this holds at 1.
	prior := n * n * 4 * level * level
	gain := 256 * (n*xy - x*y + prior) / (n*xx - x*x + prior)
	slight = max(x-y, y-x) < n*mostLight*level && 256*3/4 < gain && gain < 256*4/3
	return light{int32(gain), int32((256*y - gain*x) / n)}, slight
}

func (l light) of(was uint16) int32 { return (int32(was)*l.gain + l.offset) >> 8 }

func (l light) change(was, is uint16) int32 {
	change := int32(is) - l.of(was)
	return max(change, -change)
}

// median returns the median change.
func (l light) median(was, is []uint16, step int) int {
	var counts [mostNoise*level/overNoise + 2]int
	n := 0
	for i := 0; i < len(was); i += step {
		counts[min(int(l.change(was[i], is[i])), len(counts)-1)]++
		n++
	}
	median := 0
	for below := counts[0]; 2*below < n; below += counts[median] {
		median++
	}
	return median
}
