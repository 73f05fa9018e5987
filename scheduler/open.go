package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/scheduler/event"
	"github.com/frameloom/frameloom/stream"
)

// NodeError is the failure of a node to open, reset or close.
type NodeError struct {
	Node string
	Err  error
}

func (e *NodeError) Error() string { return fmt.Sprintf("%v (node %s)", e.Err, e.Node) }
func (e *NodeError) Unwrap() error { return e.Err }

const (
	// mostWaiting is the default concurrency of a unit that waits, which no CPU budget bounds.
	mostWaiting = 64
	// longestBurst bounds the items that a quick unit works through in one turn.
	longestBurst = 64
)

func (g *Graph) open() error {
	steps := g.plan.Steps
	if slices.ContainsFunc(steps, (*graphs.Step).Opened) {
		return errors.New("a checked graph runs once; check it again for another run")
	}
	files := &flowunit.Files{}
	for _, file := range g.plan.Files {
		files.Reads(file)
	}
	siblings, sources := map[*flowunit.Instance][]*graphs.Step{}, map[*graphs.Step]*source{}
	for _, step := range steps {
		siblings[step.Instance] = append(siblings[step.Instance], step)
		if step.Kind == flowunit.Source {
			sources[step] = &source{graph: g, flows: map[*flow]bool{}, names: map[string]*stream.Stream{}, restarts: map[string]*event.Timer{}}
			g.sources = append(g.sources, sources[step])
		}
	}
	sites, err := g.engine.devices.place(steps)
	if err != nil {
		return err
	}
	nodes := map[*flowunit.Instance]*node{}
	for _, step := range steps {
		n := nodes[step.Instance]
		if n == nil {
			n = g.newNode(siblings[step.Instance])
			err := g.settle(n, step, sites[step.Instance])
			if err == nil {
				err = g.openNode(n, siblings[step.Instance], sources, files)
			}
			if err != nil {
				return &NodeError{step.Node, err}
			}
			nodes[step.Instance] = n
		}
		e, err := g.newEntry(step, n, sources[step.Source])
		if err != nil {
			return &NodeError{step.Name, err}
		}
		g.connect(e)
	}
	if err := g.list(); err != nil {
		return err
	}
	return g.ctx.Err()
}

func (g *Graph) newNode(steps []*graphs.Step) *node {
	n := &node{Instance: steps[0].Instance, name: steps[0].Node, engine: g.engine, thread: graphs.NoThread}
	for _, step := range slices.Backward(steps) {
		if step.Thread != graphs.NoThread {
			n.thread = step.Thread
		}
	}
	return n
}

// settle opens a node's devices, and makes what its unit is given when it opens.
func (g *Graph) settle(n *node, step *graphs.Step, at site) error {
	e := g.engine
	own, err := e.devices.open(at)
	if err != nil {
		return err
	}
	n.site, n.setting = at, &flowunit.Node{
		Name: step.Node, Source: step.Source.Name, Context: g.ctx, Closing: g.closing, Log: e.log, Devices: own, Device: own[0], Host: e.devices.host,
		Workers: e.workers, Concurrency: step.Concurrency, Now: e.clock.Now, Metrics: e.meters.Set, Resources: &e.resources,
	}
	if at.kind() != device.CPU && !at.hasMemory() {
		n.setting.Accelerator = at[0].Name
	}
	return nil
}

// targets returns the devices that each of a step's inputs is moved to.
func (g *Graph) targets(step *graphs.Step, n *node) ([][]device.Device, error) {
	targets := make([][]device.Device, len(step.Inputs))
	for i, port := range step.Inputs {
		switch port.Device {
		case flowunit.AnyDevice:
		case "", n.setting.Device.Kind():
			targets[i] = n.setting.Devices
		default:
			at, err := g.engine.devices.find(string(port.Device), true)
			if err == nil {
				targets[i], err = g.engine.devices.open(at)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return targets, nil
}

func (g *Graph) openNode(n *node, steps []*graphs.Step, sources map[*graphs.Step]*source, files *flowunit.Files) error {
	n.setting.Files = files
	for _, step := range steps {
		if s := sources[step.Source]; s != nil && len(s.entries) > 0 && s.entries[0].node.setting.Tuning.Live {
			n.setting.Live = true
		}
		if s := sources[step]; s != nil {
			n.setting.AddStream, n.setting.Tuning.Endless = s.add, step.Served
		}
	}
	level := slog.LevelDebug
	if n.site.kind() != device.CPU {
		level = slog.LevelInfo
	}
	g.engine.log.Log(g.ctx, level, "opening", "node", n.name, "device", n.site.String())
	g.nodes = append(g.nodes, n)
	return n.hook(func() error { return n.Open(n.setting) })
}

func (g *Graph) newEntry(step *graphs.Step, n *node, s *source) (*entry, error) {
	engine, tuning := g.engine, n.setting.Tuning
	targets, err := g.targets(step, n)
	if err != nil {
		return nil, err
	}
	offloaded := n.site.kind() != device.CPU
	tuning.Waits = tuning.Waits || offloaded
	stateless := step.Kind.Stateless()
	e := &entry{
		unit: step.Entry(targets, step.Depth), step: step, node: n, engine: engine, graph: g, source: s,
		layout: stream.Layout{
			Node: step.Name, Ports: len(step.Inputs), Depth: step.Depth,
			Merges: step.Role == graphs.Merge, Gathers: step.Kind == flowunit.Collapse, Stateful: !stateless,
		},
		priority: step.Priority, batch: max(1, cmp.Or(step.Batch, tuning.Batch)), batchWait: cmp.Or(step.BatchWait, tuning.BatchWait), concurrency: 1,
		stateless: stateless, decodes: step.Kind == flowunit.FreeStream,
		// An entry point that only takes in what another one uses, such as packets for clips, is not where results end.
		sink:  step.Role == graphs.Written && len(step.Instance.Outputs) == 0,
		stats: NodeStats{Name: step.Name, Device: n.site.String()}, timer: engine.loop.NewTimer(),
	}
	if step.Concurrent {
		if e.concurrency = engine.workers; tuning.Waits {
			e.concurrency = mostWaiting
		}
		if offloaded && stateless { // one call's copies overlap another's work, and more would only split batches
			e.concurrency = 2 * len(n.site)
		}
		e.concurrency = cmp.Or(tuning.Calls, step.Concurrency, e.concurrency)
	}
	if e.batch == 1 && !tuning.Waits && !step.Batches() && !e.decodes && step.Kind != flowunit.Expand {
		e.burst = longestBurst
	}
	if step.Kind == flowunit.Source {
		// One more than the workers keeps them busy while a stream's last items are written.
		s.most, s.endless = cmp.Or(max(0, tuning.Streams), engine.workers+1), tuning.Endless
		if step.Concurrent && tuning.Waits { // each stream may wait in a call of its own, for as long as it likes
			e.concurrency = cmp.Or(step.Concurrency, math.MaxInt)
		}
	}
	for port, link := range step.Links {
		if step.Inputs[port].Spare && !e.layout.Merges {
			e.layout.Spare = append(e.layout.Spare, port)
		}
		e.in = append(e.in, &edge{
			Link: link, from: g.entryOf[link.From], to: e, port: port, limit: link.Room(e.batch),
			name: fmt.Sprintf("%s.%s -> %s.%s", link.From.Name, link.From.Outputs[link.Port].Name, step.Name, step.Inputs[port].Name),
		})
	}
	e.findEntrances(targets)
	engine.mu.Lock()
	defer engine.mu.Unlock()
	g.places = max(g.places, e.places)
	if step.Role == graphs.Written {
		engine.meters.NodeErrors.WithLabelValues(step.Node) // so that it starts at 0
		e.processTime, e.batchSize = engine.meters.processTime.Of(step.Name), engine.meters.batchSize.Of(step.Name)
	}
	if n.entries = append(n.entries, e); !tuning.Waits || step.Thread != graphs.NoThread {
		e.crew = engine.crewOf(step.Thread)
	}
	return e, nil
}

// connect makes an entry point part of the graph.
func (g *Graph) connect(e *entry) {
	s := e.source
	e.index, s.entries = len(s.entries), append(s.entries, e)
	g.entries, g.entryOf[e.step] = append(g.entries, e), e
	if e.sink {
		s.sinks = append(s.sinks, e)
	}
	for _, ed := range e.in {
		from := ed.from
		// A burst leaves half of an edge for the next, and so there are none under the default limits.
		e.burst, from.burst = min(e.burst, ed.limit/2), min(from.burst, ed.limit/2)
		if from.source == s {
			from.out = append(from.out, ed)
		} else {
			from.abroad, from.burst, g.crossed = append(from.abroad, ed), 0, true
			from.source.exports, s.imports = append(from.source.exports, ed), append(s.imports, ed)
		}
	}
}
