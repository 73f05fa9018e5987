package graphs_test

import (
	"time"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
)

type (
	// drawnSwitch has the branches that its option names.
	drawnSwitch struct {
		work
		In    flowunit.In[any]   `device:"any"`
		Out   flowunit.Outs[any] `like:"in"`
		Cases []string           `option:"cases" default:"yes,no"`
	}
	drawnCollapse struct {
		In  flowunit.In[int]
		Out flowunit.Out[int]
	}
	drawnCamera struct {
		work
		Frames flowunit.Out[*media.Frame] `live:"drop"`
	}
	drawnOverlay struct {
		work
		Frames flowunit.In[*media.Frame]
		Mask   flowunit.In[*media.Frame] `device:"cpu"`
		Out    flowunit.Out[*media.Frame]
	}
	drawnDoors struct {
		Data    flowunit.In[int]  `entry:"data"`
		Out     flowunit.Out[int] `entry:"data"`
		Control flowunit.In[int]  `entry:"control"`

		Level int           `option:"level" min:"1" max:"9" default:"3" help:"How high."`
		Mode  string        `option:"mode" oneof:"fast,90"`
		Loud  bool          `option:"loud"`
		Wait  time.Duration `option:"wait"`
		Sizes []float64     `option:"sizes" min:"0"`
	}
)

func (s *drawnSwitch) PortNames(string) []string                     { return s.Cases }
func (*drawnCollapse) Collapse(flowunit.Item, []flowunit.Item) error { return nil }
func (*drawnDoors) Entries() []flowunit.EntryPoint {
	return []flowunit.EntryPoint{{Name: "data", Handler: work{}}, {Name: "control", Handler: work{}}}
}

func init() {
	gpu, both := []device.Kind{"gpu"}, []device.Kind{"gpu", device.CPU}
	flowunit.Register[drawnSwitch](flowunit.Spec{Name: "drawn_switch", Kind: flowunit.Condition})
	flowunit.Register[pipe[int, int]](flowunit.Spec{Name: "drawn_expand", Kind: flowunit.Expand})
	flowunit.Register[drawnCollapse](flowunit.Spec{Name: "drawn_collapse", Kind: flowunit.Collapse})
	flowunit.Register[drawnCamera](flowunit.Spec{Name: "drawn_camera", Kind: flowunit.Source})
	flowunit.Register[pipe[*media.Frame, *media.Frame]](flowunit.Spec{Name: "drawn_filter", Devices: both})
	flowunit.Register[pipe[*media.Frame, int]](flowunit.Spec{Name: "drawn_count", Devices: gpu})
	flowunit.Register[drawnOverlay](flowunit.Spec{Name: "drawn_overlay", Devices: gpu})
	flowunit.Register[drawnDoors](flowunit.Spec{Name: "drawn_doors"})
}
