package flowunit

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/frameloom/frameloom/stream"
)

// Planner is a sink that looks at the listed streams before any of them starts.
// It must change nothing: if any planner returns an error, the run does not start.
type Planner interface {
	// Plan returns the streams whose results the sink has from an earlier run.
	// A stream that all its sinks have is not run.
	Plan(Plan) (have []*stream.Stream, err error)
}

// Plan is what will reach a sink.
type Plan struct {
	Streams []*stream.Stream
	// Endless says that streams which are not listed may come too.
	Endless bool
	// Settings is equal in two runs if the nodes between the source and the
	// sink are the same units, with the same options and [Node.DependsOn] facts.
	Settings string
}

// Files records what a graph reads and writes, so that no output lands on an
// input or on another output. Use it from Open, List and Plan. The zero value is ready.
type Files struct {
	inputs  map[fileID]string
	folders map[fileID]bool
	claims  map[string]string
}

type fileID struct{ device, inode uint64 }

func idOf(info fs.FileInfo) fileID {
	stat := info.Sys().(*syscall.Stat_t)
	return fileID{stat.Dev, stat.Ino}
}

// Reads records an input. A path that does not exist is ignored.
func (f *Files) Reads(path string) {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		if f.inputs == nil {
			f.inputs = map[fileID]string{}
		}
		f.inputs[idOf(info)] = path
	}
}

// WritesInto records an output folder, which a search for inputs then passes over.
func (f *Files) WritesInto(dir string) {
	if info, err := os.Stat(dir); err == nil {
		if f.folders == nil {
			f.folders = map[fileID]bool{}
		}
		f.folders[idOf(info)] = true
	}
}

// IsOutputFolder reports whether [Files.WritesInto] was told of the folder.
func (f *Files) IsOutputFolder(info fs.FileInfo) bool { return f.folders[idOf(info)] }

// Claim reserves an output for a node. It fails if that is an input, under any name, or is already claimed.
func (f *Files) Claim(node, path string) error {
	if info, err := os.Stat(path); err == nil {
		if input, ok := f.inputs[idOf(info)]; ok {
			return fmt.Errorf("%s would replace the input %s; write somewhere else", path, input)
		}
	}
	name, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if dir, err := filepath.EvalSymlinks(filepath.Dir(name)); err == nil {
		name = filepath.Join(dir, filepath.Base(name))
	}
	if other, ok := f.claims[name]; ok {
		return fmt.Errorf("%s is also the output of node %s", path, other)
	}
	if f.claims == nil {
		f.claims = map[string]string{}
	}
	f.claims[name] = node
	return nil
}
