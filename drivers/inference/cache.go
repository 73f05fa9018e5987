package inference

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"sync"

	"github.com/frameloom/frameloom/internal/modelstore"
	"github.com/frameloom/frameloom/internal/openvino"
)

// Identity is what anything that is cached about a variant depends on.
// A runtime's own idea of the same model is not trusted.
type Identity struct {
	Model   string `json:"model_sha256"`
	Variant string `json:"variant"`
	Runtime string `json:"runtime"`
	Device  string `json:"device"`
}

var cpuLine = regexp.MustCompile(`(?m)^(model name|cpu family|model|CPU part)\s*: .*$`)

var cpuName = sync.OnceValue(func() string {
	about, _ := os.ReadFile("/proc/cpuinfo") // without it, the architecture has to do
	return fmt.Sprintf("%s %q", runtime.GOARCH, cpuLine.FindAll(about, 3))
})

// Identity returns that of a variant on this machine.
func (m *Model) Identity(variant Variant) Identity {
	version, _ := variant.Engine.Version() // nothing is cached of an engine that does not load
	hardware := cpuName()
	if variant.Device != "" {
		hardware = modelOf(variant.Device)
	}
	return Identity{Model: m.SHA256, Variant: fmt.Sprint(variant), Runtime: version, Device: hardware}
}

// CachePath returns the place in a folder of the user's cache for what depends on key.
func CachePath(folder string, key ...any) (string, error) {
	dir, err := modelstore.CacheDir()
	return filepath.Join(dir, folder, fmt.Sprintf("%x", sha256.Sum256(fmt.Appendln(nil, key...)))), err
}

// Check says why the model cannot be loaded as [Exact]. Once it has been, the cache remembers that, since a run on a shortcut need not load it at all.
func (m *Model) Check() error {
	mark, noCache := CachePath("loads", m.Identity(Exact))
	if _, err := os.Stat(mark); noCache == nil && err == nil {
		return nil
	}
	err := m.Load(Exact)
	if err == nil && noCache == nil && os.MkdirAll(filepath.Dir(mark), 0o755) == nil {
		_ = os.WriteFile(mark, nil, 0o644) // without it, the next run is only slower
	}
	return err
}

// compile opens a variant on OpenVINO, which starts three times as fast from its compiled form.
func (m *Model) compile(variant Variant, data []byte, outputs int) (*openvino.Session, error) {
	settings := openvino.Settings{Precision: string(variant.Precision), Calls: m.calls, Outputs: outputs}
	if variant.Device != "" {
		target, err := openVINODevice(variant.Device)
		if err != nil {
			return nil, err
		}
		settings.Device = target.ID
	}
	kept, err := CachePath("compiled", m.Identity(variant), m.calls)
	if _, statErr := os.Stat(kept); err == nil && statErr == nil {
		settings.CacheDir = kept
		return openvino.NewSession(data, settings)
	}
	// OpenVINO writes in place, so it gets a folder that no other run looks at until it is whole.
	if err == nil && os.MkdirAll(filepath.Dir(kept), 0o755) == nil {
		settings.CacheDir, _ = os.MkdirTemp(filepath.Dir(kept), "part-") // with none, it is only slower
	}
	session, err := openvino.NewSession(data, settings)
	if part := settings.CacheDir; part != "" && (err != nil || syncFiles(part) != nil || os.Rename(part, kept) != nil) {
		_ = os.RemoveAll(part)
	}
	return session, err
}

func syncFiles(dir string) error {
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		return errors.Join(file.Sync(), file.Close())
	})
}
