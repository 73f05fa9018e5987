package scheduler_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/stream"
)

var seeds = flag.Int("graphs", 150, "the number of random graphs to run")

// randomNode is a node of a random graph. What it does to an item depends on the item's value alone.
type randomNode struct {
	Name                          string
	Spec                          flowunit.Spec
	From, Limits                  []int // the wire into each input, or the two that merge
	Merges, Batches, Pairs, Drops bool
	Hold, Calls, Thread           int
	SkipEvery, FailEvery, PanicAt int
}

func (n randomNode) outputs() int {
	if n.Spec.Kind == flowunit.Condition || n.Spec.Kind == flowunit.Expand {
		return 2
	}
	return 1
}

// A wire is an output, and the scope that it lies in.
type wire struct {
	name string
	*scope
}

type scope struct {
	outer, sibling *scope // sibling is the other branch of a condition
	closable       bool
	depth          int
}

type randomGraph struct {
	Workers, Length int
	Streams         []string
	Nodes           []randomNode

	wires []wire // the source's is the first
}

func drawGraph(seed int, drops bool) randomGraph {
	random := rand.New(rand.NewPCG(uint64(seed), 4))
	draw := func(low, high int) int { return low + random.IntN(high-low+1) }
	g := randomGraph{Workers: draw(1, 4), Length: draw(0, 40), Streams: []string{"a", "b", "c"}[:draw(1, 3)], wires: []wire{{"n0.out", &scope{}}}}
	panics, longest := draw(0, 2) == 0, []int{1, 4, 40}[draw(0, 2)]
	// partner picks a wire of a scope, if there is one.
	partner := func(in *scope) []int {
		for _, i := range random.Perm(len(g.wires)) {
			if g.wires[i].scope == in {
				return []int{i}
			}
		}
		return nil
	}
	for i := range draw(1, 14) {
		from := len(g.wires) - 1 - draw(0, min(len(g.wires)-1, []int{1, 99}[draw(0, 3)/3]))
		in := g.wires[from].scope
		n := randomNode{Name: fmt.Sprint("n", i+1), From: []int{from}, Calls: draw(1, 3), PanicAt: gap, SkipEvery: draw(-6, 6), FailEvery: draw(-9, 9), Thread: draw(-12, 1)}
		n.Spec = flowunit.Spec{Concurrent: n.Calls > 1, Tuning: flowunit.Tuning{Waits: draw(0, 3) == 0, Batch: draw(-2, 4), BatchWait: time.Duration(draw(0, 1)) * time.Millisecond}}
		n.Spec.Kind = []flowunit.Kind{flowunit.Map, flowunit.Map, flowunit.Stream, flowunit.Stream, flowunit.FreeStream, flowunit.Condition, flowunit.Condition, flowunit.Expand, flowunit.Expand}[draw(0, 8)]
		if in.sibling != nil && draw(0, 1) == 0 {
			n.From, n.Merges, in = append(n.From, partner(in.sibling)...), true, in.outer
		}
		if in.closable && draw(0, 2) == 0 {
			n.Spec.Kind = flowunit.Collapse
		}
		if !n.Merges && n.outputs() == 1 && draw(0, 1) == 0 {
			n.From = append(n.From, partner(in)...)
		}
		for range n.From {
			n.Limits = append(n.Limits, draw(1, longest))
		}
		out := []*scope{in}
		switch single := len(n.From) == 1; n.Spec.Kind {
		case flowunit.Map:
			n.Batches = single && draw(0, 1) == 0
		case flowunit.Stream:
			n.Hold = draw(0, 6)
		case flowunit.FreeStream:
			// Where a stream stops early, it is a matter of timing which errors a lone item holds back.
			if n.Pairs = single && !panics && draw(0, 1) == 0; n.Pairs {
				n.Limits[0]++
			}
			out[0] = &scope{outer: in.outer, closable: in.closable, depth: in.depth}
		case flowunit.Condition:
			out = []*scope{{outer: in, depth: in.depth}, {outer: in, depth: in.depth}}
			out[0].sibling, out[1].sibling = out[1], out[0]
		case flowunit.Expand:
			out = slices.Repeat([]*scope{{outer: in, closable: true, depth: in.depth + 1}}, 2)
		case flowunit.Collapse:
			out[0] = in.outer
		}
		if n.Drops = drops && draw(0, 1) == 0; panics {
			n.PanicAt = draw(0, 150)
		}
		g.Nodes = append(g.Nodes, n)
		for port, s := range out {
			g.wires = append(g.wires, wire{n.Name + []string{".out", ".other"}[port], s})
		}
	}
	return g
}

// length differs between streams, so that a panic may end some and spare others.
func (g randomGraph) length(name string) int { return g.Length / (1 + slices.Index(g.Streams, name)) }

func (n randomNode) process(c call) error {
	sum := c.sum()
	if n.Pairs {
		sum += c.all(0)[1]
	}
	switch result := n.fate(sum); {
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
	case n.Spec.Kind == flowunit.Expand:
		for i := range result % 5 {
			_ = c.put(result + i)
		}
	case n.Spec.Kind == flowunit.Condition:
		return c.putOn(result%2, result)
	default:
		return c.put(result)
	}
	return nil
}

func (g randomGraph) build(r *rig) {
	r.source("n0", endless, g.Streams...).process = func(c call) error { return counter(g.length(c.stream()))(c) }
	for _, n := range g.Nodes {
		n.build(r, g.wires)
	}
	for _, w := range g.wires {
		tap := r.sink(tapOf(w), flowunit.Spec{Kind: flowunit.Stream, SeesErrors: true, PerSource: true}, func(c call) error {
			if c.Err() == nil {
				return collect(c)
			}
			r.record(tapOf(w)+"/"+c.stream(), failed)
			return nil
		})
		r.ConnectLimited(w.name+" -> "+tap.graph.Name, 40)
	}
}

func tapOf(w wire) string { return fmt.Sprintf("tap-%x", w.name) }

func (n randomNode) build(r *rig, wires []wire) {
	var u *unit
	ports := []string{"in", "in"}
	switch {
	case n.Batches:
		u = &r.batcher(n.Name, n.Spec, n.process).unit
	case n.outputs() == 2:
		u = r.fork(n.Name, n.Spec, n.process)
	case len(n.From) == 1 || n.Merges:
		u = r.pipe(n.Name, n.Spec, n.process)
	default:
		u, ports[1] = r.join(n.Name, n.Spec, n.process), "b"
	}
	if u.graph.Set("concurrency", n.Calls); n.Hold > 0 {
		u.start = holding(n.Hold, n.process)
	}
	if n.Pairs {
		u.graph.Set("when", stream.Require(0, 2))
	}
	if n.Thread >= 0 {
		u.graph.Set("thread", n.Thread)
	}
	connect := r.ConnectLimited
	if n.Drops {
		connect = r.ConnectDropping
	}
	for i, from := range n.From {
		connect(fmt.Sprintf("%s -> %s.%s", wires[from].name, n.Name, ports[i]), n.Limits[i])
	}
}

func TestRandomGraphsAgreeWithASequentialInterpreter(t *testing.T) {
	for seed := 0; seed < *seeds && !t.Failed(); seed++ {
		g := drawGraph(seed, false)
		inRig(t, g.Workers, func(r *rig) {
			defer g.explain(r, seed)
			g.build(r)
			_ = r.start().Wait()
			for _, name := range g.Streams {
				wires := g.interpret(g.length(name))
				cut := slices.ContainsFunc(wires, func(l list) bool { return l.cut })
				for i, w := range g.wires {
					key, want := tapOf(w)+"/"+name, wires[i].flat()
					if cut { // how far the source had come is a matter of timing
						want = want[:min(len(want), len(r.got[key]))]
					}
					r.want(key, want...)
					if end, ended := r.ends[key]; !ended || !cut && end != nil || wires[i].cut && end == nil {
						r.t.Errorf("%s: ended %v, with %v", w.name, ended, end)
					}
				}
			}
		})
	}
}

// What is dropped is a matter of timing, but the source must never be held up or cut short, and nothing may leak.
func TestRandomGraphsThatDropRunToTheirEnd(t *testing.T) {
	for seed := 0; seed < *seeds && !t.Failed(); seed++ {
		g := drawGraph(seed, true)
		for i := range g.Nodes {
			g.Nodes[i].PanicAt = gap
		}
		inRig(t, g.Workers, func(r *rig) {
			defer g.explain(r, seed)
			g.build(r)
			_ = r.start().Wait()
			for _, name := range g.Streams {
				r.want("n0/"+name, upTo(g.length(name))...)
				for _, w := range g.wires {
					if end, ended := r.ends[tapOf(w)+"/"+name]; !ended || end != nil {
						r.t.Errorf("%s: ended %v, with %v", w.name, ended, end)
					}
				}
			}
		})
	}
}

func TestRandomGraphsReleaseEverythingWhenStopped(t *testing.T) {
	for seed := 0; seed < *seeds && !t.Failed(); seed++ {
		g := drawGraph(seed, seed%3 == 0)
		inRig(t, g.Workers, func(r *rig) {
			defer g.explain(r, seed)
			g.Length = 300
			g.build(r)
			enough := make(chan struct{})
			r.sink("watch", mapKind, when(func(c call) error {
				if c.stream() == "a" {
					close(enough)
				}
				return nil
			}, skip, seed%20))
			graph := r.start("n0 -> watch")
			select {
			case <-enough:
			case <-time.After(time.Minute): // a panic has ended that stream
			case <-graph.Done():
			}
			[]func(){graph.Close, graph.Cancel}[seed%2]()
			_ = graph.Wait()
			equal(r, "things that are still open", r.live.Load(), 0)
		})
	}
}

func (g randomGraph) explain(r *rig, seed int) {
	if r.t.Failed() {
		r.t.Logf("seed %d, %d workers, length %d", seed, g.Workers, g.Length)
		for _, n := range g.Nodes {
			r.t.Logf("%+v", n)
		}
	}
}
