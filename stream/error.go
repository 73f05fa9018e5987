package stream

import (
	"errors"
	"fmt"
	"sync/atomic"
)

// Error is the failure of an item or a stream at a node.
type Error struct {
	Node   string
	Stream string
	Err    error

	reported atomic.Bool
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %v (node %s)", e.Stream, e.Err, e.Node) }
func (e *Error) Unwrap() error { return e.Err }

// Merge makes one error of two that meet at a join. Either may be nil.
func Merge(a, b error) error {
	switch {
	case a == nil:
		return b
	case b == nil || errors.Is(a, b):
		return a
	}
	// Part by part, or a series of joins would repeat an error exponentially often.
	if joined, ok := b.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			a = Merge(a, part)
		}
		return a
	}
	return errors.Join(a, b)
}

// Report calls report for each [Error] in err that has not been reported
// before, so that one which reaches several sinks is told once.
func Report(err error, report func(*Error)) {
	switch err := err.(type) { //nolint:errorlint // this walks the tree that Merge built
	case *Error:
		if !err.reported.Swap(true) {
			report(err)
		}
	case interface{ Unwrap() []error }:
		for _, part := range err.Unwrap() {
			Report(part, report)
		}
	}
}
