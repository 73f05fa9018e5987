package media

import (
	"errors"
	"sync"

	"github.com/frameloom/frameloom/device"
)

// view is one entry in a frame's list of conversions. A frame that nobody looks at has none, and pays nothing.
type view struct {
	key  any
	next *view

	mu    sync.Mutex
	value any
}

var errNotOnHost = errors.New("the frame is not in the host's memory, or has been released")

// View returns the frame in another form, of which the frame keeps one for each type T.
// The first caller converts it, and any others wait for that; a failure is not kept.
// A T that is a [device.Releaser] is released by [Frame.DropViews].
func View[T any](f *Frame, convert func(*Frame) (T, error)) (value T, err error) {
	if f.Planes[0].Bytes == nil {
		return value, errNotOnHost
	}
	v := f.viewFor((*T)(nil))
	v.mu.Lock()
	defer v.mu.Unlock()
	if value, ok := v.value.(T); ok {
		return value, nil
	}
	if value, err = convert(f); err == nil {
		v.value = value
	}
	return value, err
}

func (f *Frame) viewFor(key any) *view {
	for {
		first := f.views.Load()
		for v := first; v != nil; v = v.next {
			if v.key == key {
				return v
			}
		}
		if v := (&view{key: key, next: first}); f.views.CompareAndSwap(first, v) {
			return v
		}
	}
}

// DropViews forgets the frame's views, which a write to it leaves stale. Only its sole holder may call it.
func (f *Frame) DropViews() {
	for v := f.views.Swap(nil); v != nil; v = v.next {
		if releaser, ok := v.value.(device.Releaser); ok {
			releaser.Release()
		}
	}
}
