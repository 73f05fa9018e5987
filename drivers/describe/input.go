package describe

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"slices"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/drivers/image/tensor"
	"github.com/frameloom/frameloom/internal/modelfiles"
	"github.com/frameloom/frameloom/internal/onnx"
	"github.com/frameloom/frameloom/media"
)

// maxSide bounds a model's input, and so the tensors that are allocated for it.
const maxSide = 8192

// The ways to resize, besides [tensor.Centre].
const (
	stretch = string(tensor.Stretch)
	crop    = "crop"
)

// input is how a picture becomes a model's input.
type input struct {
	recipe tensor.Recipe
	shape  media.Shape
	// The picture is resized to the box, or to cover it, and the tensor shows the middle of that.
	resize string
	box    image.Point
	filter tensor.Filter
}

func (in *input) String() string {
	r, order := &in.recipe, "rgb"
	if r.Layout == tensor.Grey {
		order = "grey"
	} else if r.BGR {
		order = "bgr"
	}
	return fmt.Sprintf("%dx%d, resize %s at %dx%d, channels %s, scale %.6g, mean %v, std %v",
		r.Size.X, r.Size.Y, in.resize, in.box.X, in.box.Y, order, r.Scale, r.Mean, r.Std)
}

func readInput(inputs []onnx.Value, files *modelfiles.Transformers, j *job) (*input, error) {
	in := &input{resize: stretch, filter: tensor.Triangle}
	if err := in.readShape(inputs); err != nil {
		return nil, err
	}
	r := &in.recipe
	trained := r.Size
	if files.Processor.Found {
		trained = in.follow(files)
	} else if j.task == segmenting {
		in.filter = tensor.Bilinear
	}
	if said := j.options.Size; len(said) > 0 {
		r.Size.X, r.Size.Y = cmp.Or(r.Size.X, said[0]), cmp.Or(r.Size.Y, said[1])
		if r.Size != image.Pt(said[0], said[1]) {
			return nil, fmt.Errorf("size is %v, but it takes %s", said, inputs[0])
		}
	}
	r.Size.X, r.Size.Y = cmp.Or(r.Size.X, trained.X), cmp.Or(r.Size.Y, trained.Y)
	switch {
	case min(r.Size.X, r.Size.Y) < 1:
		return nil, fmt.Errorf("it takes %s, and nothing says how large: give the option size, as in [224, 224]", inputs[0])
	case max(r.Size.X, r.Size.Y, in.box.X, in.box.Y) > maxSide:
		return nil, fmt.Errorf("its input is past the limit of %d pixels a side", maxSide)
	case j.resize != "auto":
		in.resize, in.box = j.resize, r.Size
	case min(in.box.X, in.box.Y, trained.X, trained.Y) < 1:
		in.box = r.Size
	default:
		in.box = image.Pt(max(1, in.box.X*r.Size.X/trained.X), max(1, in.box.Y*r.Size.Y/trained.Y))
	}
	if r.Element == media.Uint8 { // such a model scales its input itself
		r.Scale, r.Mean, r.Std = 1, [3]float64{}, [3]float64{1, 1, 1}
	}
	if j.options.recolour(&r.Colours); slices.Contains(r.Std[:], 0) {
		return nil, errors.New("its preprocessor_config.json has a deviation of 0")
	}
	if in.shape = r.Shape(); r.Layout == tensor.Grey && inputs[0].Shape[1] != 1 {
		in.shape = media.Shape{1, r.Size.Y, r.Size.X, 1}
	}
	return in, nil
}

// readShape leaves free sides at 0, and takes the colours that are usual for the layout.
func (in *input) readShape(inputs []onnx.Value) error {
	r, shape := &in.recipe, inputs[0].Shape
	r.Element, r.Colours = inputs[0].Element, tensor.Colours{Scale: 1.0 / 255, Std: [3]float64{1, 1, 1}, Pad: 114}
	picture := len(inputs) == 1 && len(shape) == 4 && slices.Contains([]media.Element{media.Float32, media.Float16, media.Uint8}, r.Element)
	switch {
	case picture && shape[1] == 1:
		r.Layout, r.Size = tensor.Grey, image.Pt(shape[3], shape[2])
	case picture && shape[3] == 1:
		r.Layout, r.Size = tensor.Grey, image.Pt(shape[2], shape[1])
	case picture && shape[1] != 3 && shape[3] == 3: // from TensorFlow, whose models mostly take -1 to 1
		r.Layout, r.Size = tensor.NHWC, image.Pt(shape[2], shape[1])
		r.Mean, r.Std = [3]float64{0.5, 0.5, 0.5}, [3]float64{0.5, 0.5, 0.5}
	case picture && (shape[1] == 3 || shape[1] < 0):
		r.Layout, r.Size = tensor.NCHW, image.Pt(shape[3], shape[2])
		r.Mean, r.Std = [3]float64{0.485, 0.456, 0.406}, [3]float64{0.229, 0.224, 0.225}
	default:
		return fmt.Errorf("it takes %s, which is not one picture: NxCxHxW or NxHxWxC of float32, float16 or uint8, with 1 or 3 channels", inputs)
	}
	r.Size = image.Pt(max(0, r.Size.X), max(0, r.Size.Y))
	return nil
}

// byShortSide are the types of model for which a bare number is the shorter side. For others it is a square's.
var byShortSide = []string{"bit", "clip", "clip_vision_model", "dinov2", "mobilenet_v1", "mobilenet_v2", "mobilevit", "mobilevitv2"}

// follow does as a Transformers processor would, and returns the size that it gives.
func (in *input) follow(files *modelfiles.Transformers) (size image.Point) {
	p := &files.Processor
	files.Recolour(&in.recipe.Colours)
	const lanczos, bicubic = 1, 3
	if p.Resample == bicubic || p.Resample == lanczos {
		in.filter = tensor.Cubic
	}
	sides := func(s modelfiles.Size) image.Point {
		return image.Pt(cmp.Or(s.Width, s.Short, s.Plain), cmp.Or(s.Height, s.Short, s.Plain))
	}
	in.box = sides(p.Size)
	if size = in.box; (p.Crops == nil || *p.Crops) && sides(p.CropSize).X > 0 {
		size = sides(p.CropSize)
	}
	const warpsFrom = 384 // where ConvNeXt's processor, which ResNet shares, gives up cropping
	switch {
	case p.CropShare > 0 && p.CropSize == modelfiles.Size{} && size.X >= warpsFrom:
	case p.CropShare > 0:
		in.resize, in.box = crop, image.Pt(int(float64(in.box.X)/p.CropShare), int(float64(in.box.Y)/p.CropShare))
	case p.Size.Short > 0, p.Size.Plain > 0 && slices.Contains(byShortSide, files.ModelType):
		in.resize = crop
	}
	return size
}

// place returns where a picture lies in the tensor, which it may overhang.
func (in *input) place(picture image.Point) image.Rectangle {
	size := in.box
	switch {
	case in.resize == string(tensor.Centre):
		return tensor.Centre.Place(picture, size)
	case in.resize == stretch:
	case picture.X*size.Y > picture.Y*size.X:
		size.X = size.Y * picture.X / picture.Y
	default:
		size.Y = size.X * picture.Y / picture.X
	}
	return image.Rectangle{Max: size}.Sub(size.Sub(in.recipe.Size).Div(2))
}

// tensors makes the model's input of some stored pixels.
func (in *input) tensors(host device.Device, frame *media.Frame, area image.Rectangle) (*media.Tensors, error) {
	recipe, picture := in.recipe, area.Size()
	if frame.Orientation.Transpose {
		picture.X, picture.Y = picture.Y, picture.X
	}
	recipe.Picture = in.place(picture)
	made, err := recipe.Part(host, frame, area, in.filter)
	if err != nil {
		return nil, err
	}
	made.Shape = in.shape
	return &media.Tensors{List: []media.Tensor{made}}, nil
}

func whole(frame *media.Frame) image.Rectangle { return image.Rect(0, 0, frame.Width, frame.Height) }
