package scheduler

import (
	"slices"
	"time"

	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/stream"
)

// gate is the one queue of the edges that drop together. An item stays there,
// where a newer one can displace it, until a consumer is about to be called;
// it then goes to all of them.
type gate struct {
	stream.Backlog
	flow  *flow
	edges []*edge
	limit int
	// simple says that some consumer has no other input. Only those then pull, since only they can tell when they need an item.
	simple bool
}

func (ed *edge) dropsFor(s *stream.Stream) bool {
	return ed.Drops == graphs.DropsAll || ed.Drops == graphs.DropsLive && s.Live
}

func (ed *edge) dropLimit() int {
	if ed.Limit == 0 {
		return max(ed.limit, ed.to.step.Inputs[ed.port].LiveLimit)
	}
	return ed.limit
}

// gateEdges moves those of the lane's edges that drop for its stream behind gates. Slots drop by themselves.
func (l *lane) gateEdges() {
	f := l.flow
	gated := func(ed *edge) bool { return ed.dropsFor(f.stream) && ed.to.step.When == nil }
	if !slices.ContainsFunc(l.out, gated) {
		return
	}
	for _, ed := range l.out {
		if !gated(ed) {
			continue
		}
		i := slices.IndexFunc(l.gates, func(g *gate) bool { return g.edges[0].Port == ed.Port && g.edges[0].Group == ed.Group })
		if i < 0 {
			i, l.gates = len(l.gates), append(l.gates, &gate{flow: f, limit: ed.dropLimit()})
		}
		g, to := l.gates[i], &f.lanes[ed.to.index]
		g.edges, g.limit, g.simple = append(g.edges, ed), min(g.limit, ed.dropLimit()), g.simple || len(ed.to.in) == 1
		if !slices.Contains(to.pulls, g) {
			to.pulls = append(to.pulls, g)
		}
	}
	l.out = slices.DeleteFunc(slices.Clone(l.out), gated)
}

func (g *gate) leadsAlong(ed *edge) bool { return slices.Contains(g.edges, ed) }

func (g *gate) push(item stream.Item) {
	if oldest, ok := g.Push(&item, g.limit); ok {
		g.flow.dropped(oldest)
	}
}

// opensFor reports whether a lane may take the gate's first item, which every consumer must have a place for.
func (g *gate) opensFor(l *lane) bool {
	if g.Len() == 0 || g.simple && len(l.entry.in) > 1 {
		return false
	}
	return !slices.ContainsFunc(g.edges, func(ed *edge) bool { return !g.flow.lanes[ed.to.index].hasRoom(ed, ed.to.batch) })
}

func (l *lane) mayPull() bool {
	return slices.ContainsFunc(l.pulls, func(g *gate) bool { return g.opensFor(l) })
}

// pull takes as much from the lane's gates as a call can use. The lane must be in its turn.
func (l *lane) pull(now time.Duration) {
	f := l.flow
	for l.mayPull() {
		for _, g := range l.pulls {
			if !g.opensFor(l) {
				continue
			}
			item := g.Pop()
			for _, ed := range g.edges[1:] {
				f.lanes[ed.to.index].receive(ed, new(item.Share()), f)
			}
			f.lanes[g.edges[0].to.index].receive(g.edges[0], &item, f)
		}
	}
	for _, g := range l.pulls {
		for _, ed := range g.edges {
			f.lanes[ed.to.index].madeRoom(now)
		}
	}
}

func (g *gate) considerConsumers(now time.Duration) {
	for _, ed := range g.edges {
		g.flow.lanes[ed.to.index].consider(now)
	}
}

// dropped accounts for an item that a newer one has displaced.
func (f *flow) dropped(item stream.Item) {
	item.Buffer.Release()
	stream.Report(item.Err, f.report)
	if f.drops == nil {
		f.drops = f.source.graph.engine.meters.Dropped.WithLabelValues(f.stream.Label(f.source.name()), "overflow")
	}
	f.drops.Inc()
}
