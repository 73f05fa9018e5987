package wall

import (
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/scheduler"
)

const (
	// figureSpan is the least time that a node's figures are measured over, once the graph is that old.
	figureSpan = 3 * time.Second
	// leastLoad is the cores that a graph must use for any node to be called its busiest,
	// and nearlyFull the share of the workers at which that is a bottleneck.
	leastLoad, nearlyFull = 0.05, 0.8
	// room holds the place of a line of figures, which the page writes.
	room = "....................."
)

// gauge measures the current graph, only when it is asked. The zero value has none.
type gauge struct {
	workers      atomic.Int64
	mu           sync.Mutex
	graph        *scheduler.Graph
	id           string
	svg          func() string
	older, newer sample
}

type sample struct {
	at    time.Time
	nodes []scheduler.NodeStats
}

type graphFigures struct {
	// ID changes with the graph. A request with ?drawn=ID gets no SVG while it has not.
	ID    string        `json:"id"`
	SVG   string        `json:"svg,omitempty"`
	Nodes []nodeFigures `json:"nodes"`
}

type nodeFigures struct {
	Name   string `json:"name"`
	Device string `json:"device"`
	// Rate is items a second, Seconds the time for one, and Cores the time in its calls over the time gone by.
	Rate    float64 `json:"rate"`
	Seconds float64 `json:"seconds"`
	Cores   float64 `json:"cores"`
	Queued  int     `json:"queued"`
	// Waits says that most of its time is not the CPU's.
	Waits bool `json:"waits"`
	// Busiest marks the node that computes most. It is a Bottleneck too if the workers are nearly full, or its queue stays.
	Busiest    bool `json:"busiest"`
	Bottleneck bool `json:"bottleneck"`
}

// Show makes a plan, and the graph that was started of it, the one that is drawn.
func (w *Wall) Show(plan *graphs.Plan, graph *scheduler.Graph) {
	w.feeds.forgetRules()
	g := &w.gauge
	g.mu.Lock()
	defer g.mu.Unlock()
	now := sample{time.Now(), graph.Stats().Nodes}
	g.graph, g.id, g.older, g.newer = graph, strconv.FormatInt(now.at.UnixNano(), 36), now, now
	g.svg = sync.OnceValue(func() string { return plan.Draw(room, room).SVG() })
}

func (w *Wall) serveGraph(out http.ResponseWriter, r *http.Request) {
	figures, svg := w.gauge.read(time.Now())
	if svg == nil {
		refuse(out, http.StatusServiceUnavailable, "the graph is not open yet")
		return
	}
	if r.URL.Query().Get("drawn") != figures.ID {
		figures.SVG = svg()
	}
	_ = w.send(out, func() error { reply(out, http.StatusOK, figures); return nil }) // the viewer has gone
}

func (g *gauge) read(at time.Time) (graphFigures, func() string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.graph == nil {
		return graphFigures{}, nil
	}
	now := sample{at, g.graph.Stats().Nodes}
	if at.Sub(g.newer.at) >= figureSpan {
		g.older, g.newer = g.newer, now
	}
	figures := graphFigures{ID: g.id, Nodes: now.since(g.older, int(g.workers.Load()))}
	if at.Sub(g.older.at) > 4*figureSpan { // nobody was looking, and the next answer should be about now
		g.older = now
	}
	return figures, g.svg
}

func (s sample) since(before sample, workers int) []nodeFigures {
	span := max(s.at.Sub(before.at), time.Millisecond).Seconds()
	nodes, busiest, load := make([]nodeFigures, len(s.nodes)), -1, 0.0
	for i, node := range s.nodes {
		items, busy := float64(node.Items-before.nodes[i].Items), (node.Busy - before.nodes[i].Busy).Seconds()
		nodes[i] = nodeFigures{
			Name: node.Name, Device: node.Device, Queued: node.Queued, Waits: node.Waits,
			Rate: items / span, Seconds: busy / max(items, 1), Cores: busy / span,
		}
		if !node.Waits {
			if load += nodes[i].Cores; busiest < 0 || nodes[i].Cores > nodes[busiest].Cores {
				busiest = i
			}
		}
	}
	if load >= leastLoad {
		nodes[busiest].Busiest = true
		nodes[busiest].Bottleneck = workers > 0 && load >= nearlyFull*float64(workers) || min(nodes[busiest].Queued, before.nodes[busiest].Queued) > 0
	}
	return nodes
}
