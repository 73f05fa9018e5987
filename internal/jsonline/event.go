package jsonline

import (
	"strconv"

	"github.com/frameloom/frameloom/media"
)

// AppendEvent adds an event's line, without its end, to b. It leaves out what the event does not have.
func (f *Format) AppendEvent(b []byte, e *media.Event) []byte {
	b = f.text(append(b, Start...), e.Source)
	b = append(append(append(b, `,"id":"`...), e.ID...), '"')
	b = f.text(append(b, `,"kind":`...), e.Kind)
	b = f.text(append(b, `,"rule":`...), e.Rule)
	if e.Direction != "" {
		b = f.text(append(b, `,"direction":`...), e.Direction)
	}
	b = strconv.AppendInt(append(b, `,"frame":`...), e.Frame, 10)
	b = number(append(b, `,"pts":`...), e.PTS.Seconds(), 1e6)
	if !e.Time.IsZero() {
		b = e.Time.UTC().AppendFormat(b, timeField)
	}
	if e.Lease != 0 {
		b = strconv.AppendUint(append(b, `,"lease":`...), e.Lease, 10)
	}
	if e.Duration != 0 || e.Kind == "leave" || e.Kind == "condition" {
		b = number(append(b, `,"duration":`...), e.Duration.Seconds(), 1e3)
	}
	if e.Object != nil {
		b = f.object(append(b, `,"object":`...), e.Object)
	}
	if e.Snapshot != "" {
		b = append(append(b, `,"snapshot":`...), quote(e.Snapshot)...)
	}
	if e.Clip != "" {
		b = append(append(b, `,"clip":`...), quote(e.Clip)...)
	}
	return append(b, '}')
}
