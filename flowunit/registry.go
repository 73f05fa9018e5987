package flowunit

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/internal/suggest"
)

// Definition is a unit as read from its struct.
type Definition struct {
	Spec
	Inputs, Outputs []Port
	Options         []Option

	structType reflect.Type
}

var registry = struct {
	sync.RWMutex
	units map[string]*Definition
}{units: map[string]*Definition{}}

// Register makes the struct U a unit that graphs can name. It is meant for
// init functions, and panics if the declaration is wrong or the name is taken.
func Register[U any](spec Spec) {
	def, err := define(spec, reflect.TypeFor[U]())
	registry.Lock()
	defer registry.Unlock()
	if err == nil && registry.units[spec.Name] != nil {
		err = errors.New("the name is taken")
	}
	if err != nil {
		panic(fmt.Sprintf("flowunit: cannot register %q: %v", spec.Name, err))
	}
	registry.units[spec.Name] = def
}

// Lookup returns a registered unit, or an error that suggests the nearest name.
func Lookup(name string) (*Definition, error) {
	registry.RLock()
	defer registry.RUnlock()
	if def := registry.units[name]; def != nil {
		return def, nil
	}
	return nil, fmt.Errorf("unknown unit %q%s", name, suggest.Hint(name, slices.Collect(maps.Keys(registry.units))))
}

// Registered returns all units, by name.
func Registered() []*Definition {
	registry.RLock()
	defer registry.RUnlock()
	var defs []*Definition
	for _, name := range slices.Sorted(maps.Keys(registry.units)) {
		defs = append(defs, registry.units[name])
	}
	return defs
}

// Adopt makes an instance, for one node, of a struct pointer that the caller
// has filled in. The unit need not be registered, and its option tags set nothing.
func Adopt(spec Spec, unit any) (*Instance, error) {
	value := reflect.ValueOf(unit)
	if value.Kind() != reflect.Pointer {
		return nil, fmt.Errorf("unit %q: a %T is not a pointer to a struct", spec.Name, unit)
	}
	def, err := define(spec, value.Type().Elem())
	if err != nil {
		return nil, fmt.Errorf("unit %q: %w", spec.Name, err)
	}
	return def.bind(value), nil
}

func define(spec Spec, structType reflect.Type) (*Definition, error) {
	if structType.Kind() != reflect.Struct || spec.Name == "" {
		return nil, errors.New("a unit is a struct with a name")
	}
	if len(spec.Devices) == 0 {
		spec.Devices = []device.Kind{device.CPU}
	}
	def := &Definition{Spec: spec, structType: structType}
	for _, field := range reflect.VisibleFields(structType) {
		if err := def.addField(field); err != nil {
			return nil, fmt.Errorf("field %s: %w", field.Name, err)
		}
	}
	return def, def.checkKind()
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

func (d *Definition) checkKind() error {
	unit := reflect.New(d.structType).Interface()
	_, processes := unit.(Processor)
	_, starts := unit.(Starter)
	_, lists := unit.(Lister)
	switch d.Kind {
	case Composite:
		return nil
	case Source:
		if !lists || !starts || len(d.Inputs) > 0 {
			return errors.New("a source needs List and Start methods, and has no inputs")
		}
		return nil
	case Map:
		if !processes && !d.Batches() {
			return errors.New("a map unit needs a Process or ProcessBatch method")
		}
	case Stream, FreeStream:
		if !starts {
			return errors.New("a stream unit needs a Start method")
		}
	default:
		return fmt.Errorf("unknown kind %q", d.Kind)
	}
	if len(d.Inputs) == 0 {
		return errors.New("only a source may have no inputs")
	}
	return nil
}

// Batches reports whether the unit works on several items in one call.
func (d *Definition) Batches() bool {
	return reflect.PointerTo(d.structType).Implements(reflect.TypeFor[BatchProcessor]())
}

// New returns an instance with the default options.
func (d *Definition) New() *Instance {
	instance := d.bind(reflect.New(d.structType))
	for i := range d.Options {
		if option := &d.Options[i]; option.Default != "" {
			_ = option.set(instance.value, []Text{{Value: option.Default}}, false) // newOption has tried it
		}
	}
	return instance
}
