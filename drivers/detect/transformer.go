package detect

import (
	"cmp"
	"encoding/json"
	"fmt"
	"image"
	"path/filepath"
	"slices"
	"strings"
)

// transformer is what the Transformers library's two files beside a model say.
type transformer struct {
	config struct {
		ModelType string         `json:"model_type"`
		Labels    map[int]string `json:"id2label"`
	}
	processor struct {
		Rescale   *bool           `json:"do_rescale"`
		Normalize *bool           `json:"do_normalize"`
		Factor    float64         `json:"rescale_factor"`
		Mean      []float64       `json:"image_mean"`
		Std       []float64       `json:"image_std"`
		Size      json.RawMessage `json:"size"`
		MaxSize   int             `json:"max_size"`
	}
	names names
}

func readTransformer(model string, files *[]string) (*transformer, error) {
	t := &transformer{}
	dir := filepath.Dir(model)
	for name, into := range map[string]any{"config.json": &t.config, "preprocessor_config.json": &t.processor} {
		path := filepath.Join(dir, name)
		text, err := readBeside(path, files)
		if err == nil && text == nil && filepath.Base(dir) == "onnx" { // as the hub lays them out
			path = filepath.Join(dir, "..", name)
			text, err = readBeside(path, files)
		}
		if err != nil {
			return nil, err
		}
		if err := json.Unmarshal(text, into); text != nil && err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	var err error
	t.names, err = namesByNumber(t.config.Labels)
	return t, err
}

// allows reports whether the model's type may be read as a family.
func (t *transformer) allows(f family) bool {
	kind := t.config.ModelType
	switch {
	case slices.Contains([]string{"detr", "yolos", "table-transformer"}, kind):
		return f == detr
	case strings.HasSuffix(kind, "_detr"), strings.HasPrefix(kind, "rt_detr"), kind == "d_fine":
		return f == detrSigmoid
	}
	return true
}

func (t *transformer) apply(p *profile, freeSides bool) {
	c := &t.processor
	p.colours.Scale = cmp.Or(c.Factor, p.colours.Scale)
	if c.Rescale != nil && !*c.Rescale {
		p.colours.Scale = 1
	}
	if c.Normalize != nil && *c.Normalize {
		copy(p.colours.Mean[:], c.Mean)
		copy(p.colours.Std[:], c.Std)
	} else if c.Normalize != nil {
		p.colours.Mean, p.colours.Std = [3]float64{}, [3]float64{1, 1, 1}
	}
	if !freeSides {
		return
	}
	var size struct {
		Width, Height int
		Short         int `json:"shortest_edge"`
		Long          int `json:"longest_edge"`
	}
	if json.Unmarshal(c.Size, &size) != nil {
		_ = json.Unmarshal(c.Size, &size.Short) // older files have one number, or none
	}
	if size.Width > 0 && size.Height > 0 {
		p.size = image.Pt(size.Width, size.Height)
	} else {
		p.shortSide, p.longSide = cmp.Or(size.Short, 800), cmp.Or(size.Long, c.MaxSize, 1333)
	}
}
