package modelfiles

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/frameloom/frameloom/drivers/image/tensor"
)

// Transformers is what config.json and preprocessor_config.json say. What they leave out is zero.
type Transformers struct {
	ModelType   string         `json:"model_type"`
	ProblemType string         `json:"problem_type"`
	Labels      map[int]string `json:"id2label"`
	// Names are the labels in order.
	Names     []string  `json:"-"`
	Processor Processor `json:"-"`
}

// Processor is how a picture becomes the model's input.
type Processor struct {
	Found     bool      `json:"-"`
	Rescale   *bool     `json:"do_rescale"`
	Normalize *bool     `json:"do_normalize"`
	Factor    float64   `json:"rescale_factor"`
	Mean      []float64 `json:"image_mean"`
	Std       []float64 `json:"image_std"`
	Size      Size      `json:"size"`
	MaxSize   int       `json:"max_size"`
	Crops     *bool     `json:"do_center_crop"`
	CropSize  Size      `json:"crop_size"`
	CropShare float64   `json:"crop_pct"`
	// Resample is the number of a filter in Pillow.
	Resample int `json:"resample"`
}

// Size is one of several ways to give a picture's size.
type Size struct {
	Width, Height int
	Short         int `json:"shortest_edge"`
	Long          int `json:"longest_edge"`
	// Plain is the bare number of older files, whose meaning depends on the type of model.
	Plain int `json:"-"`
}

// UnmarshalJSON implements [json.Unmarshaler].
func (s *Size) UnmarshalJSON(text []byte) error {
	var pair [2]int
	switch text[0] {
	case '{':
		type fields Size
		return json.Unmarshal(text, (*fields)(s))
	case '[':
		err := json.Unmarshal(text, &pair)
		s.Height, s.Width = pair[0], pair[1]
		return err
	}
	return json.Unmarshal(text, &s.Plain)
}

// ReadTransformers reads those of the two files that lie beside a model, and adds them to files.
func ReadTransformers(model string, files *[]string) (t *Transformers, err error) {
	t = &Transformers{}
	if _, err = readJSON(model, "config.json", t, files); err != nil {
		return nil, err
	}
	if t.Processor.Found, err = readJSON(model, "preprocessor_config.json", &t.Processor, files); err != nil {
		return nil, err
	}
	t.Names, err = namesByNumber(t.Labels)
	return t, err
}

func readJSON(model, name string, into any, files *[]string) (found bool, err error) {
	dir := filepath.Dir(model)
	path := filepath.Join(dir, name)
	text, err := ReadOptional(path, files)
	if err == nil && text == nil && filepath.Base(dir) == "onnx" { // as the hub lays them out
		path = filepath.Join(dir, "..", name)
		text, err = ReadOptional(path, files)
	}
	if err != nil || text == nil {
		return false, err
	}
	if err := json.Unmarshal(text, into); err != nil {
		return false, fmt.Errorf("%s: %w", path, err)
	}
	return true, nil
}

// Recolour overrides what the processor speaks of.
func (t *Transformers) Recolour(colours *tensor.Colours) {
	p := &t.Processor
	colours.Scale = cmp.Or(p.Factor, colours.Scale)
	if p.Rescale != nil && !*p.Rescale {
		colours.Scale = 1
	}
	if p.Normalize == nil || *p.Normalize {
		copy(colours.Mean[:], p.Mean)
		copy(colours.Std[:], p.Std)
	} else {
		colours.Mean, colours.Std = [3]float64{}, [3]float64{1, 1, 1}
	}
}
