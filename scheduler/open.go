package scheduler

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/suggest"
	"github.com/frameloom/frameloom/stream"
)

// NodeError is the failure of a node to open or close.
type NodeError struct {
	Node string
	Err  error
}

func (e *NodeError) Error() string { return fmt.Sprintf("%v (node %s)", e.Err, e.Node) }
func (e *NodeError) Unwrap() error { return e.Err }

// mostWaiting is the default concurrency of a unit that waits, which no CPU budget bounds.
const mostWaiting = 64

func (r *Run) open(plan *graphs.Plan) error {
	files := &flowunit.Files{}
	files.Reads(plan.File)
	entries := map[*graphs.Step]*entry{}
	if slices.ContainsFunc(plan.Steps, (*graphs.Step).Opened) {
		return errors.New("a checked graph runs once; check it again for another run")
	}
	for _, step := range plan.Steps {
		e, err := r.openStep(step, files)
		if err != nil {
			return &NodeError{step.Name, err}
		}
		entries[step] = e
		r.connect(e, entries)
	}
	for _, s := range r.sources {
		var err error
		if s.pending, err = s.entries[0].step.List(); err != nil {
			return &NodeError{s.entries[0].step.Name, err}
		}
	}
	for _, s := range r.sources {
		if err := r.plan(s); err != nil {
			return err
		}
	}
	return r.ctx.Err()
}

func (r *Run) openStep(step *graphs.Step, files *flowunit.Files) (*entry, error) {
	engine := r.engine
	own, err := engine.findDevice(step.Device, step.Devices)
	if err != nil {
		return nil, err
	}
	targets := make([]device.Device, len(step.Inputs))
	for i, port := range step.Inputs {
		switch port.Device {
		case flowunit.AnyDevice:
		case "", own.Kind():
			targets[i] = own
		default:
			if targets[i], err = engine.findDevice("", []device.Kind{port.Device}); err != nil {
				return nil, err
			}
		}
	}
	node := &flowunit.Node{
		Name: step.Name, Source: step.Source.Name, Context: r.ctx, Closing: r.closing, Log: engine.log, Device: own,
		Workers: engine.workers, Files: files, Metrics: engine.metrics, Resources: &engine.resources,
	}
	engine.log.Debug("opening", "node", step.Name, "device", own.Name())
	r.opened = append(r.opened, step)
	if err := step.Open(node); err != nil {
		return nil, err
	}

	e := &entry{
		unit: step.Entry(targets), step: step, run: r, stats: NodeStats{Name: step.Name},
		batch: max(1, cmp.Or(step.Batch, node.Tuning.Batch)), batchWait: cmp.Or(step.BatchWait, node.Tuning.BatchWait),
		concurrency: 1, waits: node.Tuning.Waits,
	}
	if !step.Observer {
		e.processTime = engine.metrics.ProcessTime.WithLabelValues(step.Name)
		e.batchSize = engine.metrics.BatchSize.WithLabelValues(step.Name)
	}
	if step.Concurrent {
		if e.concurrency = engine.workers; e.waits {
			e.concurrency = mostWaiting
		}
		e.concurrency = cmp.Or(step.Concurrency, e.concurrency)
	}
	if step.Kind == flowunit.Source {
		e.source = &source{
			// One more than the workers keeps them busy while a stream's last items are written.
			most: cmp.Or(max(0, node.Tuning.Streams), engine.workers+1), flows: map[*flow]bool{},
			up: engine.metrics.SourceUp.WithLabelValues(step.Name), latency: engine.metrics.FrameLatency.WithLabelValues(step.Name),
		}
		r.sources = append(r.sources, e.source)
	}
	r.entries = append(r.entries, e)
	return e, nil
}

// findDevice returns the named device or, for no name, the best of the given kinds.
func (e *Engine) findDevice(name string, kinds []device.Kind) (device.Device, error) {
	var names []string
	for _, d := range e.devices {
		if name == d.Name() || (name == "" || name == string(d.Kind())) && slices.Contains(kinds, d.Kind()) {
			return d, nil
		}
		names = append(names, d.Name())
	}
	if name == "" {
		return nil, fmt.Errorf("there is no device of the kinds %q", kinds)
	}
	return nil, flowunit.Invalid(fmt.Errorf("there is no device %q%s", name, suggest.Hint(name, names)))
}

func (r *Run) connect(e *entry, entries map[*graphs.Step]*entry) {
	step := e.step
	s := entries[step.Source].source
	e.source, e.index = s, len(s.entries)
	s.entries = append(s.entries, e)
	if e.isSink() {
		s.sinks = append(s.sinks, e)
	}
	for port, link := range step.Links {
		ed := &edge{
			name: fmt.Sprintf("%s.%s -> %s.%s", link.From.Name, link.From.Outputs[link.Port].Name, step.Name, step.Inputs[port].Name),
			from: entries[link.From], output: link.Port, to: e, port: port, limit: cmp.Or(link.Limit, max(2, e.batch)),
		}
		ed.from.out, e.in = append(ed.from.out, ed), append(e.in, ed)
	}
}

// plan lets the sinks see the streams, and drops those whose results they all have.
func (r *Run) plan(s *source) error {
	// Each digest covers a node and all before it. The source's own options only choose the streams.
	settings := make([]string, len(s.entries))
	have := map[*stream.Stream]int{} // how many sinks have it
	for _, e := range s.entries[1:] {
		upstream := ""
		for _, ed := range e.in {
			upstream += fmt.Sprint(settings[ed.from.index], ".", ed.output, " ")
		}
		settings[e.index] = fmt.Sprintf("%x", sha256.Sum256([]byte(upstream+e.step.Settings())))
		if !e.isSink() {
			continue
		}
		done, err := e.step.Plan(flowunit.Plan{Streams: s.pending, Settings: upstream})
		if err != nil {
			return &NodeError{e.step.Name, err}
		}
		counted := map[*stream.Stream]bool{}
		for _, st := range done {
			if !counted[st] {
				counted[st] = true
				have[st]++
			}
		}
	}
	listed := len(s.pending)
	s.pending = slices.DeleteFunc(slices.Clone(s.pending), func(st *stream.Stream) bool { return have[st] > 0 && have[st] == len(s.sinks) })
	r.stats.Streams += listed
	r.stats.Skipped += listed - len(s.pending)
	return nil
}
