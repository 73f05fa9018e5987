package detect

import (
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/frameloom/frameloom/drivers/inference"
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
	Format   int                `json:"format"`
	Shortcut inference.Identity `json:"shortcut"`
	Exact    inference.Identity `json:"exact"`
	Profile  string             `json:"profile"`
	// Pictures is the fitted size of the frames that were compared.
	Pictures string `json:"pictures"`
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

func (t *trial) path() (string, error) {
	path, err := inference.CachePath("verdicts", t.Key)
	return path + ".json", err
}

// recall returns the trial of a route as far as the cache has it. What cannot be read is earned again.
func (d *detector) recall(r route, fitted image.Point) *trial {
	t := &trial{route: r, Verdict: Undecided, Key: trialKey{
		Format: 1, Shortcut: d.model.Identity(r.variant), Exact: d.model.Identity(inference.Exact),
		Profile: d.profile.String(), Pictures: fitted.String(),
	}}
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
