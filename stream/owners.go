package stream

import (
	"fmt"
	"log/slog"
	"reflect"
	"sync"

	"github.com/frameloom/frameloom/device"
)

// owners has the cell of every releaser that is in one. A value that is given
// to the engine again, however its giver came by it, is then shared and not released twice.
var owners = struct {
	sync.Mutex
	cells map[device.Releaser]*cell
}{cells: map[device.Releaser]*cell{}}

// ownable returns a payload as a key of owners, or nil.
func ownable(payload any) device.Releaser {
	releaser, ok := payload.(device.Releaser)
	if !ok {
		return nil
	}
	value := reflect.ValueOf(payload)
	if value.Kind() != reflect.Pointer {
		return nil
	}
	if value.IsNil() { // its Release would panic later, where no unit can be blamed
		panic(fmt.Errorf("a nil %T cannot be a payload", payload))
	}
	return releaser
}

// shareOwned returns a new handle on a payload that a cell owns, or else the zero value.
func shareOwned(key device.Releaser) Buffer {
	owners.Lock()
	defer owners.Unlock()
	c := owners.cells[key]
	for c != nil {
		holders := c.holders.Load()
		if holders == 0 {
			panic(ErrReleased)
		}
		if c.holders.CompareAndSwap(holders, holders+1) {
			return c.counted(key)
		}
	}
	return Buffer{}
}

// setOwner records a payload's cell, or for nil that it has none.
func setOwner(key device.Releaser, c *cell) {
	if key == nil {
		return
	}
	owners.Lock()
	defer owners.Unlock()
	if c == nil {
		delete(owners.cells, key)
	} else {
		owners.cells[key] = c
	}
}

// release may run on any worker, for any stream, so a panic in it has no unit to end a stream of.
func release(releaser device.Releaser) {
	defer func() {
		if value := recover(); value != nil {
			slog.Error("panic while releasing a payload", "type", fmt.Sprintf("%T", releaser), "value", value)
		}
	}()
	setOwner(ownable(releaser), nil)
	releaser.Release()
}
