package flowunit

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/frameloom/frameloom/internal/suggest"
)

var registry = struct {
	sync.RWMutex
	units map[string]*Definition
}{units: map[string]*Definition{}}

// Register makes the struct U a unit that graphs can name. It is meant for
// init functions, and panics if the declaration is wrong or the name is taken.
func Register[U any](spec Spec) { register(spec, reflect.TypeFor[U](), nil) }

func register(spec Spec, structType reflect.Type, prepare func(unit any)) {
	def, err := define(spec, reflect.New(structType))
	registry.Lock()
	defer registry.Unlock()
	if err == nil && registry.units[spec.Name] != nil {
		err = errors.New("the name is taken")
	}
	if err != nil {
		panic(fmt.Sprintf("flowunit: cannot register %q: %v", spec.Name, err))
	}
	def.prepare = prepare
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
