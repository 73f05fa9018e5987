package cmd

import (
	"maps"
	"reflect"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

// gauges are the outputs that say how far each source has come.
type gauges struct {
	// frames is the first output with whole frames: before any filter, and not in a branch or a sub-stream.
	frames map[*graphs.Step]graphs.Output
	// items is the source's own output.
	items map[*graphs.Step]graphs.Output
	// objects is the last with the objects of whole frames; one that reaches a sink, if any does.
	objects map[*graphs.Step]graphs.Output
}

func findGauges(plan *graphs.Plan) gauges {
	g := gauges{map[*graphs.Step]graphs.Output{}, map[*graphs.Step]graphs.Output{}, map[*graphs.Step]graphs.Output{}}
	nesting := map[*graphs.Step]int{} // the conditions and expands that a step's outputs lie within
	written, candidates := map[*graphs.Step]bool{}, map[*graphs.Step]int{}
	for _, step := range plan.Steps {
		if len(step.Links) > 0 {
			nesting[step] = nesting[step.Links[0].From]
		}
		switch {
		case step.Kind == flowunit.Condition || step.Kind == flowunit.Expand:
			nesting[step]++
		case step.Kind == flowunit.Collapse || step.Role == graphs.Merge:
			nesting[step]--
		case step.Kind == flowunit.Source && len(step.Outputs) > 0:
			g.items[step] = graphs.Output{From: step}
		}
		for i, port := range step.Outputs {
			switch output := (graphs.Output{From: step, Port: i}); {
			case nesting[step] > 0:
			case port.Type == reflect.TypeFor[*media.Frame]() && g.frames[step.Source].From == nil:
				g.frames[step.Source] = output
			case port.Type == reflect.TypeFor[*media.Objects]() && !written[step.Source]:
				g.objects[step.Source] = output
				candidates[step.Source]++
			}
		}
		for _, link := range step.Links {
			if len(step.Outputs) == 0 && step.Depth == 0 && nesting[link.From] == 0 && link.Type() == reflect.TypeFor[*media.Objects]() {
				g.objects[link.From.Source], written[link.From.Source] = link.Output, true
			}
		}
	}
	// Of several outputs with objects, none of them written, any would be a guess.
	maps.DeleteFunc(g.objects, func(source *graphs.Step, _ graphs.Output) bool { return !written[source] && candidates[source] > 1 })
	return g
}

// watcher is an observer that leaves payloads on their devices.
type watcher struct {
	In   flowunit.In[any] `device:"any"`
	item func(flowunit.Item, any)
	end  func(*stream.Stream)
}

func watch(plan *graphs.Plan, outputs map[*graphs.Step]graphs.Output, like watcher) error {
	for _, output := range outputs {
		sink, err := flowunit.Adopt(flowunit.Spec{Name: "observer", Kind: flowunit.Stream}, new(like))
		if err == nil {
			err = plan.Observe(sink, output)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *watcher) Start(st *stream.Stream) (flowunit.Processor, error) { return watching{w, st}, nil }

type watching struct {
	*watcher
	stream *stream.Stream
}

func (w watching) Process(item flowunit.Item) error {
	w.item(item, w.In.Get(item))
	return nil
}

func (w watching) Close() error {
	if w.end != nil {
		w.end(w.stream)
	}
	return nil
}
