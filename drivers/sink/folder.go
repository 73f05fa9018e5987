package sink

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/stream"
)

// folder gives each stream a file, and knows which an earlier run has finished.
type folder struct {
	*target
	ending  string
	journal journal
	// settings are the sink's own options that decide what it writes.
	settings string
	// outputs has the listed streams that are not live, and pending counts those that are still to be written.
	outputs   map[*stream.Stream]planned
	pending   atomic.Int64
	openEnded bool
	// ran tells a run from one that was refused, which must leave an interrupted job as it is.
	ran atomic.Bool
}

type planned struct {
	name string // below the folder, without the ending
	// recipe is a digest of the input and the settings; it is empty if the input cannot be read twice.
	recipe string
	have   bool
}

func (f *folder) final(name string) string { return filepath.Join(f.path, name+f.ending) }
func (f *folder) part(name string) string  { return filepath.Join(f.path, name+partMark+f.ending) }

func (f *folder) plan(plan flowunit.Plan) (have []*stream.Stream, err error) {
	if err := canMakeFolder(f.path); err != nil {
		return nil, cannotWrite(f.path, err)
	}
	if f.openEnded, plan.Streams = openEnded(plan), finite(plan); f.openEnded {
		f.salvage()
	}
	if f.openEnded && len(plan.Streams) == 0 {
		return nil, nil
	}
	if err := f.journal.load(); err != nil {
		return nil, cannotWrite(f.path, err)
	}
	f.outputs = make(map[*stream.Stream]planned, len(plan.Streams))
	var inTheWay []string
	for i, name := range outputNames(plan.Streams, f.ending) {
		st, final := plan.Streams[i], f.final(name)
		for _, path := range []string{final, f.part(name)} {
			if err := f.node.Files.Claim(f.node.Name, path); err != nil {
				return nil, err
			}
		}
		recipe, readable := recipeOf(st, plan.Settings+f.settings)
		p := planned{name: name, recipe: recipe}
		if info, err := os.Lstat(final); err == nil && readable {
			cut, known := f.journal.records[newRecord(name, recipe, info)]
			// Overwriting goes on with a job that was cut short, and does a finished one again.
			if p.have = known && recipe != "" && (!f.overwrite || f.journal.unfinished); p.have {
				if have = append(have, st); cut {
					f.node.Log.Warn(fmt.Sprintf("%s is done, but %s is truncated", final, st.Name))
				}
			} else {
				inTheWay = append(inTheWay, final)
			}
		}
		f.outputs[st] = p
	}
	if len(inTheWay) > 0 && !f.overwrite {
		more := ""
		if len(inTheWay) > 1 {
			more = fmt.Sprintf(" (and so do %d more)", len(inTheWay)-1)
		}
		return nil, fmt.Errorf("%s exists%s, but not as the result of this input with these settings; %s", inTheWay[0], more, howToReplace)
	}
	f.ran.Store(len(have) == len(plan.Streams)) // then no stream may ever start
	if f.pending.Store(int64(len(plan.Streams) - len(have))); f.openEnded && f.pending.Load() == 0 {
		return have, f.journal.close(false)
	}
	return have, nil
}

// end unlocks the folder after the last listed file of a run that goes on, so that it can be reloaded.
func (f *folder) end(st *stream.Stream) error {
	if _, listed := f.outputs[st]; listed && f.pending.Add(-1) == 0 && f.openEnded {
		return f.closeJournal()
	}
	return nil
}

func (f *folder) closeJournal() error {
	return f.journal.close(f.ran.Load() && f.node.Closing.Err() == nil)
}

// recipeOf tells an input by its place, size and time of change. It returns false for one that does not exist.
func recipeOf(st *stream.Stream, settings string) (string, bool) {
	path := pathOf(st)
	if path == "" {
		return "", true
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return "", err == nil
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %d %d %s", path, info.Size(), info.ModTime().UnixNano(), settings))), true
}

func (f *folder) create(st *stream.Stream, from time.Time) (*output, error) {
	p, listed := f.outputs[st]
	if !listed {
		return createDated(f.path, Stem(st), f.ending, from, st.Live)
	}
	part := f.part(p.name)
	err := os.MkdirAll(filepath.Dir(part), 0o777)
	if err == nil {
		err = f.journal.open()
	}
	if err != nil {
		return nil, cannotWrite(part, err)
	}
	_ = os.Remove(part) // what a killed run left; if it stays, the next call says why
	file, err := os.OpenFile(part, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, cannotWrite(part, err)
	}
	return &output{File: file, publish: func(info fs.FileInfo, truncated bool) error { return f.publish(p, info, truncated) }}, nil
}

// publish records the file and then renames it, so that one with a final name is always known.
func (f *folder) publish(p planned, info fs.FileInfo, truncated bool) error {
	final := f.final(p.name)
	if _, err := os.Lstat(final); err == nil && !f.overwrite {
		return fmt.Errorf("%s has appeared meanwhile; %s", final, howToReplace)
	}
	if err := f.journal.add(line{record: newRecord(p.name, p.recipe, info), Truncated: truncated}); err != nil {
		return err
	}
	if err := os.Rename(f.part(p.name), final); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(final))
}
