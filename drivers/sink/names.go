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
	taken, numbered := map[string]bool{}, map[string]int{}
	for _, name := range names { // a folder may be named like an output
		for dir := filepath.Dir(strings.ToLower(name)); dir != "."; dir = filepath.Dir(dir) {
			if stem, ok := strings.CutSuffix(dir, ending); ok {
				taken[strings.TrimSuffix(stem, partMark)] = true
			}
		}
	}
	for i, name := range names {
		if _, base := filepath.Split(name); base == "" || uses[strings.ToLower(name)] > 1 || taken[strings.ToLower(name)] || isPartName(name) {
			name = full[i]
		}
		for stem := name; taken[strings.ToLower(name)] || isPartName(name); {
			numbered[strings.ToLower(stem)]++
			name = fmt.Sprintf("%s-%d", stem, numbered[strings.ToLower(stem)]+1)
		}
		names[i], taken[strings.ToLower(name)] = name, true
	}
	return names
}

func isPartName(name string) bool { return strings.HasSuffix(strings.ToLower(name), partMark) }
