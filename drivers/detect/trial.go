package detect

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"sync"

	"github.com/google/renameio/v2"

	"github.com/frameloom/frameloom/drivers/inference"
	"github.com/frameloom/frameloom/internal/modelstore"
)

// trial is one shortcut's comparison so far. Its exported fields are kept in the cache.
type trial struct {
	Key     trialKey `json:"key"`
	Verdict Verdict  `json:"verdict"`
	Why     string   `json:"why,omitempty"`
	Agreement
	// Raced says that its speed has been measured, and Frames which frames have been compared.
	Raced  bool     `json:"raced"`
	Frames []uint32 `json:"frames,omitempty"`

	route     route
	unsaved   bool
	comparing int // frames in flight
}

// trialKey is everything that a verdict depends on.
type trialKey struct {
	Format    int    `json:"format"`
	Model     string `json:"model_sha256"`
	Profile   string `json:"profile"`
	Pictures  string `json:"pictures"`
	Shortcut  string `json:"shortcut"`
	Runtime   string `json:"runtime"`
	Reference string `json:"reference"`
	Device    string `json:"device"`
}

func (t *trial) summary() string {
	switch t.Verdict {
	case Unusable:
		return "the model cannot run that way"
	case Slower:
		return "not faster than ONNX Runtime on this CPU"
	}
	return fmt.Sprintf("%s, finding %d of the exact path's %d boxes and %d others", t.Verdict, t.Found, t.Boxes, t.Invented)
}

var cpuLine = regexp.MustCompile(`(?m)^(model name|cpu family|model|CPU part)\s*: .*$`)

var cpuName = sync.OnceValue(func() string {
	about, _ := os.ReadFile("/proc/cpuinfo") // without it, the architecture has to do
	return fmt.Sprintf("%s %q", runtime.GOARCH, cpuLine.FindAll(about, 3))
})

// newTrial begins the trial of a route, for pictures of a fitted size.
func (d *detector) newTrial(r route, fitted image.Point) *trial {
	// Both libraries have loaded, or there would be no such route.
	version, _ := r.variant.Engine.Version()
	reference, _ := inference.ONNXRuntime.Version()
	return &trial{route: r, Verdict: Undecided, Key: trialKey{
		Format: 1, Model: d.model.SHA256, Profile: d.profile.String(), Pictures: fitted.String(),
		Shortcut: fmt.Sprint(r.variant), Runtime: version, Reference: reference, Device: cpuName(),
	}}
}

func (t *trial) path() (string, error) {
	dir, err := modelstore.CacheDir()
	return filepath.Join(dir, "verdicts", fmt.Sprintf("%x.json", sha256.Sum256(fmt.Append(nil, t.Key)))), err
}

// recall is newTrial with what the cache has. What cannot be read is earned again.
func (d *detector) recall(r route, fitted image.Point) *trial {
	t := d.newTrial(r, fitted)
	path, err := t.path()
	if err != nil {
		return t
	}
	stored := &trial{route: r}
	if text, err := os.ReadFile(path); err != nil || json.Unmarshal(text, stored) != nil || stored.Key != t.Key {
		return t
	}
	if stored.Verdict == Slower && d.Engine == string(inference.OpenVINO) {
		return t // speed is beside the point when the user has chosen
	}
	return stored
}

func (d *detector) save(t *trial) {
	if t.unsaved = false; t.Verdict != Undecided {
		t.Frames = nil
	}
	path, err := t.path()
	text, encodeErr := json.MarshalIndent(t, "", "  ")
	if err = errors.Join(err, encodeErr); err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o755)
	}
	if err == nil {
		err = renameio.WriteFile(path, text, 0o644)
	}
	if err != nil {
		d.log.Warn("cannot keep the verdict on a shortcut, so the next run compares again; FRAMELOOM_CACHE names another folder", "error", err)
	}
}
