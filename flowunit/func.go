package flowunit

import "reflect"

type function[I, O any] struct {
	In  In[I]
	Out Out[O]

	apply func(I) (O, error)
}

func (f *function[I, O]) Process(item Item) error {
	result, err := f.apply(f.In.Get(item))
	if err == nil {
		f.Out.Put(item, result)
	}
	return err
}

// Func makes a map unit of a function, with the ports "in" and "out", for one node of a graph that is built in Go.
func Func[I, O any](apply func(I) (O, error)) any { return &function[I, O]{apply: apply} }

// RegisterFunc registers a function as a map unit with the ports "in" and "out".
func RegisterFunc[I, O any](name, help string, apply func(I) (O, error)) {
	register(Spec{Name: name, Help: help}, reflect.TypeFor[function[I, O]](), func(unit any) { unit.(*function[I, O]).apply = apply })
}
