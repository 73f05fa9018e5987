package video

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/patherr"
)

const stdin = "-"

// In a folder, these are the files that count. One that is named, or matches a pattern, may have any ending.
var mediaEndings = strings.Fields(`
	.264 .265 .3g2 .3gp .asf .av1 .avi .dav .divx .dv .f4v .flv .h264 .h265 .hevc .ivf .m2t .m2ts .m2v .m4v .mjpeg .mjpg
	.mkv .mod .mov .mp4 .mpeg .mpg .mts .mxf .nut .obu .ogv .qt .rm .rmvb .ts .vob .webm .wmv .y4m
	.apng .avif .bmp .gif .heic .heif .jfif .jp2 .jpeg .jpg .jxl .pgm .png .ppm .tif .tiff .webp`)

// found is a source, or the reason why an argument gave none.
type found struct {
	name   string
	folder string // where the search began
	err    error
}

type searcher struct {
	urls    int // the arguments so far that are wrong URLs
	ctx     context.Context
	files   *flowunit.Files
	found   []found
	seen    map[string]bool
	ignored []string
	folder  string
	log     *slog.Logger
}

// search expands files, folders and patterns, in order, naming each file once.
func search(ctx context.Context, arguments []flowunit.Path, files *flowunit.Files, log *slog.Logger) []found {
	s := &searcher{ctx: ctx, files: files, log: log, seen: map[string]bool{}}
	for _, argument := range arguments {
		s.expand(string(argument))
	}
	if len(s.ignored) > 0 {
		log.Info(fmt.Sprintf("passed over %d files that are not named as video or pictures, such as %s", len(s.ignored), s.ignored[0]))
	}
	return s.found
}

func (s *searcher) add(name string, err error) {
	key, absErr := filepath.Abs(name)
	if absErr != nil || name == stdin {
		key = name
	}
	if !s.seen[key] {
		s.seen[key] = true
		s.found = append(s.found, found{name, s.folder, err})
	}
}

func (s *searcher) expand(argument string) {
	info, err := os.Stat(argument)
	s.folder = ""
	switch {
	case argument == stdin, err == nil && !info.IsDir():
		s.add(argument, nil)
	case err == nil:
		if s.folder = argument; s.walk(argument, []fs.FileInfo{info}) == 0 {
			s.folder = ""
			s.add(argument, errors.New("the folder holds no video or pictures"))
		}
	case urlLike.MatchString(argument):
		s.urls++
		s.add(fmt.Sprint("URL ", s.urls), errors.New("it is mistyped, or not of a camera: write rtsp://, rtsps://, rtmp://, rtmps://, http:// or https://"))
	case strings.ContainsAny(argument, "*?[{"):
		s.glob(argument)
	default:
		s.add(argument, nil) // opening it tells what is wrong
	}
}

// urlLike matches what is no file and was meant as a URL, however it was mistyped. It may hold a password, so it is not shown.
var urlLike = regexp.MustCompile(`://|^([^/]*=)?(?i:rtsps?|rtmps?|https?)(:|//)|^[^/]*:.*@`)

// splitPattern takes the folders that exist literally, so that their names may hold brackets.
func splitPattern(pattern string) (root, rest string) {
	pattern = filepath.Clean(pattern)
	for root = filepath.Dir(pattern); root != filepath.Dir(root); root = filepath.Dir(root) {
		if info, err := os.Stat(root); err == nil && info.IsDir() {
			break
		}
	}
	rest, _ = filepath.Rel(root, pattern) // root is a beginning of pattern
	return root, rest
}

func (s *searcher) glob(pattern string) {
	root, rest := splitPattern(pattern)
	matches, err := doublestar.Glob(os.DirFS(root), rest, doublestar.WithNoFollow(), doublestar.WithNoHidden())
	slices.Sort(matches)
	s.folder = root
	count := 0
	for _, match := range matches {
		match = filepath.Join(root, match)
		info, statErr := os.Stat(match)
		switch {
		case isOurs(match) || s.inOutputFolder(match, root):
		case statErr == nil && info.IsDir():
			count += s.walk(match, []fs.FileInfo{info})
		default:
			s.add(match, nil)
			count++
		}
	}
	if err == nil && count == 0 {
		err = errors.New("no such file, and no file matches it as a pattern")
	}
	if err != nil {
		s.add(pattern, err)
	}
}

// inOutputFolder reports whether path, or a folder between it and root, is where the graph writes.
func (s *searcher) inOutputFolder(path, root string) bool {
	for ; path != root && path != filepath.Dir(path); path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && s.isOutputFolder(path, info) {
			return true
		}
	}
	return false
}

func (s *searcher) isOutputFolder(path string, info fs.FileInfo) bool {
	output := s.files.IsOutputFolder(info)
	if output && !s.seen["output "+path] {
		s.seen["output "+path] = true
		s.log.Warn(fmt.Sprintf("%s is where video is written, so nothing in it is read", path))
	}
	return output
}

// isOurs recognises the unfinished output of an earlier run.
func isOurs(path string) bool { return strings.HasSuffix(path, ".part.mp4") }

// walk adds the media below dir, and returns how many there were. It follows
// links, but not back into the folders above, the last of which is dir.
func (s *searcher) walk(dir string, above []fs.FileInfo) int {
	entries, err := os.ReadDir(dir)
	if err != nil {
		s.add(dir, patherr.Cause(err))
		return 1
	}
	count := 0
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") || isOurs(entry.Name()) || s.ctx.Err() != nil {
			continue
		}
		path := strings.TrimSuffix(dir, "/") + "/" + entry.Name()
		info, err := os.Stat(path)
		switch {
		case err == nil && info.IsDir():
			if !s.isOutputFolder(path, info) && !slices.ContainsFunc(above, func(a fs.FileInfo) bool { return os.SameFile(a, info) }) {
				count += s.walk(path, append(above, info))
			}
		case slices.Contains(mediaEndings, strings.ToLower(filepath.Ext(path))) && (err != nil || info.Mode().IsRegular()):
			s.add(path, nil)
			count++
		default:
			s.ignored = append(s.ignored, path)
		}
	}
	return count
}
