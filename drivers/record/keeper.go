package record

import (
	"sync"
	"time"
)

// linger is how long what belongs to a camera outlasts its stream. A reload, or a change of its parameters, brings another.
const linger = 5 * time.Second

// keeper holds values by key while they have users, and for a while after.
type keeper[K comparable, V interface{ end() }] struct {
	mu   sync.Mutex
	kept map[K]*kept[V]
}

type kept[V any] struct {
	value V
	users int
	timer *time.Timer
}

// use returns the value of a key, and a function that gives it up, to be ended now or after linger unless it has a user then.
func (k *keeper[K, V]) use(key K, create func() V) (_ V, leave func(lingers bool)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.kept == nil {
		k.kept = map[K]*kept[V]{}
	}
	e := k.kept[key]
	if e == nil {
		e = &kept[V]{value: create()}
		k.kept[key] = e
	}
	if e.users++; e.timer != nil {
		e.timer.Stop()
	}
	expire := func() {
		if e.users == 0 && k.kept[key] == e {
			delete(k.kept, key)
			e.value.end()
		}
	}
	return e.value, func(lingers bool) {
		k.mu.Lock()
		defer k.mu.Unlock()
		if e.users--; !lingers {
			expire()
		} else if e.users == 0 {
			e.timer = time.AfterFunc(linger, func() {
				k.mu.Lock()
				defer k.mu.Unlock()
				expire()
			})
		}
	}
}

func (k *keeper[K, V]) find(key K) (value V, ok bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if e := k.kept[key]; e != nil {
		return e.value, true
	}
	return value, false
}

// endAll ends the values that linger.
func (k *keeper[K, V]) endAll() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, e := range k.kept {
		if e.value.end(); e.timer != nil {
			e.timer.Stop()
		}
	}
	clear(k.kept)
}
