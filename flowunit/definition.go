package flowunit

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/frameloom/frameloom/device"
)

// Definition is a unit as read from its struct.
type Definition struct {
	Spec
	Inputs, Outputs []Port
	Options         []Option
	// Entries are the entry points, without their handlers. The unit's own, if it has one, is the first and has no name.
	Entries []EntryPoint

	structType reflect.Type
	prepare    func(unit any)
}

// Adopt makes an instance, for one node, of a struct pointer that the caller
// has filled in. The unit need not be registered, and its option tags set nothing.
func Adopt(spec Spec, unit any) (*Instance, error) {
	value := reflect.ValueOf(unit)
	if value.Kind() != reflect.Pointer {
		return nil, fmt.Errorf("unit %q: a %T is not a pointer to a struct", spec.Name, unit)
	}
	def, err := define(spec, value)
	if err != nil {
		return nil, fmt.Errorf("unit %q: %w", spec.Name, err)
	}
	return &Instance{Definition: *def, Unit: unit, value: value}, nil
}

// New returns an instance with the default options.
func (d *Definition) New() *Instance {
	value := reflect.New(d.structType)
	instance := &Instance{Definition: *d, Unit: value.Interface(), value: value}
	if d.prepare != nil {
		d.prepare(instance.Unit)
	}
	for i := range d.Options {
		if option := &d.Options[i]; option.Default != "" {
			_ = option.set(value, []Text{{Value: option.Default}}, false) // newOption has tried it
		}
	}
	return instance
}

// Batches reports whether the unit works on several items in one call.
func (d *Definition) Batches() bool {
	return reflect.PointerTo(d.structType).Implements(reflect.TypeFor[BatchProcessor]())
}

// TakesAnyOption reports whether the unit is an [OptionTaker].
func (d *Definition) TakesAnyOption() bool {
	return reflect.PointerTo(d.structType).Implements(reflect.TypeFor[OptionTaker]())
}

func define(spec Spec, unit reflect.Value) (*Definition, error) {
	structType := unit.Type().Elem()
	if structType.Kind() != reflect.Struct || spec.Name == "" {
		return nil, errors.New("a unit is a struct with a name")
	}
	spec.Kind = cmp.Or(spec.Kind, Map)
	if len(spec.Devices) == 0 {
		spec.Devices = []device.Kind{device.CPU}
	}
	d := &Definition{Spec: spec, structType: structType}
	for _, field := range reflect.VisibleFields(structType) {
		if err := d.addField(field); err != nil {
			return nil, fmt.Errorf("field %s: %w", field.Name, err)
		}
	}
	if d.Kind == Composite {
		return d, nil
	}
	for _, entry := range d.entries(unit.Interface()) {
		if err := d.checkEntry(entry); err != nil {
			if entry.Name != "" {
				err = fmt.Errorf("entry point %s: %w", entry.Name, err)
			}
			return nil, err
		}
		entry.Handler = nil
		d.Entries = append(d.Entries, entry)
	}
	return d, d.checkPorts()
}

func (d *Definition) addField(field reflect.StructField) error {
	_, isOption := field.Tag.Lookup("option")
	port, isPort := reflect.New(field.Type).Interface().(portField)
	switch {
	case !isOption && !isPort:
		return nil
	case !field.IsExported():
		return errors.New("ports and options must be exported")
	case isPort:
		return d.addPort(field, port)
	}
	option, err := newOption(field)
	d.Options = append(d.Options, option)
	return err
}

// entries returns a unit's entry points with their handlers.
func (d *Definition) entries(unit any) []EntryPoint {
	var entries []EntryPoint
	enterer, more := unit.(Enterer)
	if !more || len(portsOf(d.Inputs, ""))+len(portsOf(d.Outputs, "")) > 0 {
		entries = []EntryPoint{{Kind: d.Kind, When: d.When, Handler: unit}}
	}
	if more {
		for _, entry := range enterer.Entries() {
			entry.Kind = cmp.Or(entry.Kind, Map)
			entries = append(entries, entry)
		}
	}
	return entries
}

func portsOf(ports []Port, entry string) []Port {
	return slices.DeleteFunc(slices.Clone(ports), func(p Port) bool { return p.Entry != entry })
}

func (d *Definition) hasEntry(name string) bool {
	return slices.ContainsFunc(d.Entries, func(e EntryPoint) bool { return e.Name == name })
}

func (d *Definition) checkEntry(entry EntryPoint) error {
	_, processes := entry.Handler.(Processor)
	_, batches := entry.Handler.(BatchProcessor)
	_, starts := entry.Handler.(Starter)
	_, collapses := entry.Handler.(Collapser)
	inputs, outputs := len(portsOf(d.Inputs, entry.Name)), len(portsOf(d.Outputs, entry.Name))
	switch kind := entry.Kind; {
	case d.hasEntry(entry.Name):
		return errors.New("each entry point needs a name of its own")
	case !slices.Contains([]Kind{Source, Map, Stream, FreeStream, Condition, Expand, Collapse}, kind):
		return fmt.Errorf("unknown kind %q", kind)
	case kind == Source && (!starts || inputs > 0):
		return errors.New("a source needs a Start method, and has no inputs")
	case (kind == Map || kind == Condition || kind == Expand) && !processes && !batches:
		return fmt.Errorf("%s needs a Process or ProcessBatch method", kind.unit())
	case (kind == Stream || kind == FreeStream) && !starts:
		return errors.New("a stream unit needs a Start method")
	case kind == Collapse && !collapses:
		return errors.New("a collapse unit needs a Collapse method")
	case kind != Source && inputs == 0:
		return errors.New("only a source may have no inputs")
	case (kind == Condition || kind == Expand) && outputs == 0:
		return fmt.Errorf("%s needs an output", kind.unit())
	case entry.When != nil && !kind.Counts():
		return fmt.Errorf("%s cannot have a When", kind.unit())
	}
	return nil
}

func (d *Definition) checkPorts() error {
	for _, port := range slices.Concat(d.Inputs, d.Outputs) {
		if !d.hasEntry(port.Entry) {
			return fmt.Errorf("port %s belongs to the entry point %q, which Entries does not give", port.Name, port.Entry)
		}
		if port.Like != "" && !slices.ContainsFunc(portsOf(d.Inputs, port.Entry), func(p Port) bool { return p.Name == port.Like }) {
			return fmt.Errorf("port %s is like %q, which is not one of its inputs", port.Name, port.Like)
		}
	}
	return nil
}

// Counts reports whether a unit of this kind can count its inputs by a condition.
func (k Kind) Counts() bool { return k == Map || k == FreeStream }

// Stateless reports whether a unit of this kind keeps nothing for a stream, so that its calls may mix streams and overlap within one.
func (k Kind) Stateless() bool { return k == Map || k == Condition || k == Expand || k == Collapse }

func (k Kind) unit() string {
	if k == Expand {
		return "an expand unit"
	}
	return "a " + string(k) + " unit"
}
