package modelstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// hidden names a working file beside path. No model's name starts with a dot.
func hidden(path, kind string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+"."+kind)
}

// lock excludes other goroutines and processes. The system releases it if this process dies.
func (s *Store) lock(ctx context.Context, path, what string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, unwritable(err)
	}
	lock := flock.New(path, flock.SetPermissions(0o666))
	held, err := lock.TryLock()
	if err != nil {
		return nil, unwritable(err)
	}
	if !held {
		s.logf("Waiting for another download of %s", what)
		if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
			return nil, err
		}
	}
	return func() { _ = lock.Unlock() }, nil
}

func unwritable(err error) error {
	return fmt.Errorf("cannot write to the cache (FRAMELOOM_CACHE moves it): %w", err)
}

// writeWhole replaces dest with what write produces, or leaves it as it was.
// The caller holds dest's lock, so the working file can have a fixed name, and
// the next attempt overwrites what a killed one left.
func writeWhole(dest string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(dest), 0o755); err != nil {
		return err
	}
	part := hidden(dest, "part")
	f, err := os.Create(part)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(part) }()
	if err := write(f); err != nil {
		_ = f.Close()
		return err
	}
	if err := f.Close(); err != nil {
		return err
	}
	return publish(part, dest)
}

// publish renames a finished file such that a power cut cannot leave dest half-written.
func publish(finished, dest string) error {
	f, err := os.OpenFile(finished, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(finished, dest)
}

func writeText(dest, text string) error {
	return writeWhole(dest, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
