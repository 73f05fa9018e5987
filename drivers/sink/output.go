package sink

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// output is a file that is being written.
type output struct {
	*os.File
	// publish, in a folder, gives the file its final name.
	publish func(info fs.FileInfo, truncated bool) error
	// dated says that it has a name of its own, and appended that others may be adding lines too.
	dated, appended bool
	// torn says that it ends in a part of a line, which could not be taken back.
	torn  bool
	isCut func(line []byte) bool // the target's
	// headed says that its first line has been seen to.
	headed bool
	// began is the time of a dated file's first result, and looked when gone last asked the disk.
	began, looked time.Time
	lost          bool
}

// gone reports, within a second, that the file has been deleted or renamed. It is then not published.
func (o *output) gone() bool {
	if !o.lost && time.Since(o.looked) >= time.Second {
		o.looked, o.lost = time.Now(), moved(o.File)
	}
	return o.lost
}

// moved reports whether a file's name has ceased to lead to it.
func moved(file *os.File) bool {
	named, err := os.Stat(file.Name())
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	open, err := file.Stat()
	return err == nil && !os.SameFile(named, open)
}

// openToAppend opens a file of lines, which may exist, and mends its end.
func openToAppend(path string, isCut func([]byte) bool) (*output, error) {
	_ = os.MkdirAll(filepath.Dir(path), 0o777) // it was there at the start; if this fails, the next call says why
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return nil, cannotWrite(path, err)
	}
	o := &output{File: file, appended: true, isCut: isCut}
	defer o.lock()()
	o.mend()
	return o, nil
}

// lock keeps mend from taking a line that the other graph of a reload is writing for one that was cut.
func (o *output) lock() (unlock func()) {
	if !o.appended || unix.Flock(int(o.Fd()), unix.LOCK_EX) != nil { // not every file system has locks
		return func() {}
	}
	return func() { _ = unix.Flock(int(o.Fd()), unix.LOCK_UN) }
}

// writeLines makes one call a frame: readers see results at once, and a kill leaves whole lines.
func (o *output) writeLines(header string, line []byte) error {
	if o.headed {
		header = ""
	}
	if header == "" && len(line) == 0 {
		return nil
	}
	defer o.lock()()
	if header != "" && o.appended {
		var err error
		if o.headed, err = hasHeader(o, header); err != nil {
			return cannotWrite(o.Name(), err)
		}
	}
	if header != "" && !o.headed {
		line, o.headed = slices.Concat([]byte(header+"\n"), line), true
	}
	if o.torn {
		line = slices.Concat([]byte("\n"), line)
	}
	n, err := o.Write(line)
	if n > 0 {
		if o.torn = line[n-1] != '\n'; o.torn && (o.appended || o.dated) {
			o.mend()
		}
	}
	return cannotWrite(o.Name(), err)
}

// hasHeader reports whether a file begins with one of some headers. It is an error if it begins with anything else.
func hasHeader(file io.ReaderAt, headers ...string) (bool, error) {
	start := make([]byte, 1024)
	n, _ := file.ReadAt(start, 0) // it may well be shorter
	// A spreadsheet may have saved it since.
	first, _, whole := strings.Cut(strings.TrimPrefix(string(start[:n]), "\ufeff"), "\n")
	first = strings.TrimSpace(first)
	has := slices.Contains(headers, first)
	if has || !whole && slices.ContainsFunc(headers, func(header string) bool { return strings.HasPrefix(header, first) }) {
		return has, nil
	}
	return false, errors.New("it has other columns than these results; move it away, or choose another path")
}

// mend removes the beginning of a result from the file's end. Anything else there stays, and gets a line end.
func (o *output) mend() {
	const longestLine = 4 << 20
	info, err := o.Stat()
	if err != nil {
		return
	}
	tail := make([]byte, min(info.Size(), longestLine))
	if _, err := o.ReadAt(tail, info.Size()-int64(len(tail))); err != nil {
		return
	}
	tail = tail[bytes.LastIndexByte(tail, '\n')+1:]
	o.torn = len(tail) > 0
	if o.torn && o.isCut(tail) {
		o.torn = o.Truncate(info.Size()-int64(len(tail))) != nil
	}
}

// abandon closes an output after a failed write, so that deleting it makes room. A dated one that is empty goes.
func (o *output) abandon(how ending) {
	if info, err := o.Stat(); err == nil && o.dated && info.Size() == 0 {
		how, _ = incomplete, os.Remove(o.Name())
	}
	_ = o.finish(how) // the write's own error says more
}

// finish closes the file. Only one that is whole, as far as its source is, is published.
func (o *output) finish(how ending) error {
	if o.File == os.Stdout {
		return nil
	}
	info, err := o.Stat()
	if err == nil && info.Mode().IsRegular() {
		err = o.Sync()
	}
	// Before closing, which frees the lock that keeps a part from being salvaged.
	if err == nil && how != incomplete && o.publish != nil && !o.lost {
		err = o.publish(info, how == truncated)
	}
	if closeErr := o.Close(); err == nil {
		err = closeErr
	}
	return cannotWrite(o.Name(), err)
}
