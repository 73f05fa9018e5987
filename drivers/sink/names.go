package sink

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

// partMark is in the name of a file that is not whole yet.
const partMark = ".part"

// pathOf returns the absolute path of a stream's file, or "" if it has none.
func pathOf(st *stream.Stream) string {
	if meta, ok := st.Meta.(*media.Source); ok && meta.Path != "" {
		if path, err := filepath.Abs(meta.Path); err == nil {
			return path
		}
	}
	return ""
}

// outputNames names each stream's output: its path below the sources' common
// parent, without its ending. Where those would collide the ending stays, and
// after that they are numbered. Case is ignored, as some file systems do.
func outputNames(streams []*stream.Stream, ending string) []string {
	full := make([]string, len(streams))
	parent := ""
	for i, st := range streams {
		if full[i] = pathOf(st); full[i] == "" {
			continue
		}
		// A folder that was searched counts as a whole, so that names stay when files are added to it.
		dir := filepath.Dir(full[i])
		if folder := st.Meta.(*media.Source).Folder; folder != "" {
			dir, _ = filepath.Abs(folder) // pathOf has done the same
		}
		parent = cmp.Or(parent, dir)
		for !strings.HasPrefix(dir+"/", strings.TrimSuffix(parent, "/")+"/") {
			parent = filepath.Dir(parent)
		}
	}
	names, uses := make([]string, len(streams)), map[string]int{}
	for i, st := range streams {
		switch {
		case full[i] != "":
			full[i] = strings.TrimPrefix(full[i][len(parent):], "/")
			names[i] = strings.TrimSuffix(full[i], filepath.Ext(full[i]))
		case st.Name == "-":
			full[i], names[i] = "stdin", "stdin"
		default:
			full[i] = url.PathEscape(st.Name)
			names[i] = full[i]
		}
		uses[strings.ToLower(names[i])]++
	}
	taken := takenNames{}
	for _, name := range names { // a folder may be named like an output
		for dir := filepath.Dir(strings.ToLower(name)); dir != "."; dir = filepath.Dir(dir) {
			if stem, ok := strings.CutSuffix(dir, ending); ok {
				taken[strings.TrimSuffix(stem, partMark)] = 1
			}
		}
	}
	for i, name := range names {
		if _, base := filepath.Split(name); base == "" || uses[strings.ToLower(name)] > 1 || !taken.free(name) {
			name = full[i]
		}
		names[i] = taken.take(name)
	}
	return names
}

// takenNames has, for each name in lower case, the last number that was tried after it.
type takenNames map[string]int

func (t takenNames) free(name string) bool { return t[strings.ToLower(name)] == 0 && !isPartName(name) }

// take reserves a name, numbering it if it is not free.
func (t takenNames) take(stem string) string {
	name, key := stem, strings.ToLower(stem)
	for !t.free(name) {
		t[key] = max(1, t[key]) + 1
		name = fmt.Sprintf("%s-%d", stem, t[key])
	}
	t[strings.ToLower(name)] = 1
	return name
}

func isPartName(name string) bool { return strings.HasSuffix(strings.ToLower(name), partMark) }
