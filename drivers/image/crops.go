package image

import (
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
)

func init() {
	flowunit.Register[crops](flowunit.Spec{
		Name: "crops", Kind: flowunit.Expand, Concurrent: true,
		Help: "Cuts each object out of its frame, in order, as a sub-stream that attach can collapse. An object with no pixel in the picture gets no crop.",
	})
}

type crops struct {
	Frames  flowunit.In[*media.Frame]
	Objects flowunit.In[*media.Objects]
	Crops   flowunit.Out[*media.Frame] `port:"frames"`

	Margin float64 `option:"margin" min:"0" max:"10" help:"Added on each side of a box, as a share of its size."`
}

// cropped is what crops tells attach of a frame.
type cropped struct {
	objects *media.Objects
	// owners has, for each part, its object's place in the list.
	owners []int
}

func (u *crops) Process(item flowunit.Item) error {
	frame, whole := u.Frames.Get(item), &cropped{objects: u.Objects.Get(item)}
	for i, box := range boxesOn(frame, whole.objects, u.Margin) {
		crop, err := Crop(item.Node().Device, frame, box)
		if err != nil {
			return err
		}
		u.Crops.Put(item, crop)
		whole.owners = append(whole.owners, i)
	}
	item.SetWhole(whole)
	return nil
}
