package sink

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/frameloom/frameloom/stream"
)

// Stem makes one element of a path from a stream's name, whatever that is.
func Stem(st *stream.Stream) string {
	const longest = 160 // leaves room, within 255 bytes, for all that is added
	name := st.Name
	if path := pathOf(st); path != "" && !st.Live {
		name = bareName(path)
	}
	var stem []byte
	for i, r := range name {
		switch {
		case len(stem) > longest:
			return fmt.Sprintf("%s~%.4x", stem, sha256.Sum256([]byte(name)))
		case unicode.In(r, unicode.L, unicode.M, unicode.N), r == '_', i > 0 && strings.ContainsRune("-. ", r):
			stem = utf8.AppendRune(stem, r)
		default:
			_, size := utf8.DecodeRuneInString(name[i:])
			for _, b := range []byte(name[i : i+size]) {
				stem = fmt.Appendf(stem, "%%%02X", b)
			}
		}
	}
	return cmp.Or(string(stem), "_")
}

func bareName(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// dated offers use the path STEM-TIME in a folder, a millisecond later each time that it returns [fs.ErrExist].
// Outputs of live and unlisted streams are named so: nobody can plan for them, and they come again under one name.
func dated(dir, stem string, at time.Time, use func(path string) error) error {
	for ; ; at = at.Add(time.Millisecond) {
		if err := use(filepath.Join(dir, stem+at.UTC().Format("-20060102T150405.000Z"))); !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
}

// createDated opens an output under a name that nothing has, whole or not. It is locked until it is closed.
func createDated(dir, stem, ending string, at time.Time, live bool) (out *output, err error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, cannotWrite(dir, err)
	}
	mark := partMark
	if live {
		mark = liveMark
	}
	err = dated(dir, stem, at, func(path string) error {
		part, final := path+mark+ending, path+ending
		file, err := os.OpenFile(part, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return cannotWrite(part, err)
		}
		_ = unix.Flock(int(file.Fd()), unix.LOCK_EX) // where there are no locks, nothing is salvaged either
		if moved(file) {                             // it was salvaged before it was locked
			return cmp.Or(file.Close(), fs.ErrExist)
		}
		// Only now: whoever had the part's name before has published by this time.
		if _, err := os.Lstat(final); err == nil {
			if err := errors.Join(file.Close(), os.Remove(part)); err != nil {
				return err
			}
			return fs.ErrExist
		}
		out = &output{File: file, dated: true, began: at, publish: func(fs.FileInfo, bool) error {
			if err := renameUnlessTaken(part, final); err != nil {
				return err
			}
			return syncFolder(dir)
		}}
		return nil
	})
	return out, err
}

// renameUnlessTaken returns [fs.ErrExist] rather than replace a file.
func renameUnlessTaken(from, to string) error {
	// A link, unlike a rename, never replaces. Not every file system has links.
	if os.Link(from, to) == nil {
		return os.Remove(from)
	}
	if _, err := os.Lstat(to); !errors.Is(err, fs.ErrNotExist) {
		return cmp.Or(err, fs.ErrExist)
	}
	return errors.Unwrap(os.Rename(from, to)) // without the names
}

func syncFolder(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
