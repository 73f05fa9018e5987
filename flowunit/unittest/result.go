package unittest

import (
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/stream"
)

// Result is what came of a run. [Out] reads its outputs.
type Result struct {
	// Errors are those of items, of streams and of closing the unit, in order.
	Errors []error

	t       testing.TB
	outputs []*collector
	most    int
	enough  chan struct{}
}

// Output is what left one port.
type Output[T any] struct {
	// Values are read-only, and valid until the test ends. Stamps has the frame number and time of each.
	Values []T
	Stamps []stream.Stamp
	// Parts has the values by the input that they come of, where the output is an expand's or the inputs were [Parts].
	Parts [][]T
	// Skips are the places of the inputs that left a gap; a source or a free stream unit has none.
	// Failed are the places where an error stands. Of sub-streams, both count whole ones.
	Skips, Failed []int
}

// Out returns what left a port. The test ends if there is no such port, or if it gave something other than a T.
func Out[T any](result *Result, port string) (out Output[T]) {
	result.t.Helper()
	c := result.output(port)
	out.Stamps, out.Failed, out.Skips = c.stamps, c.failed, c.skips()
	if c.nested {
		out.Parts = make([][]T, c.inputs)
	}
	for i, kept := range c.values {
		value, ok := kept.Get().(T)
		if !ok && kept.Get() != nil {
			result.t.Fatalf("the output %s gave a %T, not a %s", c.port, kept.Get(), reflect.TypeFor[T]())
		}
		if out.Values = append(out.Values, value); c.nested {
			out.Parts[c.places[i]] = append(out.Parts[c.places[i]], value)
		}
	}
	return out
}

func (r *Result) output(port string) *collector {
	r.t.Helper()
	var names []string
	for _, c := range r.outputs {
		if names = append(names, c.port); c.port == port || port == "" && len(r.outputs) == 1 {
			return c
		}
	}
	r.t.Fatalf("there is no output %q; the unit has %q", port, names)
	return nil
}

// watch puts a collector on each output of the unit.
func (r *Result) watch(plan *graphs.Plan, unit []*graphs.Step, inputs int) error {
	if len(unit) == 0 {
		return errors.New("it is a composite, which is a graph: test its parts, or run it with package frameloom")
	}
	for _, step := range unit {
		for i, port := range step.Outputs {
			c, output := &collector{result: r, port: port.Name, inputs: inputs, seen: map[int]bool{}}, graphs.Output{From: step, Port: i}
			c.counted = step.Kind != flowunit.Source && step.Kind != flowunit.FreeStream
			r.outputs = append(r.outputs, c)
			if err := observe(plan, output, flowunit.Spec{Kind: flowunit.Stream, SeesErrors: true, PerSource: true}, c); err != nil {
				return err
			}
			if c.nested = plan.Steps[len(plan.Steps)-1].Depth > 0; c.nested {
				if err := observe(plan, output, flowunit.Spec{Kind: flowunit.Stream}, &starts{collector: c}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (r *Result) release() {
	for _, c := range r.outputs {
		for _, kept := range c.values {
			kept.Release()
		}
	}
}

func observe(plan *graphs.Plan, output graphs.Output, spec flowunit.Spec, unit any) error {
	spec.Name = "observer"
	sink, err := flowunit.Adopt(spec, unit)
	if err != nil {
		return err
	}
	return plan.Observe(sink, output)
}

// collector keeps what leaves one output.
type collector struct {
	In flowunit.In[any]

	result          *Result
	port            string
	inputs          int
	counted, nested bool

	values         []flowunit.Kept[any]
	stamps         []stream.Stamp
	places, failed []int
	seen           map[int]bool // the places that have a value or, if nested, a sub-stream
	cutShort       bool
}

func placeOf(at stream.Lineage) int {
	for at.Stream.Depth > 0 {
		at = at.Stream.Parent
	}
	return int(at.Index)
}

func (c *collector) Start(*stream.Stream) (flowunit.Processor, error) { return c, nil }

func (c *collector) Process(item flowunit.Item) error {
	at, most := placeOf(item.Lineage()), c.result.most
	switch {
	case item.Err() != nil:
		c.failed = append(c.failed, at)
	case most <= 0 || len(c.values) < most:
		c.values, c.stamps, c.places = append(c.values, c.In.Keep(item)), append(c.stamps, item.Stamp()), append(c.places, at)
	default:
		c.cutShort = true
	}
	if most > 0 && len(c.values) == most {
		select {
		case c.result.enough <- struct{}{}:
		default:
		}
	}
	return item.Err()
}

func (c *collector) End(item flowunit.Item) error {
	c.cutShort = c.cutShort || item.Err() != nil
	return nil
}

// skips finds the gaps, which no unit sees, as the places that have nothing else.
func (c *collector) skips() (skips []int) {
	last := -1
	for _, at := range slices.Concat(c.places, c.failed) {
		c.seen[at], last = true, max(last, at)
	}
	if !c.cutShort {
		last = c.inputs
	}
	for at := range last {
		if c.counted && !c.seen[at] {
			skips = append(skips, at)
		}
	}
	return skips
}

type discard struct {
	In flowunit.In[any] `device:"any"`
}

func (*discard) Process(flowunit.Item) error { return nil }

// starts tells an empty sub-stream from a skipped item.
type starts struct {
	discard
	collector *collector
}

func (s *starts) Start(sub *stream.Stream) (flowunit.Processor, error) {
	s.collector.seen[placeOf(sub.Parent)] = true
	return s, nil
}
