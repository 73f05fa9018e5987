package flowunit

import (
	"io"
	"reflect"
	"sync"
)

// Resources holds an engine's costly things by key, counting their users. The zero value is ready.
type Resources struct {
	mu   sync.Mutex
	held map[resourceKey]*resource
}

type resourceKey struct {
	kind reflect.Type
	key  any
}

type resource struct {
	users   int
	opening sync.Mutex
	value   io.Closer
}

// Share returns the engine's T under a comparable key, calling open if nobody
// holds it. It is closed after the last node that asked for it. Call it from Open.
func Share[T io.Closer](node *Node, key any, open func() (T, error)) (T, error) {
	all, id := node.Resources, resourceKey{reflect.TypeFor[T](), key}
	r := all.acquire(id)
	node.releases = append(node.releases, func() error { return all.release(id) })
	r.opening.Lock()
	defer r.opening.Unlock()
	if r.value == nil { // a failure is not remembered: the next node tries for itself
		value, err := open()
		if err != nil {
			return *new(T), err
		}
		r.value = value
	}
	return r.value.(T), nil
}

func (all *Resources) acquire(id resourceKey) *resource {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.held == nil {
		all.held = map[resourceKey]*resource{}
	}
	if all.held[id] == nil {
		all.held[id] = &resource{}
	}
	all.held[id].users++
	return all.held[id]
}

func (all *Resources) release(id resourceKey) error {
	all.mu.Lock()
	r := all.held[id]
	r.users--
	last := r.users == 0
	if last {
		delete(all.held, id)
	}
	all.mu.Unlock()
	if !last || r.value == nil {
		return nil
	}
	return r.value.Close()
}
