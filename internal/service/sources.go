package service

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/frameloom/frameloom/internal/camera"
	"github.com/frameloom/frameloom/internal/redact"
)

// Source is what may be shown of a camera.
type Source struct {
	Name    string            `json:"name"`
	Address string            `json:"address"`
	Params  map[string]string `json:"params"`
	// Fixed marks one that the graph lists, and so cannot be changed or removed.
	Fixed bool `json:"fixed"`
	// Hides is the address of a stored camera that cannot run, since this fixed one has its name.
	Hides string `json:"hides,omitempty"`
	// State is connecting, up or down.
	State      string    `json:"state"`
	Error      string    `json:"error"`
	Since      time.Time `json:"since"`
	Codec      string    `json:"codec"`
	Width      int       `json:"width"`
	Height     int       `json:"height"`
	Frames     int64     `json:"frames"`
	Dropped    int64     `json:"dropped"`
	Reconnects int64     `json:"reconnects"`
	// Rate is the frames analysed in a second, lately.
	Rate float64 `json:"rate"`
}

// Param is a parameter that a camera may have its own value of.
type Param struct {
	Name    string `json:"name"`
	Default string `json:"default"`
	Help    string `json:"help"`
}

// Sources returns the cameras by name, and the parameters that they may set.
func (s *Service) Sources() ([]Source, []Param, error) {
	s.mu.Lock()
	r, cameras := s.current, maps.Clone(s.cameras)
	if r == nil {
		defer s.mu.Unlock()
		return nil, nil, s.available()
	}
	leaving := maps.Clone(r.leaving)
	s.mu.Unlock()

	sources, params := []Source{}, []Param{}
	hidden, dropped := map[string]string{}, s.dropped()
	for name, fixed := range r.fixed {
		if e, stored := cameras[name]; stored {
			hidden[name] = camera.Spec{URL: e.stored.URL}.Address()
		}
		cameras[name] = entry{camera: fixed}
	}
	for _, name := range slices.Sorted(maps.Keys(cameras)) {
		source := s.describe(name, cameras[name], leaving[name] != nil, dropped[name])
		source.Fixed, source.Hides = r.fixed[name] != nil, hidden[name]
		sources = append(sources, source)
	}
	for _, param := range r.plan.PerSourceParams() {
		var text string
		if param.Default != nil {
			text = redact.URLs(strings.Join(param.Default.Texts, ","))
		}
		params = append(params, Param{param.Name, text, param.Help})
	}
	return sources, params, nil
}

func (s *Service) describe(name string, e entry, waiting bool, dropped int64) Source {
	source := Source{Name: name, Params: map[string]string{}, Rate: s.config.Wall.Rate(name)}
	for param, value := range e.stored.Params {
		source.Params[param] = redact.URLs(value)
	}
	if e.camera == nil {
		source.Address, source.State, source.Since = camera.Spec{URL: e.stored.URL}.Address(), "down", e.since
		if e.refused != nil {
			source.Error = e.refused.Error()
		}
		return source
	}
	status := e.camera.Status()
	source.Address, source.State, source.Error, source.Since = e.camera.Spec().Address(), status.State, status.Error, status.Since
	source.Codec, source.Width, source.Height = status.Codec, status.Width, status.Height
	source.Frames, source.Dropped, source.Reconnects = status.Frames, dropped, status.Reconnects
	if waiting && time.Since(e.since) >= patience {
		source.State, source.Error, source.Since = "down", "its earlier stream has not ended, since a node is held up", e.since
	}
	return source
}

func (s *Service) snapshot() (*running, map[string]entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current, maps.Clone(s.cameras)
}
