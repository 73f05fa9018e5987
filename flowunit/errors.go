package flowunit

import "errors"

// ErrClosed is the [Item.Err] at the end of a stream that was cut short because its graph was closed.
var ErrClosed = errors.New("the graph was closed")

type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

// Fatal marks an error as ending the item's whole stream. Fatal(nil) is nil.
func Fatal(err error) error {
	if err == nil {
		return nil
	}
	return fatalError{err}
}

// ErrInvalid matches errors that lie in the graph or its options, not in the world.
var ErrInvalid = errors.New("invalid graph")

type invalidError struct{ error }

func (e invalidError) Unwrap() []error { return []error{e.error, ErrInvalid} }

// Invalid marks an error as matching [ErrInvalid], leaving its text as it is. Invalid(nil) is nil.
func Invalid(err error) error {
	if err == nil {
		return nil
	}
	return invalidError{err}
}

func isFatal(err error) bool {
	_, fatal := errors.AsType[fatalError](err)
	return fatal
}
