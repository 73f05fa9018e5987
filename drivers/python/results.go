package python

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gocv.io/x/gocv"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/media/cv"
)

// elements have the same names in NumPy.
var elements = []media.Element{media.Float32, media.Float16, media.Float64, media.Uint8, media.Int8, media.Int32, media.Int64, media.Bool}

func (u *unit) put(item flowunit.Item, answer *reply, m *memory) error {
	switch {
	case u.Gives == "nothing":
		return nil
	case answer.Skip:
		item.Skip()
		return nil
	case u.Gives == "frames":
		return u.putFrame(item, answer.Arrays[0], m)
	case u.Gives == "tensors":
		return u.putTensors(item, answer.Arrays, m)
	}
	list, err := readObjects(answer.objects)
	if err != nil {
		return err
	}
	objects := u.about(item)
	objects.List = nil
	result := objects.Clone()
	result.Labels = nil // it may give its own
	if result.List, err = tidy(list, objects.Width, objects.Height); err != nil {
		return fmt.Errorf("%s returned %w", cmp.Or(u.Function, u.Class), err)
	}
	u.ObjectsOut[0].Put(item, result)
	return nil
}

// tidy makes a list what other units rely on: finite, inside the picture, and ordered by falling score.
func tidy(list []media.Object, width, height int) ([]media.Object, error) {
	kept := list[:0]
	for i, o := range list {
		b := o.Box
		switch {
		case !finite(b.Left, b.Top, b.Width, b.Height) || b.Width < 0 || b.Height < 0:
			return nil, fmt.Errorf("object %d with the box %v, which is no left, top, width and height", i, b)
		case !finite(o.Score) || !finite(o.Embedding...) ||
			slices.ContainsFunc(o.Points, func(p media.Point) bool { return !finite(p.X, p.Y, p.Score) }) ||
			slices.ContainsFunc(o.Attributes, func(a media.Attribute) bool { return !finite(a.Score) }):
			return nil, fmt.Errorf("object %d with a NaN or an infinity in its score, points, embedding or attributes", i)
		case b.Left < 0 || b.Top < 0 || b.Left+b.Width > float32(width) || b.Top+b.Height > float32(height):
			clipped := b.Clip(width, height)
			if clipped.Empty() {
				continue
			}
			o.Box, o.Mask = clipped, media.MaskOver(clipped, o)
		case o.Mask != nil && max(o.Mask.Width, o.Mask.Height) > media.MaxMaskSide:
			o.Mask = media.MaskOver(b, o)
		}
		kept = append(kept, o)
	}
	slices.SortStableFunc(kept, func(a, b media.Object) int { return cmp.Compare(b.Score, a.Score) })
	return kept, nil
}

func finite(values ...float32) bool {
	return !slices.ContainsFunc(values, func(v float32) bool { return !(v >= -math.MaxFloat32 && v <= math.MaxFloat32) })
}

func (u *unit) putFrame(item flowunit.Item, a array, m *memory) error {
	pixels, err := m.read(a)
	if err != nil {
		return err
	}
	height, width := a.Shape[0], a.Shape[1]
	if err := media.CheckSize(width, height); err != nil {
		return err
	}
	kinds := [...]gocv.MatType{1: gocv.MatTypeCV8UC1, 3: gocv.MatTypeCV8UC3, 4: gocv.MatTypeCV8UC4}
	mat, err := gocv.NewMatFromBytes(height, width, kinds[len(pixels)/(width*height)], pixels)
	if err != nil {
		return err
	}
	defer mat.Close()
	frame, err := cv.FrameOf(item.Device(), mat)
	if err != nil {
		return err
	}
	if in := u.Frames.Get(item); in != nil && in.PixelAspect != 0 {
		if frame.PixelAspect = in.PixelAspect; in.Orientation.Transpose {
			frame.PixelAspect = 1 / in.PixelAspect
		}
	}
	u.FramesOut[0].Put(item, frame)
	return nil
}

func (u *unit) putTensors(item flowunit.Item, arrays []array, m *memory) error {
	tensors := new(media.Tensors)
	if in := u.Tensors.Get(item); in != nil {
		tensors.Note = in.Note
	}
	for _, a := range arrays {
		var tensor media.Tensor
		values, err := m.read(a)
		if err == nil {
			tensor, err = media.NewTensor(item.Device(), a.Type, a.Shape)
		}
		if err != nil {
			tensors.Release()
			return err
		}
		copy(tensor.Bytes, values)
		tensors.List = append(tensors.List, tensor)
	}
	u.TensorsOut[0].Put(item, tensors)
	return nil
}
