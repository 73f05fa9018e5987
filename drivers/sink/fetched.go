package sink

import (
	"cmp"
	"io"
	"os"
	"strings"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/stream"
)

// Folder takes results that were made elsewhere, under the names and with the promises of a sink's folder.
type Folder struct{ folder *folder }

// OpenFolder makes and locks the folder for some files' results. Settings is as [flowunit.Plan.Settings].
// Of the node it needs Name, Files, Log and Closing.
func OpenFolder(node *flowunit.Node, path, ending string, overwrite bool, settings string, streams []*stream.Stream) (*Folder, error) {
	f := newTarget(node, flowunit.Path(strings.TrimSuffix(path, "/")+"/"), ending, overwrite).folder
	_, err := f.plan(flowunit.Plan{Streams: streams, Settings: settings})
	if err == nil {
		if err = os.MkdirAll(path, 0o777); err == nil {
			err = f.journal.open()
		}
		err = cannotWrite(path, err)
	}
	if err != nil {
		return nil, cmp.Or(err, f.journal.close(false))
	}
	return &Folder{f}, nil
}

// Has reports whether an earlier run has written a stream's result.
func (f *Folder) Has(st *stream.Stream) bool { return f.folder.outputs[st].have }

// Write gives a stream its result, which gets its name only if all of it can be read. Cut says that the source was truncated.
// It may be called for several streams at once.
func (f *Folder) Write(st *stream.Stream, result io.Reader, cut bool) error {
	f.folder.start(st)
	out, err := f.folder.create(st, time.Time{})
	if err != nil {
		return err
	}
	if _, err := io.Copy(out.File, result); err != nil {
		_, _ = out.finish(incomplete), os.Remove(out.Name()) // the copy's own error says more
		return cannotWrite(out.Name(), err)
	}
	if cut {
		return out.finish(truncated)
	}
	return out.finish(whole)
}

// Close unlocks the folder.
func (f *Folder) Close() error { return f.folder.closeJournal() }
