package unittest

import (
	"fmt"
	"hash/maphash"
	"image"
	"reflect"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/frameloom/frameloom/device"
)

// snapshot is the state of everything that a value leads to.
type snapshot []fact

type fact struct{ path, state string }

var seed = maphash.MakeSeed()

func snapshotOf(payload any) snapshot {
	w := walker{seen: map[reference]bool{}}
	name := fmt.Sprintf("(%T)", payload)
	w.walk(name, reflect.ValueOf(payload))
	// A frame's image is made once, and so is shared too.
	if frame, ok := payload.(interface{ Image() (image.Image, error) }); ok {
		if picture, err := frame.Image(); err == nil {
			w.walk(name+".Image()", reflect.ValueOf(picture))
		}
	}
	return w.facts
}

// difference returns the path of the first change, if there is one. Lengths are facts, so a longer snapshot differs early.
func (s snapshot) difference(later snapshot) string {
	for i, fact := range s {
		if i >= len(later) || later[i] != fact {
			return fact.path
		}
	}
	return ""
}

type reference struct {
	address unsafe.Pointer
	of      reflect.Type
	length  int
}

type walker struct {
	facts snapshot
	seen  map[reference]bool
}

func (w *walker) note(path string, state any) {
	w.facts = append(w.facts, fact{path, fmt.Sprint(state)})
}

// enter reports whether what a reference leads to is still to be walked. Its address is no fact: a frame's image may be made again.
func (w *walker) enter(path string, v reflect.Value, length int) bool {
	to := reference{v.UnsafePointer(), v.Type(), length}
	w.note(path, fmt.Sprint(v.IsNil(), length))
	first := !w.seen[to]
	w.seen[to] = true
	return first && !v.IsNil()
}

func (w *walker) walk(path string, v reflect.Value) {
	if !v.IsValid() {
		w.note(path, nil)
		return
	}
	if changesByItself(v.Type()) {
		return
	}
	switch v.Kind() {
	case reflect.Interface:
		w.walk(path, v.Elem())
	case reflect.Pointer:
		if w.enter(path, v, 0) {
			w.walk(path, v.Elem())
		}
	case reflect.Struct:
		w.walkFields(path, v)
	case reflect.Map:
		if w.enter(path, v, v.Len()) {
			keys := v.MapKeys()
			slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(fmt.Sprintf("%#v", a), fmt.Sprintf("%#v", b)) })
			for _, key := range keys {
				w.walk(fmt.Sprintf("%s[%v]", path, key), v.MapIndex(key))
			}
		}
	case reflect.Slice:
		if w.enter(path, v, v.Len()) {
			w.walkElements(path, v.Slice(0, v.Cap())) // append writes past the length
		}
	case reflect.Array:
		w.walkElements(path, v)
	case reflect.Func, reflect.Chan, reflect.UnsafePointer:
	default:
		w.note(path, fmt.Sprintf("%#v", v))
	}
}

func (w *walker) walkElements(path string, v reflect.Value) {
	if element := v.Type().Elem(); v.Kind() == reflect.Slice && element.Kind() <= reflect.Complex128 { // numbers, of which a plane has millions
		w.note(path, maphash.Bytes(seed, unsafe.Slice((*byte)(v.UnsafePointer()), v.Len()*int(element.Size()))))
		return
	}
	for i := range v.Len() {
		w.walk(fmt.Sprintf("%s[%d]", path, i), v.Index(i))
	}
}

// walkFields leaves out the private fields of a struct with a lock, which may be a cache that reading fills.
func (w *walker) walkFields(path string, v reflect.Value) {
	locks := false
	for field := range v.Type().Fields() {
		locks = locks || field.Type.PkgPath() == "sync"
	}
	for field, value := range v.Fields() {
		if field.IsExported() || !locks {
			w.walk(path+"."+field.Name, value)
		}
	}
}

func changesByItself(t reflect.Type) bool {
	return t.PkgPath() == "sync" || t.PkgPath() == "sync/atomic" || t == reflect.TypeFor[time.Location]() || t.Implements(reflect.TypeFor[device.Device]())
}
