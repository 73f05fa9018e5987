package flowunit

import (
	"reflect"

	"github.com/frameloom/frameloom/stream"
)

// merge passes on the one item that its lane has taken of several branches.
type merge struct {
	In  Ins[any] `device:"any"`
	Out Out[any]
}

func (m *merge) Process(item Item) error {
	m.Out.Forward(item, m.In[0])
	return nil
}

// MergePoint returns the entry point that stands where some branches of a condition lead to one input of a type.
func MergePoint(branches int, t reflect.Type) *Point {
	instance, _ := Adopt(Spec{Name: "merge"}, &merge{})
	_ = instance.Shape(func(Port, bool) int { return branches }) // numbers are never the same
	point := instance.Points()[0]
	for i := range point.Inputs {
		point.Inputs[i].Type = t
	}
	point.Outputs[0].Type, point.Outputs[0].Like = t, point.Inputs[0].Name
	return point
}

// host has a graph's input ports. It is never called: the engine puts what the host feeds on its edges.
type host struct {
	Ports Outs[any]

	names []string
}

func (h *host) PortNames(string) []string { return h.names }

func (*host) Start(*stream.Stream) (Processor, error) { return nil, ErrClosed }

// HostPoint returns the source that stands for a graph's input ports.
func HostPoint(names []string) (*Point, error) {
	instance, _ := Adopt(Spec{Name: "input", Kind: Source, Tuning: Tuning{Endless: true}}, &host{names: names})
	if err := instance.Shape(nil); err != nil {
		return nil, err
	}
	return instance.Points()[0], nil
}
