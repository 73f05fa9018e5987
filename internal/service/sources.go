package service

import (
	"maps"
	"slices"
	"time"

	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/camera"
	"github.com/frameloom/frameloom/internal/fleet"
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
	// Worker, in a fleet, names the one that holds it, and Lease is the number of that hold.
	Worker string `json:"worker,omitempty"`
	Lease  uint64 `json:"lease,omitempty"`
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

// Sources returns the whole fleet's cameras by name, and the parameters that they may set.
func (s *Service) Sources() ([]Source, []Param, error) {
	s.mu.Lock()
	r, opening, why := s.current, s.current == nil && s.unfit == nil, s.available()
	s.mu.Unlock()
	if opening {
		return nil, nil, why
	}
	view, err := s.view()
	if err != nil {
		return nil, nil, err
	}
	reports, byName := s.survey(view, true), map[string]Source{}
	for name, c := range view.Cameras {
		byName[name] = s.complete(view, name, reports[c.Worker].Sources[name])
	}
	sources, params := []Source{}, []Param{}
	if r != nil {
		var dropped map[string]int64
		if len(r.fixed) > 0 {
			dropped = s.dropped()
		}
		for name := range r.fixed {
			fixed := *s.describe(name, entry{camera: r.fixed[name]}, false, dropped[name])
			fixed.Params, fixed.Fixed, fixed.Hides = map[string]string{}, true, byName[name].Address
			byName[name] = fixed
		}
		params = paramsOf(r.plan)
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		sources = append(sources, byName[name])
	}
	return sources, params, nil
}

func paramsOf(plan *graphs.Plan) []Param {
	params := []Param{}
	for _, param := range plan.PerSourceParams() {
		var text string
		if param.Default != nil {
			text = redact.URLs(param.Default.Text())
		}
		params = append(params, Param{param.Name, text, param.Help})
	}
	return params
}

// complete adds what is stored of a camera to what its worker has said of it, if anything.
func (s *Service) complete(view *fleet.View, name string, said *Source) Source {
	c := view.Cameras[name]
	source := Source{Name: name, Address: camera.Spec{URL: c.URL}.Address(), State: "down", Since: c.Since}
	switch {
	case said != nil:
		source = *said
	case c.Moving:
		source.State = "connecting"
	case c.Worker == "":
		source.Error = noRoom
	default:
		source.Error = "its worker does not answer; if that lasts, another takes over"
	}
	source.Params = map[string]string{}
	for param, value := range c.Params {
		source.Params[param] = redact.URLs(value)
	}
	if !s.member.Alone() {
		source.Worker, source.Lease = view.Label(c.Worker), c.Lease
	}
	return source
}

// describe says how a camera of this worker is doing.
func (s *Service) describe(name string, e entry, waiting bool, dropped int64) *Source {
	source := &Source{Name: name, Rate: s.config.Wall.Rate(name)}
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
