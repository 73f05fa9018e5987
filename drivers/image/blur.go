package image

import (
	"errors"
	"image"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/media/cv"
)

func init() {
	flowunit.Register[blur](flowunit.Spec{
		Name: "blur", Kind: flowunit.Map, Concurrent: true, Hides: true,
		Help: "Hides every object that it is given: each box keeps only a few patches of colour, whatever its size. " +
			"Choose the objects with the option classes of detect, which refuses a misspelt name.",
	})
}

type blur struct {
	Frames  flowunit.In[*media.Frame]
	Objects flowunit.In[*media.Objects]
	Blurred flowunit.Out[*media.Frame] `port:"frames"`

	Margin float64 `option:"margin" default:"0.1" min:"0" max:"10" help:"Added on each side of a box, as a share of its size."`
	Detail int     `option:"detail" default:"4" min:"1" max:"64" help:"Patches along a box's longer side. From about 8, a face may be recognised."`
}

func (u *blur) Process(item flowunit.Item) error {
	frame := u.Frames.Get(item)
	var areas []image.Rectangle
	for _, box := range boxesOn(frame, u.Objects.Get(item), u.Margin) {
		areas = append(areas, storedArea(frame, box))
	}
	if len(areas) == 0 {
		u.Blurred.Put(item, frame)
		return nil
	}
	frame, err := u.Frames.Writable(item)
	if err != nil {
		return err
	}
	frame.DropViews()
	for i := range frame.Planes {
		if err := u.blurPlane(frame, i, areas); err != nil {
			return err
		}
	}
	u.Blurred.Put(item, frame)
	return nil
}

// blurPlane averages each area down to its patches and stretches those back. Unlike a
// filter's, that loss cannot be undone, and its cost does not grow with its strength.
func (u *blur) blurPlane(frame *media.Frame, i int, areas []image.Rectangle) error {
	const leastPatch = 4 // pixels, or a small box would stay as it is
	plane, err := cv.Plane(frame, i)
	if err != nil {
		return err
	}
	for _, area := range areas {
		patch := max(leastPatch, float64(max(area.Dx(), area.Dy()))/float64(u.Detail))
		count := func(side int) int { return max(1, int(float64(side)/patch+0.5)) }
		part := planeArea(frame.Format, i, area)
		region := plane.Region(part)
		err = errors.Join(err, scaleThrough(region, image.Pt(count(area.Dx()), count(area.Dy())), &region, part.Size()), region.Close())
	}
	return errors.Join(err, plane.Close())
}
