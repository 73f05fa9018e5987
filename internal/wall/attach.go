package wall

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/media"
)

var (
	frameType   = reflect.TypeFor[*media.Frame]()
	objectsType = reflect.TypeFor[*media.Objects]()
	eventsType  = reflect.TypeFor[*media.Events]()
)

// Attach has the wall watch a plan that has not started. For each source it shows the last objects
// that can be matched with the frames that they were found in, or else the first frames alone.
// If units hide things in the frames, it shows those of the last such unit, with or without objects.
func (w *Wall) Attach(plan *graphs.Plan) error {
	for _, source := range slices.Clone(plan.Steps) {
		if source.Source == source && source.Role == graphs.Written {
			if err := w.attach(plan, source); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Wall) attach(plan *graphs.Plan, source *graphs.Step) error {
	frames, objects := outputs(plan, source, frameType), outputs(plan, source, objectsType)
	// Analysed frames are counted where they first have objects, before anything can filter them out.
	if counted := slices.Concat(objects, frames); len(counted) > 0 {
		if err := observe(plan, &counter{wall: w}, counted[0]); err != nil {
			return err
		}
	}
	if err := w.attachEvents(plan, source); err != nil {
		return err
	}
	found, shown, boxed := choose(frames, objects)
	if len(objects) > 0 {
		if err := observe(plan, &reporter{wall: w}, found); err != nil {
			return err
		}
	}
	switch {
	case boxed:
		return observe(plan, &boxedTap{tap: tap{wall: w}}, shown, found)
	case len(frames) > 0:
		return observe(plan, &plainTap{tap: tap{wall: w}}, shown)
	}
	return nil
}

// choose returns the objects to report and the frames to show, and whether the one can be drawn on the other.
func choose(frames, objects []graphs.Output) (found, shown graphs.Output, boxed bool) {
	var hidden graphs.Output
	for _, output := range frames {
		if output.From.Hides {
			hidden = output
		}
	}
	for _, found := range slices.Backward(objects) {
		in, ok := foundIn(found)
		if shown := cmp.Or(hidden, in); ok && linesUp(shown, in) && matches(shown, found) {
			return found, shown, true
		}
	}
	if len(objects) > 0 {
		found = objects[len(objects)-1]
	}
	if len(frames) > 0 {
		shown = cmp.Or(hidden, frames[0])
	}
	return found, shown, false
}

// linesUp reports whether things lie in the same places in the shown frames as in some others.
func linesUp(shown, other graphs.Output) bool {
	for step := shown.From; shown != other; step = shown.From {
		if !step.Hides || takes(step, frameType) < 0 {
			return false
		}
		if i := takes(step, objectsType); i >= 0 {
			if in, _ := foundIn(step.Links[i].Output); in == other {
				return true
			}
		}
		shown = step.Links[takes(step, frameType)].Output
	}
	return true
}

// takes returns a step's first input of a type, or -1.
func takes(step *graphs.Step, carried reflect.Type) int {
	return slices.IndexFunc(step.Links, func(link graphs.Link) bool { return link.Type() == carried })
}

// outputs returns those that carry a type for a source's whole frames, producers first.
// A condition's are left out, since each has only some of the frames.
func outputs(plan *graphs.Plan, source *graphs.Step, carried reflect.Type) (list []graphs.Output) {
	for _, step := range plan.Steps {
		for i := range step.Outputs {
			output := graphs.Output{From: step, Port: i}
			if step.Source != source || step.Kind == flowunit.Condition || output.Type() != carried {
				continue
			}
			if watcher, err := trial(&counter{}, output); err == nil && watcher.Depth == 0 {
				list = append(list, output)
			}
		}
	}
	return list
}

// foundIn returns the frames that the boxes of some objects refer to: the nearest before the node that made them.
func foundIn(objects graphs.Output) (graphs.Output, bool) {
	for step := objects.From; len(step.Links) > 0; {
		found, frames := takes(step, objectsType), takes(step, frameType)
		if found < 0 && frames >= 0 && step.Depth == 0 {
			return step.Links[frames].Output, true
		}
		step = step.Links[max(0, found)].From
	}
	return graphs.Output{}, false
}

func matches(frames, objects graphs.Output) bool {
	_, err := trial(&boxedTap{}, frames, objects)
	return err == nil
}

func trial(unit any, outputs ...graphs.Output) (*graphs.Step, error) {
	sink, err := adopt(unit)
	if err != nil {
		return nil, err
	}
	return graphs.Watcher(sink, outputs...)
}

func observe(plan *graphs.Plan, unit any, outputs ...graphs.Output) error {
	sink, err := adopt(unit)
	if err != nil {
		return err
	}
	return plan.Observe(sink, outputs...)
}

func adopt(unit any) (*flowunit.Instance, error) {
	return flowunit.Adopt(flowunit.Spec{Name: "wall"}, unit)
}
