package modelstore

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Entry is a built-in model.
type Entry struct {
	Name   string // no dots or slashes: see IsFile
	URL    string // a mirror holds the file under this URL's last element
	Bytes  int64
	SHA256 string // lower-case hexadecimal
}

const yoloxRelease = "https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0/"

var builtIn = []Entry{
	{"yolox-nano", yoloxRelease + "yolox_nano.onnx", 3659407, "c789161ed43c8269fcd4e67c67eeeb4e80c622da2eb296a20bc6007bd18a0b7d"},
	{"yolox-tiny", yoloxRelease + "yolox_tiny.onnx", 20219662, "427cc366d34e27ff7a03e2899b5e3671425c262ea2291f88bb942bc1cc70b0f7"},
	{"yolox-s", yoloxRelease + "yolox_s.onnx", 35858002, "c5c2d13e59ae883e6af3b45daea64af4833a4951c92d116ec270d9ddbe998063"},
}

// cachedBuiltIn returns where e belongs in the cache, and whether it is there.
func (s *Store) cachedBuiltIn(e Entry) (string, bool) {
	if s.Dir == "" {
		return "", false
	}
	dest := filepath.Join(s.Dir, "models", e.Name+".onnx")
	return dest, blob{size: e.Bytes, sha256: e.SHA256}.matches(dest)
}

func (s *Store) getBuiltIn(ctx context.Context, name string) (string, error) {
	e, err := s.lookUp(name)
	if err != nil {
		return "", err
	}
	if s.Dir == "" {
		return "", errNoCache
	}
	dest, ok := s.cachedBuiltIn(e)
	if ok {
		return dest, nil
	}
	source, err := s.address(e)
	if err != nil {
		return "", err
	}

	unlock, err := s.lock(ctx, hidden(dest, "lock"), name)
	if err != nil {
		return "", err
	}
	defer unlock()
	if _, ok := s.cachedBuiltIn(e); ok {
		return dest, nil
	}
	b := blob{name: name, url: source, size: e.Bytes, sha256: e.SHA256}
	if err := s.download(ctx, s.publisher, b, dest); err != nil {
		return "", fmt.Errorf("%w; set FRAMELOOM_MODEL_MIRROR to the URL of a folder that holds %s, or give --model an ONNX file",
			err, path.Base(e.URL))
	}
	return dest, nil
}

func (s *Store) address(e Entry) (*url.URL, error) {
	if s.Mirror == "" {
		return parseAddress("the publisher's address", e.URL)
	}
	mirror, err := parseAddress("FRAMELOOM_MODEL_MIRROR", s.Mirror)
	if err != nil {
		return nil, err
	}
	return mirror.JoinPath(path.Base(e.URL)), nil
}

func (s *Store) lookUp(name string) (Entry, error) {
	var names []string
	nearest, least := "", 4 // four edits away is another word
	for _, e := range s.Catalog {
		if e.Name == name {
			return e, nil
		}
		names = append(names, e.Name)
		if d := levenshtein.ComputeDistance(strings.ToLower(name), e.Name); d < least {
			nearest, least = e.Name, d
		}
	}
	if info, err := os.Stat(name); err == nil && !info.IsDir() {
		nearest = "./" + name
	}
	hint := ""
	if nearest != "" {
		hint = " (did you mean " + nearest + "?)"
	}
	return Entry{}, fmt.Errorf("no built-in model has this name%s: give one of %s, an ONNX file or hf:OWNER/REPO",
		hint, strings.Join(names, ", "))
}
