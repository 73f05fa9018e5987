package sink

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"weak"

	"github.com/frameloom/frameloom/stream"
)

// album names the pictures in a folder: STEM-FRAME, and then _INDEX for each level of sub-streams.
// No two stems are alike and the last hyphen ends the stem, so the pictures of two sources never collide.
type album struct {
	dir, ending string

	mu sync.Mutex
	// A map sink is not told that a stream has ended, and must not keep it alive.
	stems  map[weak.Pointer[stream.Stream]]string
	taken  takenNames
	inputs map[fileID]bool
}

type fileID struct{ device, inode uint64 }

func identify(path string) (fileID, bool) {
	var stat syscall.Stat_t
	err := syscall.Stat(path, &stat)
	return fileID{stat.Dev, stat.Ino}, err == nil
}

func newAlbum(dir, ending string) *album {
	return &album{dir: dir, ending: ending, stems: map[weak.Pointer[stream.Stream]]string{}, taken: takenNames{}, inputs: map[fileID]bool{}}
}

// plan names the listed streams. It returns a pattern that stands for the pictures of each, and the files that match one.
func (a *album) plan(streams []*stream.Stream) (patterns, existing []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	stems := map[string]bool{}
	var dirs []string
	for i, name := range outputNames(streams, a.ending) {
		prefix := filepath.Join(a.dir, a.enter(streams[i], name)+"-")
		patterns, dirs, stems[prefix] = append(patterns, prefix+"*"+a.ending), append(dirs, filepath.Dir(prefix)), true
	}
	picture := regexp.MustCompile(`^\d{6,}(_\d+)*` + regexp.QuoteMeta(a.ending) + `$`)
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		entries, _ := os.ReadDir(dir) // most do not exist yet, and each file is checked again when it is written
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			if cut := strings.LastIndexByte(path, '-') + 1; stems[path[:cut]] && picture.MatchString(path[cut:]) {
				existing = append(existing, path)
			}
		}
	}
	return patterns, existing
}

func (a *album) enter(st *stream.Stream, name string) string {
	if id, ok := identify(pathOf(st)); ok {
		a.inputs[id] = true
	}
	stem := a.taken.take(name)
	a.stems[weak.Make(st)] = stem
	return stem
}

// path returns the file of an item. A stream that was not listed is named when it is first seen.
func (a *album) path(place stream.Lineage, frame int64) string {
	indices := ""
	for ; place.Stream.Parent.Stream != nil; place = place.Stream.Parent {
		indices = fmt.Sprintf("_%d%s", place.Index, indices)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	stem, ok := a.stems[weak.Make(place.Stream)]
	if !ok {
		stem = a.enter(place.Stream, outputNames([]*stream.Stream{place.Stream}, a.ending)[0])
	}
	return filepath.Join(a.dir, fmt.Sprintf("%s-%06d%s%s", stem, frame, indices, a.ending))
}

// isInput reports whether a file is that of a stream seen so far, under any name.
func (a *album) isInput(path string) bool {
	id, ok := identify(path)
	a.mu.Lock()
	defer a.mu.Unlock()
	return ok && a.inputs[id]
}
