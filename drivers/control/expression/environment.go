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
	Width   int      `expr:"width"`
	Height  int      `expr:"height"`
	Objects []Object `expr:"objects"`
	// Value is an int, a float64, a string or a bool.
	Value any `expr:"value"`
}

// Object is one of an item's objects.
type Object struct {
	Label      string               `expr:"label"`
	Class      int                  `expr:"class"`
	Score      float64              `expr:"score"`
	Box        Box                  `expr:"box"`
	Area       float64              `expr:"area"`
	Attributes map[string]Attribute `expr:"attributes"`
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

// environment is what a program runs on. Only an expression about one object may name the fields of Object.
type environment struct {
	Item
	Object
	Step func() bool `expr:"$step"`
}

// names returns what expressions call the fields of a struct.
func names[T any]() (all []string) {
	for field := range reflect.TypeFor[T]().Fields() {
		all = append(all, field.Tag.Get("expr"))
	}
	return all
}

// fill describes an item, as far as needs asks. It is an error if its type cannot supply one of those names.
func (i *Item) fill(source string, stamp stream.Stamp, value any, needs []string) error {
	*i = Item{Source: source, Frame: int(stamp.Frame), PTS: stamp.Time.Seconds()}
	objects, _ := value.(*media.Objects)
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
			if objects == nil {
				from = "objects, such as detect gives"
			} else {
				i.Objects = objectsOf(objects.List)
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

func objectsOf(list []media.Object) []Object {
	objects := make([]Object, len(list))
	for i, o := range list {
		left, top, width, height := float64(o.Box.Left), float64(o.Box.Top), float64(o.Box.Width), float64(o.Box.Height)
		objects[i] = Object{
			Label: o.Label, Class: o.Class, Score: decimal(o.Score), Area: width * height,
			Box: Box{Left: left, Top: top, Right: left + width, Bottom: top + height, Width: width, Height: height},
		}
		if len(o.Attributes) > 0 {
			objects[i].Attributes = map[string]Attribute{}
		}
		for _, a := range o.Attributes {
			objects[i].Attributes[a.Name] = Attribute{a.Label, decimal(a.Score)}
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
