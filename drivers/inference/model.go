// Package inference runs ONNX models, on ONNX Runtime, OpenVINO or the native engine. Its unit is infer.
package inference

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/modelstore"
	"github.com/frameloom/frameloom/internal/onnx"
)

// MaxModelSize is the largest ONNX file, which is also protocol buffers' limit. External weights do not count.
const MaxModelSize = 2 << 30

// Ref is an option that names a model: a file, a built-in name or hf:OWNER/REPO. Empty means the default.
type Ref string

// Locate implements [flowunit.Locator].
func (r Ref) Locate(dir string) string {
	if modelstore.IsFile(string(r)) {
		return flowunit.Path(r).Locate(dir)
	}
	return string(r)
}

// Model is an ONNX file and its loaded variants. It is safe for concurrent use.
type Model struct {
	*onnx.Model
	Path string
	// SHA256 covers the file and its external weights.
	SHA256 string

	calls    int
	mu       sync.Mutex
	sessions map[Variant]*loaded
	least    float32
}

// Share returns the engine's model of that name, downloading and reading it if no node has yet.
func Share(node *flowunit.Node, ref Ref) (*Model, error) {
	ref = cmp.Or(ref, Ref(modelstore.DefaultRef()))
	model, err := flowunit.Share(node, ref, func() (*Model, error) {
		store, err := modelstore.FromEnv(os.Stderr)
		if err != nil {
			return nil, err
		}
		path, err := store.Resolve(node.Context, string(ref))
		if err != nil {
			return nil, err
		}
		return Open(path, node.Workers)
	})
	if err != nil {
		return nil, err
	}
	node.Files.Reads(model.Path)
	for _, name := range model.External {
		node.Files.Reads(filepath.Join(filepath.Dir(model.Path), name))
	}
	node.DependsOn(model.SHA256)
	return model, nil
}

// Open reads a model that will have up to that many calls at once. It loads no runtime yet.
func Open(path string, calls int) (*Model, error) {
	m := &Model{Path: path, calls: calls, least: 1, sessions: map[Variant]*loaded{}}
	if err := m.read(); err != nil {
		if cause, ok := errors.AsType[*fs.PathError](err); ok && cause.Path == path {
			err = cause.Err
		}
		return nil, m.blame(err)
	}
	return m, nil
}

func (m *Model) blame(err error) error { return fmt.Errorf("model %s: %w", m.Path, err) }

func (m *Model) read() error {
	if info, err := os.Stat(m.Path); err == nil && (info.Size() > MaxModelSize || !info.Mode().IsRegular()) {
		return fmt.Errorf("it must be a file of at most %d bytes", MaxModelSize)
	}
	data, err := os.ReadFile(m.Path)
	if err != nil {
		return err
	}
	if m.Model, err = onnx.Parse(data); err != nil {
		return err
	}
	sum := sha256.New()
	sum.Write(data)
	for _, name := range m.External {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("its weights are in %q, outside its folder", name)
		}
		file, err := os.Open(filepath.Join(filepath.Dir(m.Path), name))
		if err != nil {
			return err
		}
		_, err = io.Copy(sum, file)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	m.SHA256 = fmt.Sprintf("%x", sum.Sum(nil))
	return nil
}

// Close unloads every variant.
func (m *Model) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	var errs []error
	for _, l := range m.sessions {
		errs = append(errs, l.close())
	}
	clear(m.sessions)
	return errors.Join(errs...)
}
