// Package sink has the units that write results: jsonl, csv, mot, video_file and pictures.
//
// All keep the same promises. An existing file is replaced only on request, an
// input never, and nothing is touched before the first result. In a folder, a
// file gets its final name only when it is whole and on disk.
//
// A live stream, and any other that is not listed before the run, gets files
// named by the time, which replace nothing. A failed write costs a live stream
// only that item.
package sink

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/patherr"
	"github.com/frameloom/frameloom/stream"
)

const stdout = "-"

// target is where a sink writes: one file, or a folder with a file for each stream.
type target struct {
	node      *flowunit.Node
	path      string
	overwrite bool
	folder    *folder // nil for one file
	// appends says that one file is added to, and used that it has been opened.
	appends bool
	used    atomic.Bool
	// isCut, for text, tells the beginning of one of our lines from a whole one, and from other text.
	isCut func(line []byte) bool
}

func newTarget(node *flowunit.Node, path flowunit.Path, ending string, overwrite bool) *target {
	t := &target{node: node, path: string(path), overwrite: overwrite}
	if info, err := os.Stat(t.path); t.path != stdout && (strings.HasSuffix(t.path, "/") || err == nil && info.IsDir()) {
		t.folder = &folder{target: t, ending: ending, journal: journal{path: filepath.Join(t.path, ".frameloom"+ending+".done")}}
	}
	return t
}

func validPath(path flowunit.Path) error {
	if path == "" {
		return errors.New("path is empty")
	}
	return nil
}

func isLive(st *stream.Stream) bool { return st.Live }

// openEnded reports whether a run goes on until it is stopped.
func openEnded(plan flowunit.Plan) bool {
	return plan.Endless || slices.ContainsFunc(plan.Streams, isLive)
}

// finite returns the listed streams that are not live.
func finite(plan flowunit.Plan) []*stream.Stream {
	return slices.DeleteFunc(slices.Clone(plan.Streams), isLive)
}

// failure makes the error of a write end the stream, where every later item would have it too.
// A live stream outlasts a full disk, but not its reader.
func failure(st *stream.Stream, err error) error {
	if st.Live && !errors.Is(err, unix.EPIPE) {
		return err
	}
	return flowunit.Fatal(err)
}

// plan checks that the outputs can be written. It changes nothing but what a killed run left of live streams.
func (t *target) plan(plan flowunit.Plan) ([]*stream.Stream, error) {
	if t.folder != nil {
		return t.folder.plan(plan)
	}
	if t.path == stdout {
		return nil, t.node.Files.Claim(t.node.Name, "/dev/stdout")
	}
	info, err := os.Stat(t.path)
	if err == nil && !info.Mode().IsRegular() {
		return nil, nil // a device or a pipe holds nothing to lose
	}
	if err := t.node.Files.Claim(t.node.Name, t.path); err != nil {
		return nil, err
	}
	switch {
	case err == nil && t.appends:
		err = unix.Access(t.path, unix.R_OK|unix.W_OK)
	case err == nil && !t.overwrite:
		return nil, exists(t.path)
	case err == nil:
		err = unix.Access(t.path, unix.W_OK)
	case errors.Is(err, fs.ErrNotExist):
		err = canCreateIn(filepath.Dir(t.path))
	}
	return nil, cannotWrite(t.path, err)
}

// planApart is plan for a kind of file that holds only one source.
func (t *target) planApart(plan flowunit.Plan, kind string) ([]*stream.Stream, error) {
	if t.folder == nil && plan.Endless {
		return nil, flowunit.Invalid(fmt.Errorf("sources that come and go cannot share %s %s; give a folder, ending in /, and each gets its own files", kind, t.path))
	}
	if t.folder == nil && len(plan.Streams) > 1 {
		return nil, flowunit.Invalid(fmt.Errorf("%d sources cannot share %s %s; give a folder, ending in /", len(plan.Streams), kind, t.path))
	}
	return t.plan(plan)
}

const howToReplace = "to replace it, give --overwrite (in a graph, overwrite: true)"

func exists(path string) error { return fmt.Errorf("%s exists; %s", path, howToReplace) }

func canCreateIn(dir string) error {
	if err := unix.Access(dir+"/.", unix.W_OK|unix.X_OK); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return fmt.Errorf("there is no folder %s", dir)
}

// canMakeFolder checks a folder or, if it does not exist yet, the nearest above it that does.
func canMakeFolder(dir string) error {
	existing := filepath.Clean(dir)
	for _, err := os.Stat(existing); errors.Is(err, fs.ErrNotExist) && existing != filepath.Dir(existing); _, err = os.Stat(existing) {
		existing = filepath.Dir(existing)
	}
	return canCreateIn(existing)
}

// cannotWrite names the output once, with the cause.
func cannotWrite(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", path, patherr.Cause(err))
}

// start notes that a stream has started, and reports whether its file is whole from an earlier run.
func (t *target) start(st *stream.Stream) (have bool) {
	if t.folder == nil {
		return false
	}
	t.folder.ran.Store(true)
	return t.folder.outputs[st].have
}

// end notes that a stream which did not have its file is over.
func (t *target) end(st *stream.Stream) error {
	if t.folder == nil {
		return nil
	}
	return t.folder.end(st)
}

// create opens an output of a stream, for results from a time on.
func (t *target) create(st *stream.Stream, from time.Time) (*output, error) {
	if t.folder != nil {
		return t.folder.create(st, from)
	}
	info, err := os.Stat(t.path)
	special := err == nil && !info.Mode().IsRegular()
	flags := os.O_WRONLY | os.O_CREATE | os.O_EXCL
	switch {
	case t.path == stdout:
		return &output{File: os.Stdout}, nil
	case t.appends && !special:
		return openToAppend(t.path, t.isCut)
	case t.used.Swap(true) && err == nil && !special: // a camera's video goes on beside its first part
		return createDated(filepath.Dir(t.path), bareName(t.path), filepath.Ext(t.path), from, st.Live)
	case t.overwrite || special:
		flags = os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	}
	file, err := os.OpenFile(t.path, flags, 0o666)
	if err != nil {
		return nil, cannotWrite(t.path, err)
	}
	return &output{File: file}, nil
}

func (t *target) close() error {
	if t == nil || t.folder == nil {
		return nil
	}
	return t.folder.closeJournal()
}
