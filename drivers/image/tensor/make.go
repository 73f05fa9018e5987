package tensor

import (
	"fmt"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/media"
)

// Make returns a tensor of each frame, by the recipe in the same place. The frames lie on dev, as the tensors will.
// Off the host that takes one launch, or as many as the device's MaxBlocks demands: the frames and the tensors must
// then outlast the event, which is otherwise nil. After an error there is nothing to wait for or to release.
func Make(dev device.Device, frames []*media.Frame, recipes []*Recipe) ([]media.Tensor, device.Event, error) {
	if len(frames) != len(recipes) {
		return nil, nil, fmt.Errorf("cannot make tensors of %d frames by %d recipes", len(frames), len(recipes))
	}
	onHost := dev.Kind() == device.CPU
	tensors := make([]media.Tensor, len(frames))
	var (
		event device.Event
		err   error
	)
	for i := 0; i < len(frames) && err == nil; i++ {
		switch frame := frames[i]; {
		case onHost && frame.Planes[0].Bytes == nil || !onHost && frame.Device() != dev:
			err = fmt.Errorf("cannot make a tensor on %s of a frame that is not there", dev.Name())
		case onHost:
			tensors[i], err = recipes[i].Tensor(dev, frame)
		default:
			tensors[i], err = recipes[i].allocate(dev)
		}
	}
	if err == nil && !onHost {
		event, err = launch(dev, frames, recipes, tensors)
	}
	if err != nil {
		(&media.Tensors{List: tensors}).Release()
		return nil, nil, err
	}
	return tensors, event, nil
}
