package flowunit

import (
	"slices"

	"github.com/frameloom/frameloom/stream"
)

// Point is an entry point of one node, as the checker sees it.
type Point struct {
	*Instance
	// EntryName is empty for the unit's own entry point.
	EntryName string
	// Kind is [FreeStream] for any that has a condition.
	Kind Kind
	When *stream.Condition
	// Inputs are, after [Point.Bind], those that are connected.
	Inputs, Outputs []Port

	handler any
}

// Points returns the entry points of an instance that has its [Instance.Shape].
func (in *Instance) Points() (points []*Point) {
	for _, entry := range in.entries(in.Unit) {
		p := &Point{
			Instance: in, EntryName: entry.Name, Kind: entry.Kind, handler: entry.Handler,
			Inputs: portsOf(in.Inputs, entry.Name), Outputs: portsOf(in.Outputs, entry.Name),
		}
		if entry.When != nil {
			p.SetWhen(entry.When)
		}
		points = append(points, p)
	}
	return points
}

// SetWhen gives a condition to an entry point whose kind [Kind.Counts].
func (p *Point) SetWhen(when *stream.Condition) {
	if p.Kind == Map {
		p.handler = sharedState{p.handler}
	}
	p.Kind, p.When = FreeStream, when
}

// sharedState runs a map unit as a free stream unit, with one state for all streams.
type sharedState struct{ handler any }

func (s sharedState) Start(*stream.Stream) (Processor, error) { return s, nil }

func (s sharedState) Process(item Item) error {
	if processor, ok := s.handler.(Processor); ok {
		return processor.Process(item)
	}
	return s.handler.(BatchProcessor).ProcessBatch([]Item{item})
}

func (s sharedState) End(item Item) error {
	if ender, ok := s.handler.(Ender); ok {
		return ender.End(item)
	}
	return nil
}

// Bind leaves out the inputs that are not connected, and ties the unit's port fields to the rest.
func (p *Point) Bind(connected func(input int) bool) {
	i := -1
	p.Inputs = slices.DeleteFunc(p.Inputs, func(Port) bool { i++; return !connected(i) })
	for _, ports := range [][]Port{p.Inputs, p.Outputs} {
		for i, port := range ports {
			*port.binding = binding{p, i}
		}
	}
}

// List returns the streams that an open source begins with.
func (p *Point) List() (streams []*stream.Stream, err error) {
	if lister, ok := p.handler.(Lister); ok {
		err = p.guard(func() (err error) {
			streams, err = lister.List()
			return err
		})
	}
	return streams, err
}
