// Package modelstore turns the name of a model into an ONNX file on disk.
//
// A name, or ref, is one of:
//
//	path/to/model.onnx      a file, used where it is
//	yolox-nano              a built-in model, downloaded from its publisher
//	hf:OWNER/REPO[/FILE]    a model on Hugging Face
//
// [Store.Resolve] downloads what is missing and never installs anything.
// [Store.Pull] also exports Transformers checkpoints, which needs Python.
// A model gets its final name only once it is whole and checked, so a cached
// one is used without a lock or the network. The cache folder holds:
//
//	models/NAME.onnx              built-in models
//	models/hf/OWNER/REPO/FILE     Hugging Face models, each beside its config files
//	export/                       the Python environment; safe to delete
package modelstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/frameloom/frameloom/internal/patherr"
)

// Store is a cache of models. It is safe for concurrent use, also by several processes.
type Store struct {
	// Dir is the cache folder. If it is empty, only files can be resolved.
	Dir string
	// Mirror, if set, is the URL of a folder that holds the built-in models' files.
	Mirror string
	// Catalog lists the built-in models.
	Catalog []Entry
	// Log receives notices and download progress. It may be nil.
	Log io.Writer

	hub       hub
	publisher client
}

// Listing describes one model that the store knows.
type Listing struct {
	Ref    string
	Path   string // empty unless Cached
	Bytes  int64
	Cached bool
}

var errNoCache = errors.New("there is no cache folder: set FRAMELOOM_CACHE")

// CacheDir is FRAMELOOM_CACHE, else the folder frameloom in the user's cache.
func CacheDir() (string, error) {
	if dir := os.Getenv("FRAMELOOM_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("%w (%w)", errNoCache, err)
	}
	return filepath.Join(dir, "frameloom"), nil
}

// FromEnv returns the store that FRAMELOOM_CACHE, FRAMELOOM_MODEL_MIRROR and the
// HF_* variables describe. A missing cache folder or a malformed address is
// reported by the first call that needs it, so that files always resolve.
func FromEnv(log io.Writer) (*Store, error) {
	dir, err := CacheDir()
	if err != nil && !errors.Is(err, errNoCache) {
		return nil, err
	}
	return &Store{
		Dir:     dir,
		Mirror:  os.Getenv("FRAMELOOM_MODEL_MIRROR"),
		Catalog: slices.Clone(builtIn),
		Log:     log,
		hub:     hubFromEnv(),
	}, nil
}

// Resolve returns the ONNX file that ref names, and downloads it if it is not cached.
// It never exports a checkpoint or installs anything.
func (s *Store) Resolve(ctx context.Context, ref string) (path string, err error) {
	return s.get(ctx, ref, false)
}

// Pull is Resolve, but also exports a Transformers checkpoint, once. Before it
// installs the tools for that, it says so on Log.
func (s *Store) Pull(ctx context.Context, ref string) (path string, err error) {
	return s.get(ctx, ref, true)
}

func (s *Store) get(ctx context.Context, ref string, mayExport bool) (path string, err error) {
	switch {
	case IsFile(ref):
		path, err = ref, checkFile(ref)
	case strings.HasPrefix(ref, hubPrefix):
		path, err = s.getFromHub(ctx, ref, mayExport)
	default:
		path, err = s.getBuiltIn(ctx, ref)
	}
	if err == nil {
		return path, nil
	}
	if ctx.Err() != nil {
		return "", fmt.Errorf("model %s: %w", shown(ref), ctx.Err())
	}
	return "", fmt.Errorf("model %s: %w%s", shown(ref), err, s.atHand())
}

func checkFile(path string) error {
	if strings.Contains(path, "://") {
		return errors.New("a URL is not a model: download the file and give its path, or give hf:OWNER/REPO")
	}
	info, err := os.Stat(path)
	if err != nil {
		return patherr.Cause(err)
	}
	if info.IsDir() {
		return errors.New("this is a folder: name the .onnx file in it")
	}
	return nil
}

// List returns the built-in models, then the cached ones from Hugging Face.
func (s *Store) List() ([]Listing, error) {
	var all []Listing
	for _, e := range s.Catalog {
		listing := Listing{Ref: e.Name, Bytes: e.Bytes}
		if path, ok := s.cachedBuiltIn(e); ok {
			listing.Path, listing.Cached = path, true
		}
		all = append(all, listing)
	}
	fromHub, err := s.listHub()
	return append(all, fromHub...), err
}

// atHand ends an error with the models that need no download.
func (s *Store) atHand() string {
	all, _ := s.List() // a partial list still helps
	var refs []string
	for _, listing := range all {
		if listing.Cached {
			refs = append(refs, listing.Ref)
		}
	}
	if len(refs) == 0 {
		return "; no models are at hand yet"
	}
	return "; models at hand: " + strings.Join(refs, ", ")
}

func (s *Store) logf(format string, args ...any) {
	if s.Log != nil {
		_, _ = fmt.Fprintf(s.Log, format+"\n", args...)
	}
}
