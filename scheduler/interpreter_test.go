package scheduler_test

import (
	"slices"

	"github.com/frameloom/frameloom/flowunit"
)

// The interpreter's items are values from 0 up, and these.
const (
	gap = -1 - iota
	failed
	panicked
)

// A list is all of a stream on one edge. It is cut if a panic ended it early.
type list struct {
	items []item
	cut   bool
}

// An item with parts stands for a sub-stream.
type item struct {
	value int
	parts *list
}

// fate is what a node makes of the sum of its inputs.
func (n randomNode) fate(sum int) int {
	switch {
	case sum == n.PanicAt:
		return panicked
	case n.FailEvery > 2 && sum%n.FailEvery == 1:
		return failed
	case n.SkipEvery > 1 && sum/2%n.SkipEvery == 0:
		return gap
	}
	return (sum*7 + 3) % 101
}

// combine is a join or a merge of two edges.
func combine(a, b list, merge bool) list {
	both := list{cut: a.cut || b.cut}
	for i := range min(len(a.items), len(b.items)) {
		x, y := a.items[i], b.items[i]
		switch worst := min(x.value, y.value); {
		case x.parts != nil:
			x.parts = new(combine(*x.parts, *y.parts, merge))
		case worst == failed || worst == gap && !merge: // an error beats a gap
			x.value = worst
		case merge:
			x.value = max(x.value, y.value)
		default:
			x.value += y.value
		}
		both.items = append(both.items, x)
	}
	return both
}

// within applies f to each stream of a depth, and leaves what lies outside those as it is.
func within(l list, depth int, f func(list) list) list {
	if depth == 0 {
		return f(l)
	}
	l.items = slices.Clone(l.items)
	for i, it := range l.items {
		if it.parts != nil {
			l.items[i].parts = new(within(*it.parts, depth-1, f))
		}
	}
	return l
}

// pairs is what "require(0, 2)" makes of a stream: sums of two, each followed by the errors between them.
func pairs(l list) list {
	out, first, behind := list{cut: l.cut}, gap, []item(nil)
	for _, it := range l.items {
		switch {
		case it.value == failed && first == gap:
			out.items = append(out.items, it)
		case it.value == failed:
			behind = append(behind, it)
		case it.value >= 0 && first == gap:
			first = it.value
		case it.value >= 0:
			out.items, first, behind = append(append(out.items, item{value: first + it.value}), behind...), gap, nil
		}
	}
	out.items = append(out.items, behind...)
	return out
}

// apply is what a node gives on one output for one stream.
func (n randomNode) apply(l list, output int) list {
	if n.Pairs {
		l = pairs(l)
	}
	out := list{cut: l.cut}
	for _, it := range l.items {
		result := it.value
		if it.parts != nil { // for a collapse
			for _, part := range it.parts.items {
				result += max(0, part.value)
			}
			if it.parts.cut {
				result = failed
			}
		}
		if result >= 0 {
			result = n.fate(result)
		}
		switch kind := n.Spec.Kind; {
		case result == panicked:
			out.cut = true
			return out
		case kind == flowunit.FreeStream && result != failed:
			out.items = append(out.items, slices.Repeat([]item{{value: result}}, max(0, result%3))...)
		case kind == flowunit.Condition && result >= 0 && result%2 != output:
			out.items = append(out.items, item{value: gap})
		case kind == flowunit.Expand && result >= 0:
			parts := &list{}
			for i := range result % 5 {
				parts.items = append(parts.items, item{value: result + i})
			}
			out.items = append(out.items, item{parts: parts})
		default:
			out.items = append(out.items, item{value: result})
		}
	}
	return out
}

// interpret runs one stream, a node at a time, and returns what each of the graph's wires carries.
func (g randomGraph) interpret(length int) []list {
	wires := []list{{}}
	for i := range length {
		wires[0].items = append(wires[0].items, item{value: i})
	}
	for _, n := range g.Nodes {
		in, depth := wires[n.From[0]], g.wires[n.From[0]].depth
		if len(n.From) > 1 {
			in = combine(in, wires[n.From[1]], n.Merges)
		}
		if n.Spec.Kind == flowunit.Collapse {
			depth--
		}
		for output := range n.outputs() {
			wires = append(wires, within(in, depth, func(l list) list { return n.apply(l, output) }))
		}
	}
	return wires
}

// flat gives the values and errors in the order that a sink sees them.
func (l list) flat() (values []int) {
	for _, it := range l.items {
		if it.parts != nil {
			if values = append(values, it.parts.flat()...); it.parts.cut {
				values = append(values, failed)
			}
		} else if it.value != gap {
			values = append(values, it.value)
		}
	}
	return values
}
