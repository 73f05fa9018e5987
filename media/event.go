package media

import (
	"maps"
	"slices"
	"time"
)

// Events is what the rules made of one frame. Every frame has one, usually with an empty List, so it matches the frames.
type Events struct {
	// List is in the order in which things happened.
	List []Event
	// Rules are the stream's lines and zones, with their counts after this frame.
	Rules []Rule
}

// Clone returns a copy that shares nothing with e.
func (e *Events) Clone() *Events {
	clone := &Events{slices.Clone(e.List), slices.Clone(e.Rules)}
	for i, event := range clone.List {
		if event.Object != nil {
			clone.List[i].Object = new(event.Object.Clone())
		}
	}
	for i, rule := range clone.Rules {
		clone.Rules[i].Corners, clone.Rules[i].Counts = slices.Clone(rule.Corners), maps.Clone(rule.Counts)
	}
	return clone
}

// Event is one thing that happened.
type Event struct {
	// ID never repeats, not after a restart either. It has only letters, digits and hyphens.
	ID string
	// Kind is cross, enter, leave, dwell or condition, and Rule the name of the line, zone or condition.
	Kind, Rule string
	// Direction, of a crossing, is in or out.
	Direction string
	// Source, Frame and PTS are as in a result line. Time is when the frame arrived, and zero for a file.
	Source string
	Frame  int64
	PTS    time.Duration
	Time   time.Time
	// Lease is the [Source.Lease] under which it was seen.
	Lease uint64
	// Object is what did it, and nil for a condition.
	Object *Object
	// Duration is how long the object has been in the zone, or the condition has held.
	Duration time.Duration
	// Snapshot and Clip are the paths of its picture and its video, if it has them. A clip is whole only some time after the event.
	Snapshot, Clip string
}

// Rule is a line or a zone.
type Rule struct {
	// Kind is line or zone.
	Name, Kind string
	// Corners are shares of the upright picture's width and height, from its top left.
	Corners [][2]float32
	// Counts has a line's crossings so far under in and out, and a zone's objects under inside.
	Counts map[string]int64
}
