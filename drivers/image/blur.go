package image

import (
	"cmp"
	"errors"
	"image"
	"slices"
	"strings"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/media/cv"
)

func init() {
	flowunit.Register[blur](flowunit.Spec{
		Name: "blur", Kind: flowunit.Map, Concurrent: true,
		Help: "Hides objects: each box keeps only a few patches of colour, whatever its size.",
	})
}

type blur struct {
	Frames  flowunit.In[*media.Frame]
	Objects flowunit.In[*media.Objects]
	Blurred flowunit.Out[*media.Frame] `port:"frames"`

	Classes []string `option:"classes" help:"The labels of the objects to hide. The default is all."`
	Margin  float64  `option:"margin" default:"0.1" min:"0" max:"10" help:"Added on each side of a box, as a share of its size."`
	Detail  int      `option:"detail" default:"4" min:"1" max:"64" help:"Patches along a box's longer side. From about 8, a face may be recognised."`
}

func (u *blur) Process(item flowunit.Item) error {
	frame := u.Frames.Get(item)
	areas := u.areas(frame, u.Objects.Get(item))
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

// areas returns the stored pixels to hide. Objects that were found on a resized copy are scaled to the frame.
func (u *blur) areas(frame *media.Frame, objects *media.Objects) (areas []image.Rectangle) {
	width, height := frame.Upright()
	found := image.Pt(cmp.Or(objects.Width, width), cmp.Or(objects.Height, height))
	x, y, margin := float32(width)/float32(found.X), float32(height)/float32(found.Y), float32(u.Margin)
	for _, object := range objects.List {
		if !u.hides(object.Label) {
			continue
		}
		b := object.Box.Clip(found.X, found.Y)
		grown := media.Box{
			Left: (b.Left - margin*b.Width) * x, Top: (b.Top - margin*b.Height) * y,
			Width: (1 + 2*margin) * b.Width * x, Height: (1 + 2*margin) * b.Height * y,
		}
		if area := storedArea(frame, grown); !area.Empty() {
			areas = append(areas, area)
		}
	}
	return areas
}

func (u *blur) hides(label string) bool {
	return len(u.Classes) == 0 || slices.ContainsFunc(u.Classes, func(class string) bool { return strings.EqualFold(strings.TrimSpace(class), label) })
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
