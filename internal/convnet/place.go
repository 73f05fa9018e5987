package convnet

import (
	"errors"
	"slices"
)

const mostBytes = 1 << 30

// place puts the layers in order and their planes into an arena, and makes the jobs.
func (n *Net) place() error {
	order := n.order()
	lastUse := map[*plane]*layer{}
	for _, l := range order {
		for _, p := range slices.Concat(l.in, l.add) {
			lastUse[p] = l
		}
	}
	// The plane that was freed last is used first, since it is in the cache. Only planes of one form share, so borders stay zero.
	type form struct {
		grid
		step int
	}
	free := map[form][]int{}
	for _, l := range append([]*layer{n.input}, order...) {
		for _, p := range l.out {
			if places := free[form{p.grid, p.step}]; len(places) > 0 {
				p.at, free[form{p.grid, p.step}] = places[len(places)-1], places[:len(places)-1]
				continue
			}
			// Tiles write up to one past the last pixel and, with a stride, read up to two.
			p.at = n.size + lines((p.pitch()+1)*p.step)*cacheLine
			n.size = p.at + (lines((p.span()+p.pitch()+4*n.half+2)*p.step)|1)*cacheLine
		}
		for _, p := range slices.Concat(l.in, l.add) {
			if lastUse[p] == l {
				free[form{p.grid, p.step}] = append(free[form{p.grid, p.step}], p.at)
				delete(lastUse, p)
			}
		}
		if n.size > mostBytes {
			return errors.New("its feature maps are too large for the native engine")
		}
		if l.op == opConvolve {
			n.makeJobs(l)
		}
	}
	return nil
}

func lines(bytes int) int { return (bytes + cacheLine - 1) / cacheLine }

// order lists first what the objectness needs, and then each level's lazy layers.
func (n *Net) order() []*layer {
	listed := map[*layer]bool{n.input: true}
	var list func(l *layer, to *[]*layer)
	list = func(l *layer, to *[]*layer) {
		if !listed[l] {
			listed[l] = true
			for _, p := range slices.Concat(l.in, l.add) {
				list(p.maker, to)
			}
			*to = append(*to, l)
		}
	}
	for _, level := range n.levels {
		list(level.heads[1].layer, &n.layers)
	}
	// A layer is lazy if it is a plain convolution of which one level alone has need. The rest join the first list.
	owner := map[*layer]*level{}
	var claim func(l *layer, by *level)
	claim = func(l *layer, by *level) {
		switch {
		case listed[l] || owner[l] == by:
		case owner[l] != nil || l.op != opConvolve || l.stride != 1:
			list(l, &n.layers)
		default:
			owner[l] = by
			for _, p := range slices.Concat(l.in, l.add) {
				claim(p.maker, by)
			}
		}
	}
	for _, level := range n.levels {
		claim(level.heads[0].layer, level)
		claim(level.heads[2].layer, level)
	}
	all := slices.Clone(n.layers)
	for _, level := range n.levels {
		list(level.heads[0].layer, &level.lazy)
		list(level.heads[2].layer, &level.lazy)
		for _, l := range slices.Backward(level.lazy) {
			for _, p := range slices.Concat(l.in, l.add) {
				p.maker.reach = max(p.maker.reach, l.reach+l.side/2)
			}
		}
		all = append(all, level.lazy...)
	}
	return all
}
