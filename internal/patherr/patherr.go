// Package patherr words file errors for messages that name the file themselves.
package patherr

import (
	"errors"
	"io/fs"
)

// Cause returns err without the operation and path that package os puts before it.
func Cause(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return inner.Err
	}
	return err
}
