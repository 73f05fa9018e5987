package detect

import (
	"errors"
	"fmt"
	goimage "image"
	"slices"
	"strings"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/drivers/image/tensor"
	"github.com/frameloom/frameloom/drivers/inference"
	"github.com/frameloom/frameloom/internal/modelfiles"
	"github.com/frameloom/frameloom/internal/onnx"
	"github.com/frameloom/frameloom/internal/yamltext"
	"github.com/frameloom/frameloom/media"
)

// maxInputSide bounds a model's input, and so the tensors that are allocated for it.
const maxInputSide = 8192

// recogniser gathers what a model's file, and those beside it, say.
type recogniser struct {
	*inference.Model
	profile
	sidecar     *sidecar
	transformer *transformer
	// shown are the outputs, with the shapes that a run has shown where the header leaves them free.
	shown              []onnx.Value
	freeSides, hasPose bool
}

// recognise works out a model's profile. It refuses to guess between two readings.
func recognise(model *inference.Model, host device.Device) (*profile, error) {
	if err := model.Check(); err != nil {
		return nil, err
	}
	r := &recogniser{Model: model, shown: slices.Clone(model.Outputs)}
	var err error
	if r.sidecar, err = readSidecar(model.Path, &r.files); err != nil {
		return nil, err
	}
	if err := r.read(host); err != nil {
		return nil, fmt.Errorf("model %s: %w", model.Path, err)
	}
	return &r.profile, nil
}

func (r *recogniser) read(host device.Device) error {
	if err := r.readInput(); err != nil {
		return err
	}
	if err := r.readOutputs(host); err != nil {
		return err
	}
	r.hasPose = r.readPose()
	fits := []family{r.sidecar.Output}
	if r.sidecar.Output == "" {
		fits = slices.DeleteFunc(slices.Clone(families), func(f family) bool { return !r.fits(f) })
	}
	if len(fits) != 1 {
		return r.cannotTell(fits)
	}
	r.adopt(fits[0])
	var ok bool
	if r.classes, ok = r.classesAs(r.family); !ok {
		return fmt.Errorf("%s says output: %s, but that does not fit its tensors (%s)", sidecarPath(r.Path), r.family, r.tensors())
	}
	if r.transformer != nil {
		r.transformer.apply(&r.profile, r.freeSides)
	}
	if r.family == yunet && r.freeSides {
		r.shortSide, r.longSide = faceShortSide, faceLongSide
	}
	if r.element == media.Uint8 { // such a model scales its input itself
		r.colours = tensor.Colours{BGR: r.colours.BGR, Scale: 1, Std: [3]float64{1, 1, 1}, Pad: r.colours.Pad}
	}
	r.sidecar.apply(&r.profile)
	switch {
	case max(r.size.X, r.size.Y, r.shortSide, r.longSide) > maxInputSide || slices.Contains(r.colours.Std[:], 0):
		return fmt.Errorf("its pre-processing has a side above %d or a deviation of 0", maxInputSide)
	case r.names == nil && r.family == yunet:
		r.names = names{"face"}
	case r.names == nil && r.classes == len(coco):
		r.names = coco
	case r.names != nil && r.classes > 0 && len(r.names) != r.classes:
		return fmt.Errorf("it has %d classes, but comes with %d names; give the right ones as labels in %s", r.classes, len(r.names), sidecarPath(r.Path))
	}
	return nil
}

func (r *recogniser) readInput() error {
	in := r.Inputs[0]
	mask := len(r.Inputs) == 2 && r.Inputs[1].Name == "pixel_mask" && len(r.Inputs[1].Shape) == 3
	picture := len(in.Shape) == 4 && (len(r.Inputs) == 1 || mask) &&
		slices.Contains([]media.Element{media.Float32, media.Float16, media.Uint8}, in.Element)
	switch {
	case picture && in.Shape[1] != 3 && in.Shape[3] == 3:
		r.layout, r.size = tensor.NHWC, goimage.Pt(in.Shape[2], in.Shape[1])
	case picture && (in.Shape[1] == 3 || in.Shape[1] < 0):
		r.layout, r.size = tensor.NCHW, goimage.Pt(in.Shape[3], in.Shape[2])
	default:
		return fmt.Errorf("it is no detector of colour pictures, which takes Nx3xHxW or NxHxWx3 of float32, float16 or uint8 (%s)", r.tensors())
	}
	r.element, r.freeSides = in.Element, r.size.X < 0 || r.size.Y < 0

	var trained []int // height and width
	if said := r.sidecar.Size; said != nil {
		if trained = []int{said[1], said[0]}; !r.freeSides && r.size != goimage.Pt(said[0], said[1]) {
			return fmt.Errorf("%s says size: %v, but the input is %s", sidecarPath(r.Path), said, in)
		}
	} else if yamltext.Decode([]byte(r.Metadata["imgsz"]), &trained) != nil || len(trained) != 2 {
		trained = []int{640, 640}
	}
	if r.size.X < 0 {
		r.size.X = trained[1]
	}
	if r.size.Y < 0 {
		r.size.Y = trained[0]
	}
	if min(r.size.X, r.size.Y) < 1 || max(r.size.X, r.size.Y) > maxInputSide {
		return fmt.Errorf("its input of %dx%d is past the limit of %d pixels a side", r.size.X, r.size.Y, maxInputSide)
	}
	return nil
}

func (r *recogniser) outputNamed(name string) int {
	return slices.IndexFunc(r.shown, func(v onnx.Value) bool { return v.Name == name })
}

func (r *recogniser) readOutputs(host device.Device) (err error) {
	free := func(v onnx.Value) bool { return len(v.Shape) == 0 || v.Shape[1:].Count() < 0 }
	if r.outputNamed("logits") >= 0 && r.outputNamed("pred_boxes") >= 0 {
		if r.transformer, err = readTransformer(r.Path, &r.files); err != nil {
			return err
		}
		r.names = r.transformer.names
		free = func(v onnx.Value) bool { return len(v.Shape) == 0 || v.Shape[len(v.Shape)-1] < 0 }
	} else if text := r.Metadata["names"]; text != "" {
		if r.names, err = modelfiles.ParseNames([]byte(text)); err != nil && r.sidecar.Labels == nil {
			return fmt.Errorf("cannot read the class names in its metadata: %w", err)
		}
	}
	if r.sidecar.Labels != nil {
		r.names = r.sidecar.Labels
	}
	if !slices.ContainsFunc(r.shown, free) || len(r.Inputs) > 1 {
		return nil
	}
	recipe := tensor.Recipe{Size: r.size, Layout: r.layout}
	blank, err := media.NewTensor(host, r.element, recipe.Shape())
	if err != nil {
		return err
	}
	defer blank.Release()
	clear(blank.Bytes)
	results, err := r.Run(inference.Exact, host, &media.Tensors{List: []media.Tensor{blank}})
	if err != nil {
		return errors.Unwrap(err)
	}
	defer results[0].Release()
	for i, tensor := range results[0].List {
		r.shown[i].Shape = tensor.Shape
	}
	return nil
}

func (r *recogniser) tensors() string {
	list := func(values []onnx.Value) string {
		texts := make([]string, len(values))
		for i, value := range values {
			texts[i] = value.String()
		}
		return strings.Join(texts, ", ")
	}
	return fmt.Sprintf("it takes %s and gives %s", list(r.Inputs), list(r.shown))
}

func (r *recogniser) cannotTell(fits []family) error {
	problem := "its outputs are not recognised as a detector's"
	if len(fits) > 1 {
		problem = "its outputs can be read as " + join(fits, " or as ")
	} else {
		fits = slices.DeleteFunc(slices.Clone(families), func(f family) bool { _, ok := r.classesAs(f); return !ok })
	}
	if task := r.Metadata["task"]; task != "" && !slices.ContainsFunc(families, func(f family) bool { return f.task() == task }) {
		problem = fmt.Sprintf("its metadata says that its task is %q, not detect, pose or segment", task)
	}
	if len(fits) == 0 {
		fits = families
	}
	return fmt.Errorf("%s (%s). To say how to read it, save this as %s:\n%s", problem, r.tensors(), sidecarPath(r.Path), sidecarExample(fits))
}

func join(list []family, separator string) string {
	texts := make([]string, len(list))
	for i, f := range list {
		texts[i] = string(f)
	}
	return strings.Join(texts, separator)
}
