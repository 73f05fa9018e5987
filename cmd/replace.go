package cmd

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/frameloom/frameloom/internal/patherr"
)

// canReplace checks, without changing anything, that a path can be written, and
// holds nothing or an earlier output of the same sort, which starts with mark.
func canReplace(path, sort, mark string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = unix.Access(filepath.Dir(path)+"/.", unix.W_OK|unix.X_OK)
	case err != nil:
	case !info.Mode().IsRegular() || !startsWithMark(path, mark):
		return fmt.Errorf("%s exists, and is not an earlier %s; remove it, or write somewhere else", path, sort)
	default:
		err = unix.Access(path, unix.W_OK)
	}
	return cannotWrite(path, err)
}

func startsWithMark(path, mark string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, 256)
	n, _ := file.Read(start)
	return bytes.Contains(start[:n], []byte(mark))
}

func cannotWrite(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", path, patherr.Cause(err))
}
