// Package unittest runs one unit alone, on the real engine, from lists of inputs.
//
//	got := unittest.Named(t, "keep_tall").With("height", 100).Run(unittest.In("objects", first, second))
//	kept := unittest.Out[*media.Objects](got, "objects")
//	// kept.Values, kept.Skips, kept.Failed and got.Errors say what came of each input.
//
// [Named] takes a registered unit, and [Of] a value. A port's name may be empty where there is no choice.
// The lists are one stream, at 25 items a second, and all of it waits before the first call, so batches are full.
//
//   - A source takes no inputs. Give one that never ends a [Unit.StopAfter].
//   - A map, stream or free stream unit takes an [In] for each port. With a `when`, the lists may differ in length.
//   - A condition skips an item on each output that it did not take.
//   - An expand's sub-streams are in [Output.Parts].
//   - A collapse takes [Parts] in place of In, and perhaps [Wholes].
//
// Outputs, frames too, stay valid until the test ends. An error that the unit returns is a result, for the
// test to look at. These fail the test, since they would go wrong in a larger graph:
//
//   - a write to anything that an input leads to, unless through [flowunit.In.Writable];
//   - a broken count rule, a panic, or a unit that has not finished after [Patience];
//   - device memory or a kept input that is never released, which is found when the test ends.
package unittest

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/device/cpu"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/scheduler"
	"github.com/frameloom/frameloom/stream"
)

// Patience is how long a unit has for its inputs, once it is open.
const Patience = time.Minute

const nodeName = "unit"

// Unit is a unit under test. Its methods return it, so that they chain.
type Unit struct {
	t        testing.TB
	name     string
	add      func(*graphs.Graph) *graphs.Node
	settings []func(*graphs.Node)
	numbered []string
	stream   stream.Stream
	engine   scheduler.Options
	most     int
}

// Named tests a registered unit. Each run has a new value of it.
func Named(t testing.TB, unit string) *Unit {
	return &Unit{t: t, name: unit, add: func(g *graphs.Graph) *graphs.Node { return g.Add(nodeName, unit) }}
}

// Of tests a struct pointer that the caller has filled in, or a [flowunit.Func]. The spec needs no name.
func Of(t testing.TB, spec flowunit.Spec, unit any) *Unit {
	return &Unit{t: t, name: cmp.Or(spec.Name, "the unit"), add: func(g *graphs.Graph) *graphs.Node { return g.AddValue(nodeName, spec, unit) }}
}

// With sets an option, as [graphs.Node.With] does.
func (u *Unit) With(option string, value any) *Unit {
	u.settings = append(u.settings, func(n *graphs.Node) { n.With(option, value) })
	return u
}

// Set sets a key of the engine's, such as "batch" or "when", as [graphs.Node.Set] does.
func (u *Unit) Set(key string, value any) *Unit {
	u.settings = append(u.settings, func(n *graphs.Node) { n.Set(key, value) })
	return u
}

// Connect gives edges to numbered outputs, of which a unit has as many as its graph connects.
func (u *Unit) Connect(outputs ...string) *Unit {
	u.numbered = append(u.numbered, outputs...)
	return u
}

// Stream gives the inputs' stream a name, metadata or per-stream options, which are those of the node "unit".
func (u *Unit) Stream(s stream.Stream) *Unit {
	u.stream = s
	return u
}

// Engine gives the engine further devices, a clock or a log. Writes are caught only in the host's memory.
func (u *Unit) Engine(options scheduler.Options) *Unit {
	u.engine = options
	return u
}

// StopAfter closes the graph once an output has given n values, and keeps no more than that of any.
func (u *Unit) StopAfter(n int) *Unit {
	u.most = n
	return u
}

// Run opens the unit, gives it the inputs, and closes it. If it cannot start, the test ends.
func (u *Unit) Run(inputs ...Input) *Result {
	u.t.Helper()
	result, err := u.Try(inputs...)
	if err != nil {
		u.t.Fatalf("%s cannot start: %v", u.name, err)
	}
	return result
}

// Try is Run for a test that expects the unit to refuse its options, or to fail to open.
func (u *Unit) Try(inputs ...Input) (*Result, error) {
	u.t.Helper()
	host, options := cpu.New(), u.engine
	options.Workers = cmp.Or(options.Workers, 1)
	options.Devices = append(slices.Clone(options.Devices), host)
	options.Log = cmp.Or(options.Log, slog.New(slog.NewTextHandler(u.t.Output(), nil)))
	result := &Result{t: u.t, enough: make(chan struct{}, 1), most: u.most}
	script, before := &script{stream: u.stream}, inUse(options.Devices)
	u.t.Cleanup(func() {
		u.t.Helper()
		result.release()
		u.checkLeaks(script.release(), options.Devices, before)
	})
	if err := script.prepare(inputs, host); err != nil {
		return nil, err
	}
	plan, err := u.plan(script, result)
	if err == nil {
		err = u.execute(plan, options, result)
	}
	if err != nil {
		return nil, err
	}
	if written := script.written(); written != "" {
		u.t.Errorf("%s wrote to %s. An input is shared with other nodes: change what Writable returns, not what Get does.", u.name, written)
	}
	for _, err := range result.Errors {
		u.checkError(err)
	}
	return result, nil
}

func (u *Unit) plan(script *script, result *Result) (*graphs.Plan, error) {
	var g graphs.Graph
	node := u.add(&g)
	for _, set := range u.settings {
		set(node)
	}
	script.addTo(&g)
	for i, port := range u.numbered {
		name := fmt.Sprint("after", i)
		g.AddValue(name, flowunit.Spec{}, &discard{})
		g.Connect(nodeName + "." + port + " -> " + name)
	}
	plan, err := g.Check(nil)
	if err != nil {
		return nil, err
	}
	steps := slices.DeleteFunc(slices.Clone(plan.Steps), func(s *graphs.Step) bool { return s.Node != nodeName })
	if err := errors.Join(script.watch(plan, steps), result.watch(plan, steps, script.rows)); err != nil {
		return nil, err
	}
	for _, step := range steps {
		step.Priority += len(plan.Steps) // behind all that feeds it, so that its calls are the same each time
	}
	return plan, nil
}

func (u *Unit) execute(plan *graphs.Plan, options scheduler.Options, result *Result) error {
	u.t.Helper()
	engine := scheduler.NewEngine(options)
	graph, err := engine.Start(u.t.Context(), plan, func(err *stream.Error) { result.Errors = append(result.Errors, err) })
	if err != nil {
		engine.Close()
		return err
	}
	for late := time.After(Patience); ; {
		select {
		case <-result.enough:
			graph.Close()
		case <-late:
			graph.Cancel() // closing the engine would wait for a call that may never return
			u.t.Fatalf("%s has not finished after %s: %v. If it is a source that never ends, use StopAfter.", u.name, Patience, graph.Stuck(0))
		case <-graph.Done():
			engine.Close()
			if closing, ok := errors.AsType[*scheduler.NodeError](graph.Wait()); ok {
				result.Errors = append(result.Errors, closing)
			}
			return nil
		}
	}
}

var (
	brokenCount = regexp.MustCompile(`\bunit owes .+, but (gave|still held) `)
	panicked    = regexp.MustCompile(`(^|: )panic: `)
)

func (u *Unit) checkError(err error) {
	u.t.Helper()
	switch {
	case errors.Is(err, stream.ErrReleased):
		u.t.Errorf("%s used an item or a kept value too late (%v). Use Keep or Hold for what is needed after the call, and release it once.", u.name, err)
	case panicked.MatchString(err.Error()):
		u.t.Errorf("%s panicked (%v). The log has the stack. For a bad input, return an error.", u.name, err)
	case brokenCount.MatchString(err.Error()):
		u.t.Errorf("%s broke its count rule (%v). Put, Skip or fail each item, and Finish those that are held; for any number of results, make its Kind FreeStream or Expand.", u.name, err)
	}
}

func inUse(devices []device.Device) (bytes []int64) {
	for _, d := range devices {
		bytes = append(bytes, d.InUse())
	}
	return bytes
}

func (u *Unit) checkLeaks(kept string, devices []device.Device, before []int64) {
	u.t.Helper()
	if kept != "" {
		u.t.Errorf("%s still keeps %s. Call Release on what Keep returns, at the latest in Close.", u.name, kept)
		return // its memory is in use too
	}
	for i, now := range inUse(devices) {
		if now > before[i] {
			u.t.Errorf("%s leaked %d bytes on %s. Put or Release all that it allocates, also when it fails or skips.", u.name, now-before[i], devices[i].Name())
		}
	}
}
