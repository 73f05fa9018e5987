package modelstore

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

const hubPrefix = "hf:"

// DefaultRef is FRAMELOOM_MODEL, else yolox-nano.
func DefaultRef() string {
	return cmp.Or(os.Getenv("FRAMELOOM_MODEL"), "yolox-nano")
}

// IsFile reports whether ref names a file rather than a built-in model or one on
// Hugging Face: a file's name has a dot or a slash in it. It does no I/O.
func IsFile(ref string) bool {
	return !strings.HasPrefix(ref, hubPrefix) && strings.ContainsAny(ref, `./\`)
}

// hubRef is a parsed hf:OWNER/REPO[/FILE]. Both parts are safe to join to a folder.
type hubRef struct {
	repo string // OWNER/REPO
	file string // empty if the store is to choose
}

var repoPattern = regexp.MustCompile(`^\w[\w.-]{0,95}/\w[\w.-]{0,95}$`)

func parseHubRef(ref string) (hubRef, error) {
	owner, rest, _ := strings.Cut(strings.TrimPrefix(ref, hubPrefix), "/")
	name, file, _ := strings.Cut(rest, "/")
	r := hubRef{repo: owner + "/" + name, file: file}
	switch {
	case !repoPattern.MatchString(r.repo), file != "" && !safeName(file):
		return hubRef{}, errors.New("write it as hf:OWNER/REPO or hf:OWNER/REPO/FILE")
	case file != "" && !isONNX(file):
		return hubRef{}, errors.New("the FILE of hf:OWNER/REPO/FILE must end in .onnx")
	}
	return r, nil
}

// safeName reports whether a file of a repository stays inside its folder, is
// fit to print, and cannot be taken for one of the store's own hidden files.
func safeName(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part[0] == '.' {
			return false
		}
	}
	return filepath.IsLocal(name) && !strings.Contains(name, `\`) && !strings.ContainsFunc(name, unicode.IsControl)
}

func isONNX(name string) bool { return strings.HasSuffix(name, ".onnx") }

// shown is ref as a one-line message may show it.
func shown(ref string) string {
	if scheme, _, ok := strings.Cut(ref, "://"); ok {
		ref = scheme + "://..."
	}
	if ref == "" || strings.ContainsFunc(ref, unicode.IsControl) {
		return strconv.Quote(ref)
	}
	return ref
}
