package image

import (
	"image"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/drivers/image/tensor"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
)

func init() {
	flowunit.Register[crops](flowunit.Spec{
		Name: "crops", Launches: true, Kind: flowunit.Expand, Concurrent: true, Devices: withKernels,
		Help: "Cuts each object out of its frame, in order, as a sub-stream that attach can collapse. An object with no pixel in the picture gets no crop. " +
			"On a device, the crops are views of the frame.",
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
	var areas []image.Rectangle
	for i, box := range boxesOn(frame, whole.objects, u.Margin) {
		if whole.owners = append(whole.owners, i); item.Device().Kind() != device.CPU {
			areas = append(areas, storedArea(frame, box))
			continue
		}
		crop, err := Crop(item.Device(), frame, box)
		if err != nil {
			return err
		}
		u.Crops.Put(item, crop)
	}
	if item.SetWhole(whole); areas == nil {
		return nil
	}
	views, ready, err := tensor.Crops(frame, areas, u.Frames.Keep(item).Release)
	for _, view := range views {
		u.Crops.PutWhen(item, view, ready)
	}
	return err
}
