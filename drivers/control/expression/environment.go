package expression

import (
	"fmt"
	"math"
	"reflect"
	"strconv"

	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

// Item is what an expression can ask about one item. The tags are its names there.
type Item struct {
	Source string  `expr:"source"`
	Frame  int     `expr:"frame"`
	PTS    float64 `expr:"pts"`
	// Width and Height are those of the upright picture.
	Width  int `expr:"width"`
	Height int `expr:"height"`
	// Objects, of events, are those that caused them.
	Objects []Object `expr:"objects"`
	Events  []Event  `expr:"events"`
	// Value is an int, a float64, a string or a bool.
	Value any `expr:"value"`
}

// Object is one of an item's objects.
type Object struct {
	Label      string               `expr:"label"`
	Class      int                  `expr:"class"`
	Score      float64              `expr:"score"`
	Track      int                  `expr:"track"`
	Box        Box                  `expr:"box"`
	Area       float64              `expr:"area"`
	Attributes map[string]Attribute `expr:"attributes"`
}

// Event is one of an item's events. That of a condition has an empty Object.
type Event struct {
	Kind      string  `expr:"kind"`
	Rule      string  `expr:"rule"`
	Direction string  `expr:"direction"`
	Duration  float64 `expr:"duration"`
	Object
}

// Box is an object's place, in pixels.
type Box struct {
	Left   float64 `expr:"left"`
	Top    float64 `expr:"top"`
	Right  float64 `expr:"right"`
	Bottom float64 `expr:"bottom"`
	Width  float64 `expr:"width"`
	Height float64 `expr:"height"`
}

// Attribute is a classifier's answer. One that an object lacks has no label, and a score of 0.
type Attribute struct {
	Label string  `expr:"label"`
	Score float64 `expr:"score"`
}

// environment is what a program runs on. Only an expression about one object or event may name their fields.
type environment struct {
	Item
	Event
	Step func() bool `expr:"$step"`

	Inside     func(int) int     `expr:"inside"`
	Dwell      func(int) float64 `expr:"dwell"`
	CrossedIn  func(int) int     `expr:"crossed_in"`
	CrossedOut func(int) int     `expr:"crossed_out"`
}

// names returns what expressions call the fields of a struct.
func names[T any]() (all []string) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if !field.Anonymous {
			all = append(all, field.Tag.Get("expr"))
		}
	}
	return all
}

// fill describes an item, as far as needs asks. It is an error if its type cannot supply one of those names.
func (i *Item) fill(source string, stamp stream.Stamp, value any, needs []string) error {
	*i = Item{Source: source, Frame: int(stamp.Frame), PTS: stamp.Time.Seconds()}
	objects, _ := value.(*media.Objects)
	events, _ := value.(*media.Events)
	frame, _ := value.(*media.Frame)
	switch {
	case objects != nil:
		i.Width, i.Height = objects.Width, objects.Height
	case frame != nil:
		i.Width, i.Height = frame.Upright()
	}
	for _, name := range needs {
		from := ""
		switch name {
		case "width", "height":
			if objects == nil && frame == nil {
				from = "a frame or objects"
			}
		case "objects":
			switch {
			case objects != nil:
				i.Objects = each(objects.List, objectOf)
			case events != nil:
				i.Objects = causes(events.List)
			default:
				from = "objects, such as detect gives"
			}
		case "events":
			if events == nil {
				from = "events, such as rules gives"
			} else {
				i.Events = each(events.List, eventOf)
			}
		case "value":
			if i.Value = plain(value); i.Value == nil {
				from = "a number, a text, or true or false"
			}
		}
		if from != "" {
			return fmt.Errorf("%w: it needs %q, which a %T does not have; the input must be %s", ErrInput, name, value, from)
		}
	}
	return nil
}

func each[From, To any](list []From, describe func(*From) To) []To {
	described := make([]To, len(list))
	for i := range list {
		described[i] = describe(&list[i])
	}
	return described
}

func objectOf(o *media.Object) Object {
	left, top, width, height := float64(o.Box.Left), float64(o.Box.Top), float64(o.Box.Width), float64(o.Box.Height)
	object := Object{
		Label: o.Label, Class: o.Class, Score: decimal(o.Score), Track: int(o.Track), Area: width * height,
		Box: Box{Left: left, Top: top, Right: left + width, Bottom: top + height, Width: width, Height: height},
	}
	if len(o.Attributes) > 0 {
		object.Attributes = map[string]Attribute{}
	}
	for _, a := range o.Attributes {
		object.Attributes[a.Name] = Attribute{a.Label, decimal(a.Score)}
	}
	return object
}

func eventOf(e *media.Event) Event {
	event := Event{Kind: e.Kind, Rule: e.Rule, Direction: e.Direction, Duration: e.Duration.Seconds(), Object: Object{Class: -1}}
	if e.Object != nil {
		event.Object = objectOf(e.Object)
	}
	return event
}

func causes(events []media.Event) (objects []Object) {
	for _, e := range events {
		if e.Object != nil {
			objects = append(objects, objectOf(e.Object))
		}
	}
	return objects
}

// decimal widens a number by its digits, or a score of 0.7 would fail "score >= 0.7".
func decimal(x float32) float64 {
	wide, _ := strconv.ParseFloat(strconv.FormatFloat(float64(x), 'g', -1, 32), 64) // it reads all that it writes
	return wide
}

// plain returns a value of any basic type as one that expressions know, or nil.
func plain(value any) any {
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return int(v.Int())
	case v.CanUint() && v.Uint() <= math.MaxInt:
		return int(v.Uint())
	case v.CanUint():
		return float64(v.Uint())
	case v.Kind() == reflect.Float32:
		return decimal(float32(v.Float()))
	case v.CanFloat():
		return v.Float()
	case v.Kind() == reflect.String:
		return v.String()
	case v.Kind() == reflect.Bool:
		return v.Bool()
	}
	return nil
}
