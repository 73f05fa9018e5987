package detect

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/frameloom/frameloom/drivers/image/tensor"
	"github.com/frameloom/frameloom/internal/modelfiles"
	"github.com/frameloom/frameloom/internal/yamltext"
)

// sidecar is the file beside a model in which a user says what recognition cannot tell. Every key is optional.
type sidecar struct {
	Output   family        `yaml:"output"`
	Size     []int         `yaml:"size"`
	Resize   tensor.Resize `yaml:"resize"`
	Channels string        `yaml:"channels"`
	Scale    *float64      `yaml:"scale"`
	Mean     []float64     `yaml:"mean"`
	Std      []float64     `yaml:"std"`
	Pad      *float64      `yaml:"pad"`
	Labels   []string      `yaml:"labels"`
	Points   []int         `yaml:"points"`
}

func sidecarPath(model string) string {
	return strings.TrimSuffix(model, filepath.Ext(model)) + ".frameloom.yaml"
}

func readSidecar(model string, files *[]string) (*sidecar, error) {
	s, path := &sidecar{}, sidecarPath(model)
	text, err := modelfiles.ReadOptional(path, files)
	if err != nil || text == nil {
		return s, err
	}
	if err = yamltext.Decode(text, s, yaml.Strict()); err == nil {
		err = s.check()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

func (s *sidecar) check() error {
	switch {
	case s.Output != "" && !slices.Contains(families, s.Output):
		return fmt.Errorf("output cannot be %q; choose from %s", s.Output, join(families, ", "))
	case !slices.Contains([]tensor.Resize{"", tensor.Corner, tensor.Centre, tensor.Stretch}, s.Resize):
		return fmt.Errorf("resize cannot be %q; choose from corner, centre, stretch", s.Resize)
	case !slices.Contains([]string{"", "rgb", "bgr"}, s.Channels):
		return fmt.Errorf("channels cannot be %q; choose from rgb, bgr", s.Channels)
	case s.Size != nil && len(s.Size) != 2:
		return errors.New("size takes a width and a height, as in [640, 640]")
	case s.Points != nil && !isPose(s.Points):
		return errors.New("points takes their number, and 2 or 3 for the values of each, as in [17, 3]")
	case s.Mean != nil && len(s.Mean) != 3, s.Std != nil && len(s.Std) != 3:
		return errors.New("mean and std take three numbers each")
	}
	return nil
}

func (s *sidecar) apply(p *profile) {
	p.resize = cmp.Or(s.Resize, p.resize)
	if s.Size != nil {
		p.size.X, p.size.Y, p.shortSide = s.Size[0], s.Size[1], 0
	}
	if s.Channels != "" {
		p.colours.BGR = s.Channels == "bgr"
	}
	p.colours.Scale, p.colours.Pad = *cmp.Or(s.Scale, &p.colours.Scale), *cmp.Or(s.Pad, &p.colours.Pad)
	copy(p.colours.Mean[:], s.Mean)
	copy(p.colours.Std[:], s.Std)
}

// sidecarExample is a sidecar for the first of some families.
func sidecarExample(choices []family) string {
	others := ""
	if len(choices) > 1 {
		others = "  # or " + join(choices[1:], ", ")
	}
	return fmt.Sprintf(`  output: %s%s
  # Only where the model differs from others of its family:
  # channels: rgb      # or bgr
  # scale: 0.00392157  # a value is (level x scale - mean) / std
  # resize: centre     # or corner, stretch`, choices[0], others)
}
