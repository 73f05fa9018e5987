package flowunit

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/frameloom/frameloom/internal/suggest"
)

// Option describes a field with an `option` tag. Further tags are `help`,
// `default`, `required:"true"`, `min`, `max`, `oneof:"a,b"` and `per_stream:"true"`
// (see [PerStream]). The field is a
// string, bool, int, float64 or [time.Duration], a type defined on one of
// those, or a slice of them. One text gives a slice its elements between commas or, with `lines:"true"`, line ends.
// `settings:"-"` keeps it out of [Plan.Settings], for a
// unit that tells [Node.DependsOn] what the option means, however it is spelt.
type Option struct {
	Name, Help, Default string
	Required, PerStream bool
	Min, Max            float64
	OneOf               []string
	Type                reflect.Type

	field    []int
	spelling bool
	between  string // the elements in one text
}

// Text is a value as it was typed.
type Text struct {
	Value string
	// Dir is where a relative path in it starts; empty means the current folder.
	Dir string
}

// Locator is a string option that may name a file. Locate returns its value as seen from the current folder.
type Locator interface {
	Locate(dir string) string
}

// Path is an option that names a file or folder, "-" for a standard stream, or a URL.
type Path string

// Locate implements [Locator]. It keeps a closing slash, which marks a folder.
func (p Path) Locate(dir string) string {
	path := string(p)
	if dir == "" || dir == "." || path == "" || path == "-" || filepath.IsAbs(path) || strings.Contains(path, "://") {
		return path
	}
	return strings.TrimSuffix(dir, "/") + "/" + strings.TrimPrefix(path, "./")
}

func newOption(field reflect.StructField) (Option, error) {
	tag := field.Tag
	o := Option{
		Name: tag.Get("option"), Help: tag.Get("help"), Default: tag.Get("default"), Required: tag.Get("required") == "true",
		PerStream: tag.Get("per_stream") == "true",
		Min:       math.Inf(-1), Max: math.Inf(1), Type: field.Type, field: field.Index, spelling: tag.Get("settings") == "-",
	}
	if o.between = ","; tag.Get("lines") == "true" {
		o.between = "\n"
	}
	if oneOf := tag.Get("oneof"); oneOf != "" {
		o.OneOf = strings.Split(oneOf, ",")
	}
	for key, bound := range map[string]*float64{"min": &o.Min, "max": &o.Max} {
		if text, ok := tag.Lookup(key); ok {
			var err error
			if *bound, err = strconv.ParseFloat(text, 64); err != nil {
				return o, err
			}
		}
	}
	if o.TypeName() == "" {
		return o, fmt.Errorf("an option cannot be a %s", field.Type)
	}
	if o.Default == "" {
		return o, nil
	}
	return o, o.assign(reflect.New(o.Type).Elem(), []Text{{Value: o.Default}}, false)
}

// TypeName says in words what the option takes.
func (o *Option) TypeName() string {
	if o.Type.Kind() != reflect.Slice {
		return scalarName(o.Type)
	}
	if name := scalarName(o.Type.Elem()); name != "" {
		return name + " list"
	}
	return ""
}

func scalarName(t reflect.Type) string {
	switch t {
	case reflect.TypeFor[time.Duration]():
		return "duration"
	case reflect.TypeFor[Path]():
		return "path"
	}
	return map[reflect.Kind]string{
		reflect.String: "text", reflect.Bool: "true or false", reflect.Int: "whole number", reflect.Float64: "number",
	}[t.Kind()]
}

func (o *Option) set(unit reflect.Value, texts []Text, list bool) error {
	return o.assign(unit.Elem().FieldByIndex(o.field), texts, list)
}

// text gives a unit's value of the option as one text.
func (o *Option) text(unit reflect.Value) string {
	field := unit.Elem().FieldByIndex(o.field)
	if field.Kind() != reflect.Slice {
		return fmt.Sprint(field)
	}
	parts := make([]string, field.Len())
	for i := range parts {
		parts[i] = fmt.Sprint(field.Index(i))
	}
	return strings.Join(parts, o.between)
}

// Locates reports whether the option may name a file.
func (o *Option) Locates() bool {
	locator := reflect.TypeFor[Locator]()
	return o.Type.Implements(locator) || o.Type.Kind() == reflect.Slice && o.Type.Elem().Implements(locator)
}

func (o *Option) assign(field reflect.Value, texts []Text, list bool) error {
	if field.Kind() != reflect.Slice {
		if list || len(texts) != 1 {
			return errors.New("takes one value, not a list")
		}
		return o.parse(field, texts[0])
	}
	// One text stands for a list, unless a comma may be part of a file's name.
	if !list && len(texts) == 1 && !o.Locates() {
		whole := texts[0].Value
		texts = nil
		for part := range strings.SplitSeq(whole, o.between) {
			if part = strings.TrimSpace(part); part != "" {
				texts = append(texts, Text{Value: part})
			}
		}
	}
	field.Set(reflect.MakeSlice(o.Type, len(texts), len(texts)))
	for i, text := range texts {
		if err := o.parse(field.Index(i), text); err != nil {
			return err
		}
	}
	return nil
}

func (o *Option) parse(field reflect.Value, text Text) error {
	var (
		number float64
		err    error
	)
	switch field.Kind() {
	case reflect.String:
		if o.OneOf != nil && !slices.Contains(o.OneOf, text.Value) {
			return fmt.Errorf("cannot be %q%s", text.Value, suggest.Hint(text.Value, o.OneOf))
		}
		field.SetString(text.Value)
		if locator, ok := field.Interface().(Locator); ok {
			field.SetString(locator.Locate(text.Dir))
		}
		return nil
	case reflect.Bool:
		var value bool
		value, err = strconv.ParseBool(text.Value)
		field.SetBool(value)
	case reflect.Int:
		var value int
		value, err = strconv.Atoi(text.Value)
		field.SetInt(int64(value))
		number = float64(value)
	case reflect.Int64:
		var value time.Duration
		value, err = time.ParseDuration(text.Value)
		field.SetInt(int64(value))
		number = value.Seconds()
	default:
		number, err = strconv.ParseFloat(text.Value, 64)
		field.SetFloat(number)
	}
	switch {
	case err != nil || math.IsNaN(number) || math.IsInf(number, 0):
		return fmt.Errorf("takes %s, not %q", examples[field.Kind()], text.Value)
	case number < o.Min:
		return fmt.Errorf("must be at least %g, not %s", o.Min, text.Value)
	case number > o.Max:
		return fmt.Errorf("must be at most %g, not %s", o.Max, text.Value)
	}
	return nil
}

var examples = map[reflect.Kind]string{
	reflect.Bool: "true or false", reflect.Int: "a whole number",
	reflect.Int64: "a duration such as 20ms", reflect.Float64: "a number such as 0.5",
}
