package gate

import (
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
)

func init() {
	flowunit.Register[look](flowunit.Spec{
		Name: "look", Kind: flowunit.Condition, Concurrent: true,
		Help: "Sends the frames that a gate wants looked at to yes. Of the others, only the verdict goes on, to no, which merges with the model's objects before repeat.",
	})
}

type look struct {
	Verdicts flowunit.In[*media.Objects] `port:"verdict"`
	Frames   flowunit.In[*media.Frame]   `device:"any"`
	Yes      flowunit.Out[*media.Frame]  `like:"frames"` // so that later nodes know which device it lies on
	No       flowunit.Out[*media.Objects]
}

func (u *look) Process(item flowunit.Item) error {
	if u.Verdicts.Get(item).Basis == media.Detected {
		u.Yes.Forward(item, u.Frames)
	} else {
		u.No.Forward(item, u.Verdicts)
	}
	return nil
}
