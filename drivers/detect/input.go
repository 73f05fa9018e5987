package detect

import (
	"context"
	"image"
	"slices"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/drivers/image/tensor"
	"github.com/frameloom/frameloom/drivers/inference"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
)

// deviceBatch is the most frames in one launch, of those that are waiting anyway.
const deviceBatch = 8

type input struct {
	Frames  flowunit.In[*media.Frame]
	Tensors flowunit.Out[*media.Tensors]
	ModelOptions

	detector *detector
	team     *inference.Team
}

func (u *input) Open(node *flowunit.Node) (err error) {
	if u.detector, err = shareDetector(node, u.ModelOptions); err != nil {
		return err
	}
	if u.team, err = inference.ShareTeam(node, u.detector.model); err != nil {
		return err
	}
	u.team.Direct()
	if node.Device.Kind() != device.CPU {
		node.Tuning.Batch = deviceBatch
	}
	return nil
}

func (u *input) ProcessBatch(items []flowunit.Item) error {
	frames, routes := make([]*media.Frame, len(items)), make([]route, len(items))
	for i, item := range items {
		if frames[i], routes[i] = u.Frames.Get(item), exactRoute; !u.team.OffCPU() {
			routes[i] = u.detector.choose(frames[i], item.Source().Live)
		}
	}
	inputs, ready, err := u.detector.inputs(items[0].Device(), frames, routes)
	for i, tensors := range inputs {
		u.Tensors.PutWhen(items[i], tensors, ready)
	}
	return err
}

// note goes with a frame's tensors from detect_input to detect_boxes.
type note struct {
	route  route
	recipe tensor.Recipe
}

func (n *note) Variant() inference.Variant { return n.route.variant }

// inputs makes the model's inputs on the frames' device. They are whole once the event, if any, is over.
func (d *detector) inputs(dev device.Device, frames []*media.Frame, routes []route) (_ []*media.Tensors, _ device.Event, err error) {
	var inputs []*media.Tensors
	defer func() {
		for i := 0; err != nil && i < len(inputs); i++ {
			inputs[i].Release()
		}
	}()
	recipes := make([]*tensor.Recipe, len(frames))
	for i, frame := range frames {
		n := &note{routes[i], d.profile.recipe(image.Pt(frame.Upright()), routes[i])}
		tensors := &media.Tensors{Note: n}
		if len(d.model.Inputs) > 1 {
			if tensors, err = d.mask(dev, n); err != nil {
				return nil, nil, err
			}
		}
		inputs, recipes[i] = append(inputs, tensors), &n.recipe
	}
	pictures, ready, err := tensor.Make(dev, frames, recipes)
	if err != nil {
		return nil, nil, err
	}
	for i, picture := range pictures {
		inputs[i].List = slices.Insert(inputs[i].List, 0, picture)
	}
	return inputs, ready, nil
}

// mask makes DETR's second input, which says which pixels are picture: all are.
func (d *detector) mask(dev device.Device, n *note) (*media.Tensors, error) {
	shape := media.Shape{1, n.recipe.Size.Y, n.recipe.Size.X}
	if declared := d.model.Inputs[1].Shape; declared[1:].Count() > 0 {
		shape = slices.Concat(shape[:1], declared[1:])
	}
	mask, err := media.NewTensor(d.host, media.Int64, shape)
	if err != nil {
		return nil, err
	}
	for i, values := 0, media.Values[int64](mask); i < len(values); i++ {
		values[i] = 1
	}
	return move(&media.Tensors{List: []media.Tensor{mask}, Note: n}, dev)
}

// hostInput makes the model's inputs where a frame lies, and brings only them to the host.
func (d *detector) hostInput(frame *media.Frame, r route) (*media.Tensors, error) {
	dev := frame.Device()
	if frame.Planes[0].Bytes != nil {
		dev = d.host
	}
	inputs, ready, err := d.inputs(dev, []*media.Frame{frame}, []route{r})
	if err != nil {
		return nil, err
	}
	if err := finish(inputs[0], ready); err != nil {
		return nil, err
	}
	return move(inputs[0], d.host)
}

// move takes tensors over, and returns them on a device.
func move(tensors *media.Tensors, to device.Device) (*media.Tensors, error) {
	if tensors.Device() == to {
		return tensors, nil
	}
	defer tensors.Release()
	moved, ready, err := tensors.CopyTo(to)
	if err == nil {
		err = finish(moved, ready)
	}
	if err != nil {
		return nil, err
	}
	return moved.(*media.Tensors), nil
}

// finish waits for a value to be written, and releases it if that fails.
func finish(value device.Releaser, ready device.Event) (err error) {
	if ready != nil {
		if err = ready.Wait(context.Background()); err != nil {
			value.Release()
		}
	}
	return err
}
