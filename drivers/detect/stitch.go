package detect

import (
	"cmp"
	"errors"
	"image"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
)

func init() {
	flowunit.Register[stitch](flowunit.Spec{
		Name: "stitch", Kind: flowunit.Collapse, Concurrent: true, SeesErrors: true,
		Help: "Makes a frame's objects of those of its tiles. What several tiles show, whole or in pieces, becomes one object. A tile that fails fails its frame.",
	})
}

type stitch struct {
	In  flowunit.In[*media.Objects]  `port:"objects"`
	Out flowunit.Out[*media.Objects] `port:"objects"`
}

func (u *stitch) Collapse(whole flowunit.Item, parts []flowunit.Item) error {
	if err := whole.Err(); err != nil {
		return err
	}
	areas, ok := whole.Whole().(tiling)
	if !ok {
		return flowunit.Fatal(errors.New("stitch collapses only the sub-streams of tiles"))
	}
	var sightings []sighting
	objects := &media.Objects{Width: areas[0].Dx(), Height: areas[0].Dy()}
	for _, part := range parts {
		if err := part.Err(); err != nil {
			return err
		}
		found, view := u.In.Get(part), part.Stamp().Part
		objects.Labels = found.Labels
		for i, list := range [...][]media.Object{found.List, found.Weak} {
			for _, object := range list {
				object = place(object, image.Pt(found.Width, found.Height), areas[view])
				sightings = append(sightings, sighting{Object: object, view: view, weak: i > 0, cut: areas.cuts(view, object.Box)})
			}
		}
	}
	objects.List, objects.Weak = areas.merge(sightings)
	u.Out.Put(whole, objects)
	return nil
}

// place returns a copy of an object in the frame's pixels. It was found in an area, which may have been resized.
func place(object media.Object, size image.Point, area image.Rectangle) media.Object {
	in := toBox(area)
	scaleX, scaleY := in.Width/float32(cmp.Or(size.X, area.Dx())), in.Height/float32(cmp.Or(size.Y, area.Dy()))
	object, b := object.Clone(), object.Box
	object.Box = media.Box{Left: in.Left + b.Left*scaleX, Top: in.Top + b.Top*scaleY, Width: b.Width * scaleX, Height: b.Height * scaleY}
	for i := range object.Points {
		p := &object.Points[i]
		p.X, p.Y = in.Left+p.X*scaleX, in.Top+p.Y*scaleY
	}
	return object
}

func toBox(r image.Rectangle) media.Box {
	return media.Box{Left: float32(r.Min.X), Top: float32(r.Min.Y), Width: float32(r.Dx()), Height: float32(r.Dy())}
}
