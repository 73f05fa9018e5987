package detect

import (
	"fmt"
	goimage "image"
	"math"

	"github.com/frameloom/frameloom/drivers/image/tensor"
	"github.com/frameloom/frameloom/media"
)

// family is a way to read a model's outputs.
type family string

const (
	yolox        family = "yolox"
	yoloxDecoded family = "yolox_decoded"
	yolov5       family = "yolov5"
	yolov8       family = "yolov8"
	yolov8Pose   family = "yolov8_pose"
	yolov8Masks  family = "yolov8_masks"
	yunet        family = "yunet"
	endToEnd     family = "end_to_end"
	detr         family = "detr"
	detrSigmoid  family = "detr_sigmoid"
)

// families has those that add something to boxes before the plain one, since an error suggests the first that may fit.
var families = []family{yolox, yoloxDecoded, yolov5, yolov8Masks, yolov8Pose, yolov8, endToEnd, detr, detrSigmoid, yunet}

func (f family) isDETR() bool { return f == detr || f == detrSigmoid }

// task is what Ultralytics' metadata says of a model of the family.
func (f family) task() string {
	switch f {
	case yolov8Pose:
		return "pose"
	case yolov8Masks:
		return "segment"
	}
	return "detect"
}

// profile is all that must be known of a model to detect with it.
type profile struct {
	family family
	// outputs are the indexes of those to read: the boxes and any prototypes of masks, DETR's logits and boxes, or [faceOutputNames].
	outputs []int
	pose    pose
	classes int // 0 if the outputs do not tell
	names   names

	// size is the input's, unless shortSide and longSide are set: it then follows the picture.
	size                goimage.Point
	shortSide, longSide int
	resize              tensor.Resize
	colours             tensor.Colours
	layout              tensor.Layout
	element             media.Element

	files []string // read besides the model
}

// String has everything that decides where boxes are found.
func (p *profile) String() string {
	return fmt.Sprint(p.family, p.size, p.shortSide, p.longSide, p.resize, p.colours, p.layout, p.element)
}

// adopt sets the family, and the pre-processing that its makers train with.
func (p *profile) adopt(f family) {
	p.family, p.resize = f, tensor.Centre
	p.colours = tensor.Colours{Scale: 1.0 / 255, Std: [3]float64{1, 1, 1}, Pad: 114}
	switch f {
	case yolox, yoloxDecoded:
		p.resize, p.colours.BGR, p.colours.Scale = tensor.Corner, true, 1
	case yunet:
		p.resize, p.colours.BGR, p.colours.Scale, p.colours.Pad = tensor.Corner, true, 1, 0
	case detr:
		p.resize = tensor.Stretch
		p.colours.Mean, p.colours.Std = [3]float64{0.485, 0.456, 0.406}, [3]float64{0.229, 0.224, 0.225}
	case detrSigmoid:
		p.resize = tensor.Stretch
	}
}

// stride is what the sides of a fitted input are multiples of.
const stride = 32

func wholeCells(side int) int { return (side + stride - 1) / stride * stride }

// fit returns the smallest of a few input sizes that holds the picture as the
// model's own does, or zero if that saves nothing. There are at most four.
func (p *profile) fit(picture goimage.Point) goimage.Point {
	if p.resize == tensor.Stretch || p.shortSide > 0 {
		return goimage.Point{}
	}
	needed := p.resize.Place(picture, p.size).Size()
	side := func(needed, full int) int {
		for _, sixteenths := range []int{9, 12} {
			if fitted := wholeCells(full * sixteenths / 16); needed <= fitted && fitted < full {
				return fitted
			}
		}
		return full
	}
	if fitted := goimage.Pt(side(needed.X, p.size.X), side(needed.Y, p.size.Y)); fitted != p.size {
		return fitted
	}
	return goimage.Point{}
}

func (p *profile) recipe(picture goimage.Point, r route) tensor.Recipe {
	size := p.size
	if p.shortSide > 0 {
		scale := min(float64(p.shortSide)/float64(min(picture.X, picture.Y)), float64(p.longSide)/float64(max(picture.X, picture.Y)))
		size = goimage.Pt(max(stride, int(math.Round(float64(picture.X)*scale))), max(stride, int(math.Round(float64(picture.Y)*scale))))
	}
	recipe := tensor.Recipe{Size: size, Picture: p.resize.Place(picture, size), Layout: p.layout, Element: p.element, Colours: p.colours}
	if p.shortSide > 0 && p.family == yunet {
		recipe.Size = goimage.Pt(wholeCells(size.X), wholeCells(size.Y))
	}
	if r.fitted != (goimage.Point{}) {
		// Cut whole cells from the padding, so that the picture lies on the model's grid as before.
		at, room := recipe.Picture.Min, r.fitted.Sub(recipe.Picture.Size())
		place := func(at, room int) int { return min(room, at-max(0, at-room/2+stride/2)/stride*stride) }
		moved := goimage.Pt(max(0, place(at.X, room.X)), max(0, place(at.Y, room.Y)))
		recipe.Size, recipe.Picture = r.fitted, recipe.Picture.Add(moved.Sub(at))
	}
	if r.variant.Folded {
		recipe.Layout = tensor.Folded
	}
	return recipe
}
