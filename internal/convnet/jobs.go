package convnet

import "math"

// makeJobs lays a convolution's weights out as the kernels read them, for its first tile.
func (k *Kernels) makeJobs(l *layer) {
	var terms []int32 // which a dense layer's jobs share
	for i, first := 0, 0; i < len(l.out); {
		out, loop := l.out[i:][:1], single
		var weights []uint32
		switch {
		case l.depthwise:
			loop, terms, weights = depthwise, l.window(nil, l.in[i].at, pixelSize), k.ownWeights(l, first, out[0].channels)
		case i+1 < len(l.out):
			loop, out = pair, l.out[i:][:2]
			fallthrough
		default:
			if weights = k.denseWeights(l, first, len(out)); terms == nil {
				terms = k.denseTerms(l)
			}
		}
		pixels, srcStep := 2*k.half/len(out), l.in[0].step*l.stride
		j := job{
			loop: loop + srcStep, terms: terms, srcStep: pixels * srcStep, dstStep: pixels * out[0].step,
			dst: k.halves(out), silu: l.silu, adds: l.add != nil, wide: l.wide,
		}
		if j.adds {
			j.add = k.halves(l.add[i:][:len(out)])
		}
		placed := aligned[uint32](len(weights))
		copy(placed, weights)
		j.weights = &placed[0]
		l.jobs, i, first = append(l.jobs, j), i+len(out), first+out.channels()
	}
	l.weights, l.biases = nil, nil
}

func (k *Kernels) halves(f features) [2]int {
	if len(f) == 2 {
		return [2]int{f[0].at, f[1].at}
	}
	return [2]int{f[0].at, f[0].at + k.half*f[0].step}
}

// window appends the places of the pixels around one.
func (l *layer) window(terms []int32, at, step int) []int32 {
	for y := -l.side / 2; y <= l.side/2; y++ {
		for x := -l.side / 2; x <= l.side/2; x++ {
			terms = append(terms, int32(at+(y*l.in[0].pitch()+x)*step))
		}
	}
	return terms
}

func (k *Kernels) denseTerms(l *layer) (terms []int32) {
	for _, p := range l.in {
		for channel := 0; channel < p.channels; channel += k.perWord() {
			terms = l.window(terms, p.at+channel/k.perWord()*wordSize, p.step)
		}
	}
	return terms
}

// denseWeights gives those of one or two planes, from a channel on, in the order of denseTerms.
func (k *Kernels) denseWeights(l *layer, first, planes int) []uint32 {
	taps, inputs, width := l.side*l.side, l.in.channels(), planes*k.lanes
	words := make([]uint32, 2*k.lanes, 2*k.lanes+inputs*taps*width)
	for lane := range words {
		if out := first + lane%width; out < l.channels {
			words[lane] = math.Float32bits(l.biases[out])
		}
	}
	before := 0
	for _, p := range l.in {
		for channel := 0; channel < p.channels; channel += k.perWord() {
			for tap := range taps {
				words = words[:len(words)+width]
				vectors := words[len(words)-width:]
				for lane := range min(width, l.channels-first) {
					for part := range min(k.perWord(), p.channels-channel) {
						vectors[lane] |= k.word(l.weights[((first+lane)*inputs+before+channel+part)*taps+tap], part)
					}
				}
			}
		}
		before += p.channels
	}
	return words
}

// ownWeights gives those of a depthwise plane. With two channels a word, a tap has a vector for the first of each and one for the second.
func (k *Kernels) ownWeights(l *layer, first, channels int) []uint32 {
	taps, parts := l.side*l.side, k.perWord()
	words := make([]uint32, (2+taps*parts)*k.lanes)
	for vector := range 2 + taps*parts {
		for lane := range k.lanes {
			switch channel := lane%pixelWords*parts + vector%parts; {
			case channel >= channels:
			case vector < 2:
				words[vector*k.lanes+lane] = math.Float32bits(l.biases[first+channel])
			default:
				words[vector*k.lanes+lane] = k.word(l.weights[(first+channel)*taps+(vector-2)/parts], vector%parts)
			}
		}
	}
	return words
}

// word returns a value as one part of a word.
func (k *Kernels) word(value float32, part int) uint32 {
	bits := math.Float32bits(value)
	if k.perWord() == 1 {
		return bits
	}
	return (bits + 0x7FFF + bits>>16&1) >> 16 << (16 * part) // to the nearest, and ties to even
}
