package scheduler_test

import (
	"flag"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/frameloom/frameloom/flowunit"
)

// randomNode is a node of a random graph. What it does to an item depends on the item's value alone.
type randomNode struct {
	Name      string
	Spec      flowunit.Spec
	From      []int // the producer of each input
	Limits    []int
	Hold      int
	Batches   bool
	Calls     int
	SkipEvery int
	FailEvery int
	PanicAt   int

	numbering int // the source or free stream unit that numbered its results
}

type randomGraph struct {
	Workers, Length int
	Streams         []string
	Nodes           []randomNode // the first is the source
}

// The interpreter's items are values from 0 up, and these.
const (
	gap = -1 - iota
	failed
	panicked
)

// fate is what a node makes of the sum of its inputs.
func (n randomNode) fate(sum int) int {
	switch {
	case sum == n.PanicAt:
		return panicked
	case n.FailEvery > 1 && sum%n.FailEvery == 1:
		return failed
	case n.SkipEvery > 0 && sum/2%n.SkipEvery == 0:
		return gap
	}
	return (sum*7 + 3) % 101
}

func drawGraph(t *rapid.T) randomGraph {
	draw := func(label string, low, high int) int { return rapid.IntRange(low, high).Draw(t, label) }
	g := randomGraph{Workers: draw("workers", 1, 4), Length: draw("length", 0, 30), Streams: []string{"a", "b", "c"}[:draw("streams", 1, 3)]}
	g.Nodes = []randomNode{{Name: "n0"}}
	panics := draw("panics", 0, 2) == 2
	for i := range draw("nodes", 1, 9) {
		n := randomNode{
			Name: fmt.Sprint("n", i+1), From: []int{draw("from", 0, i)}, Calls: draw("concurrency", 1, 3), PanicAt: gap,
			SkipEvery: draw("skips", 0, 6), FailEvery: draw("failures", 0, 9),
		}
		n.Spec.Kind = rapid.SampledFrom([]flowunit.Kind{flowunit.Map, flowunit.Stream, flowunit.FreeStream}).Draw(t, "kind")
		n.Spec.Concurrent, n.Spec.Waits, n.Spec.Batch = n.Calls > 1, draw("waits", 0, 1) == 1, draw("batch", 1, 4)
		n.Spec.BatchWait = time.Duration(draw("batch_wait", 0, 1)) * time.Millisecond
		n.numbering = g.Nodes[n.From[0]].numbering
		for range 2 {
			if other := draw("other", 0, i); len(n.From) == 1 && g.Nodes[other].numbering == n.numbering && draw("join", 0, 1) == 1 {
				n.From = append(n.From, other)
			}
		}
		for range n.From {
			n.Limits = append(n.Limits, draw("limit", 1, 4))
		}
		switch n.Spec.Kind {
		case flowunit.Map:
			n.Batches = len(n.From) == 1 && draw("batches", 0, 1) == 1
		case flowunit.Stream:
			n.Hold = draw("hold", 0, 6)
		default:
			n.numbering = i + 1
		}
		if panics {
			n.PanicAt = draw("panic", 0, 100)
		}
		g.Nodes = append(g.Nodes, n)
	}
	return g
}

// interpret runs one stream, a node at a time, as though nothing panicked. It returns
// each node's items, and whether a panic would in fact have cut the stream short.
func (g randomGraph) interpret(length int) (items [][]int, cut bool) {
	items = [][]int{upTo(length)}
	for _, n := range g.Nodes[1:] {
		var results []int
		for i := range items[n.From[0]] {
			sum, worst := 0, 0
			for _, from := range n.From {
				sum, worst = sum+items[from][i], min(worst, items[from][i])
			}
			result := worst // an error beats a gap
			if worst == 0 {
				result = n.fate(sum)
			}
			switch {
			case result == panicked:
				cut, results = true, append(results, failed)
			case n.Spec.Kind != flowunit.FreeStream || result == failed:
				results = append(results, result)
			case result != gap:
				results = append(results, slices.Repeat([]int{result}, result%3)...)
			}
		}
		items = append(items, results)
	}
	return items, cut
}

// length differs between streams, so that a panic may end some and spare others.
func (g randomGraph) length(name string) int { return g.Length / (1 + slices.Index(g.Streams, name)) }

func (n randomNode) process(c call) error {
	switch result := n.fate(c.sum()); {
	case result == panicked:
		panic("boom")
	case result == failed:
		return errBad
	case result == gap:
		c.Skip()
	case n.Spec.Kind == flowunit.FreeStream:
		for range result % 3 {
			_ = c.put(result)
		}
	default:
		return c.put(result)
	}
	return nil
}

func (g randomGraph) build(r *rig) {
	src := r.source("n0", endless, g.Streams...)
	give := src.process
	src.process = func(c call) error {
		if int(c.Stamp().Frame) == g.length(c.stream()) {
			return io.EOF
		}
		return give(c)
	}
	for _, n := range g.Nodes[1:] {
		var u *unit
		switch {
		case n.Batches:
			u = &r.batcher(n.Name, n.Spec, n.process).unit
		case len(n.From) == 1:
			u = r.pipe(n.Name, n.Spec, n.process)
		default:
			u = r.join(n.Name, n.Spec, n.process)
		}
		if u.graph.Set("concurrency", n.Calls); n.Hold > 0 {
			u.start = holding(n.Hold, n.process)
		}
		for port, from := range n.From {
			r.ConnectLimited(fmt.Sprintf("n%d -> %s.%s", from, n.Name, []string{"in", "b"}[port]), n.Limits[port])
		}
		tap := "tap-" + n.Name
		r.sink(tap, flowunit.Spec{Kind: flowunit.Stream, SeesErrors: true}, func(c call) error {
			if c.Err() == nil {
				return collect(c)
			}
			r.record(tap+"/"+c.stream(), failed)
			return nil
		})
		r.Connect(n.Name + " -> " + tap)
	}
}

func TestRandomGraphsAgreeWithASequentialInterpreter(t *testing.T) {
	generator := rapid.Custom(drawGraph)
	for seed := range *seeds {
		g := generator.Example(seed)
		inRig(t, g.Workers, func(r *rig) {
			g.build(r)
			err := r.start().Wait()
			anyCut := false
			for _, name := range g.Streams {
				items, cut := g.interpret(g.length(name))
				anyCut = anyCut || cut
				for i, n := range g.Nodes[1:] {
					key := "tap-" + n.Name + "/" + name
					want := slices.DeleteFunc(items[i+1], func(item int) bool { return item == gap })
					if cut { // how far other branches had come is a matter of timing
						want = want[:min(len(want), len(r.got[key]))]
					}
					r.want(key, want...)
					if end, ended := r.ends[key]; !ended || !cut && end != nil {
						r.t.Errorf("%s: ended %v, with %v", key, ended, end)
					}
				}
			}
			if equal(r, "failed", err != nil, anyCut); r.t.Failed() {
				r.t.Logf("seed %d: %v\n%+v", seed, err, g)
			}
		})
	}
}

var seeds = flag.Int("graphs", 100, "the number of random graphs to run")
