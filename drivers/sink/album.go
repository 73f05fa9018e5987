package sink

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/frameloom/frameloom/stream"
)

// album names the pictures in a folder: STEM-FRAME, and then _INDEX for each level of sub-streams.
// No two stems are alike and the last hyphen ends the stem, so the pictures of two sources never collide.
type album struct {
	dir, ending string

	// stems and inputs are those of the listed streams, and do not change after plan.
	stems  map[*stream.Stream]string
	inputs map[fileID]bool
}

type fileID struct{ device, inode uint64 }

func identify(path string) (fileID, bool) {
	var stat syscall.Stat_t
	err := syscall.Stat(path, &stat)
	return fileID{stat.Dev, stat.Ino}, err == nil
}

func newAlbum(dir, ending string) *album {
	return &album{dir: dir, ending: ending, stems: map[*stream.Stream]string{}, inputs: map[fileID]bool{}}
}

// plan names the listed streams. It returns a pattern that stands for the pictures of each, and the files that match one.
func (a *album) plan(streams []*stream.Stream) (patterns, existing []string) {
	stems := map[string]bool{}
	var dirs []string
	for i, name := range outputNames(streams, a.ending) {
		if id, ok := identify(pathOf(streams[i])); ok {
			a.inputs[id] = true
		}
		a.stems[streams[i]] = name
		prefix := filepath.Join(a.dir, name+"-")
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

// suffix returns what follows the stem in the name of an item's picture.
func (a *album) suffix(place stream.Lineage, frame int64) string {
	indices := ""
	for ; place.Stream.Parent.Stream != nil; place = place.Stream.Parent {
		indices = fmt.Sprintf("_%d%s", place.Index, indices)
	}
	return fmt.Sprintf("-%06d%s%s", frame, indices, a.ending)
}

// isInput reports whether a file is that of a listed stream, under any name.
func (a *album) isInput(path string) bool {
	id, ok := identify(path)
	return ok && a.inputs[id]
}
