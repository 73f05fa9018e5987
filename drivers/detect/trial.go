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
	// Faster is nil until its speed has been measured against ONNX Runtime's.
	Faster *bool `json:"faster,omitempty"`
	// Frames tells the frames that have been compared.
	Frames []uint32 `json:"frames,omitempty"`

	route     route
	mustRace  bool // it is used only if it is the faster engine
	unsaved   bool
	comparing int // frames in flight
	// loaded is closed once the route has been loaded in the background, well or not.
	loaded chan struct{}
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

// standing is the verdict with speed taken into account.
func (t *trial) standing() Verdict {
	switch {
	case t.mustRace && t.Faster != nil && !*t.Faster:
		return Slower
	case t.mustRace && t.Faster == nil && t.Verdict == Passed:
		return Undecided
	}
	return t.Verdict
}

func (t *trial) summary() string {
	switch t.standing() {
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
	mustRace := r.variant.Engine != inference.ONNXRuntime && d.Engine != string(r.variant.Engine)
	t := &trial{route: r, mustRace: mustRace, Verdict: Undecided, Key: trialKey{
		Format: 1, Shortcut: d.model.Identity(r.variant), Exact: d.model.Identity(inference.Exact),
		Profile: d.profile.String(), Pictures: fitted.String(),
	}}
	path, err := t.path()
	if err != nil {
		return t
	}
	stored := &trial{route: r, mustRace: mustRace}
	if text, err := os.ReadFile(path); err != nil || json.Unmarshal(text, stored) != nil || stored.Key != t.Key {
		return t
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
