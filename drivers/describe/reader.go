package describe

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/drivers/image/tensor"
	"github.com/frameloom/frameloom/drivers/inference"
	"github.com/frameloom/frameloom/internal/modelfiles"
	"github.com/frameloom/frameloom/internal/onnx"
	"github.com/frameloom/frameloom/media"
)

// task is the name of the unit that a model is read for.
type task string

const (
	classifying task = "classify"
	embedding   task = "embed"
	segmenting  task = "segment"
)

// embeddingNames are what exports call an embedding.
var embeddingNames = []string{"image_embeds", "pooler_output", "embedding", "embeddings"}

var voc = strings.Split("background,aeroplane,bicycle,bird,boat,bottle,bus,car,cat,chair,cow,dining table,dog,horse,"+
	"motorbike,person,potted plant,sheep,sofa,train,tv", ",")

// maxMapClasses is what a cell of a class map can tell apart.
const maxMapClasses = 1 << 16

// reader is all that must be known of a model to use it for a task.
type reader struct {
	model  *inference.Model
	input  *input
	output int
	// values is the length of an embedding, or the number of classes.
	values      int
	names       []string
	independent bool // its classes do not exclude each other
	files       []string
}

func newReader(model *inference.Model, host device.Device, j *job) (*reader, error) {
	r := &reader{model: model}
	files, err := modelfiles.ReadTransformers(model.Path, &r.files)
	if err == nil {
		r.input, err = readInput(model.Inputs, files, j)
	}
	if err == nil {
		err = r.chooseOutput(j)
	}
	if err != nil {
		return nil, fmt.Errorf("model %s: %w", model.Path, err)
	}
	outputs, err := r.probe(inference.Exact, host) // the header may leave an output's shape free
	if err != nil {
		return nil, err
	}
	defer outputs.Release()
	if err = r.count(outputs.List[r.output], j.task); err == nil && j.task != embedding {
		r.independent = files.ProblemType == "multi_label_classification"
		err = r.name(files.Names, j)
	}
	if err != nil {
		return nil, fmt.Errorf("model %s: %w", model.Path, err)
	}
	return r, nil
}

func (r *reader) chooseOutput(j *job) error {
	outputs, wanted := r.model.Outputs, []string{"logits", "out"}
	if j.options.Output != "" {
		wanted = []string{j.options.Output}
	} else if j.task == embedding {
		wanted = embeddingNames
	}
	for _, name := range wanted {
		if r.output = slices.IndexFunc(outputs, func(v onnx.Value) bool { return v.Name == name }); r.output >= 0 {
			return nil
		}
	}
	switch r.output = 0; {
	case j.options.Output != "" || len(outputs) != 1:
		return fmt.Errorf("the option output must name one of its outputs, which are %s", outputs)
	case j.task != embedding && slices.Contains(embeddingNames, outputs[0].Name):
		return fmt.Errorf("it gives an embedding (%s) and no classes: use the unit embed", outputs[0])
	}
	return nil
}

// probe runs the model on a pattern.
func (r *reader) probe(variant inference.Variant, host device.Device) (*media.Tensors, error) {
	const side = 64
	frame, err := media.NewFrame(host, side, side, media.Format{Depth: 8, Matrix: media.RGB, FullRange: true})
	if err != nil {
		return nil, err
	}
	defer frame.Release()
	for i := range frame.Planes {
		for y := range side {
			for x, row := 0, frame.Row(i, y); x < side; x++ {
				row[x] = uint8(x*y*(i+1)/16 + x ^ y)
			}
		}
	}
	inputs, err := r.input.tensors(host, frame, whole(frame))
	if err != nil {
		return nil, err
	}
	defer inputs.Release()
	results, err := r.model.Run(variant, host, inputs)
	if err != nil {
		return nil, err
	}
	return results[0], nil
}

// classesLast reports whether a map's scores lie cell by cell. They lie as the input's channels do.
func (r *reader) classesLast() bool {
	return r.input.recipe.Layout == tensor.NHWC || r.input.recipe.Layout == tensor.Grey && r.input.shape[1] != 1
}

func (r *reader) count(output media.Tensor, t task) error {
	shape := output.Shape
	gives := fmt.Sprintf("its output %s is %s %s", r.model.Outputs[r.output].Name, output.Element, shape)
	if t == segmenting {
		if len(shape) == 4 && r.classesLast() {
			r.values = shape[3]
		} else if len(shape) == 4 {
			r.values = shape[1]
		}
		if output.Element != media.Float32 || r.values < 2 || r.values > maxMapClasses || shape.Count() <= r.values {
			return fmt.Errorf("%s, but segment takes a score for each of 2 to %d classes at each place", gives, maxMapClasses)
		}
		return nil
	}
	if r.values = shape.Count(); output.Element != media.Float32 || r.values < 2 || slices.Max(shape) != r.values {
		return fmt.Errorf("%s, but %s takes one row of at least two floats", gives, t)
	}
	return nil
}

func (r *reader) name(configured []string, j *job) (err error) {
	switch r.names = configured; {
	case j.labels != "":
		r.files = append(r.files, string(j.labels))
		r.names, err = modelfiles.ReadLabels(string(j.labels), r.values)
	case r.model.Metadata["names"] != "":
		r.names, err = modelfiles.ParseNames([]byte(r.model.Metadata["names"]))
	case r.names != nil:
	case j.task == segmenting && r.values == len(voc):
		r.names = voc
	default:
		for class := range r.values {
			r.names = append(r.names, "class_"+strconv.Itoa(class))
		}
	}
	if err == nil && len(r.names) != r.values {
		return fmt.Errorf("it has %d classes, but comes with %d names; give the right ones as labels", r.values, len(r.names))
	}
	return err
}

// Description is how a model is read.
type Description struct {
	// Units are those that can use it.
	Units []string
	// Input says how a picture becomes the model's input.
	Input string
	// Names are its classes, if it has any.
	Names []string
}

// Describe reads a model as the units would with no options.
func Describe(model *inference.Model, host device.Device) (about Description, err error) {
	for _, t := range []task{segmenting, classifying, embedding} {
		j := job{task: t, resize: "auto"}
		if t == segmenting {
			j.resize = stretch
		}
		r, failure := newReader(model, host, &j)
		if err = errors.Join(err, failure); failure != nil {
			continue
		}
		about.Units, about.Input = append(about.Units, string(t)), r.input.String()
		if r.names != nil && r.names[0] != "class_0" {
			about.Names = r.names
		}
	}
	if about.Units != nil {
		return about, nil
	}
	return about, err
}
