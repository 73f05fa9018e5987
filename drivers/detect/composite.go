package detect

import (
	"slices"
	"strings"

	"github.com/frameloom/frameloom/drivers/gate"
	"github.com/frameloom/frameloom/drivers/inference"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/media"
)

func init() {
	flowunit.Register[composite](flowunit.Spec{
		Name: "detect", Kind: flowunit.Composite, Devices: append(slices.Clone(inference.Kinds), kindOpenCL),
		Help: "Finds objects with a YOLOX, YOLOv5, YOLOv8/11 (also pose and masks), end-to-end YOLO or DETR model, or faces with YuNet.",
	})
}

type composite struct {
	Frames  flowunit.In[*media.Frame]
	Objects flowunit.Out[*media.Objects]
	ModelOptions
	BoxOptions
	gate.Options
	TileOptions
}

func (c *composite) Validate() error {
	if _, err := c.grid(); err != nil {
		return err
	}
	return c.ModelOptions.Validate()
}

func (c *composite) Compose() *graphs.Graph {
	var g graphs.Graph
	withModel := func(n *graphs.Node) *graphs.Node {
		return n.With("model", c.Model).With("engine", c.Engine).With("exact", c.Exact)
	}
	// Each wrapping takes over the ends that the model's nodes are connected to.
	frames, objects := "input", "output"
	if c.Skips() {
		g.Add("gate", "gate").With("every", c.Every).With("motion", c.Motion).With("change", c.Change).With("refresh", c.Refresh)
		g.Add("look", "look")
		g.Add("repeat", "repeat")
		g.ConnectLimited("gate -> look", 1) // a camera's frames age here, where they can no longer be dropped
		// The web page follows a merge's first edge to find the frames, and that must lead to all of them.
		g.Connect("input -> gate", "input -> look", "look.no -> repeat -> output")
		frames, objects = "look.yes", "repeat"
	}
	if strings.TrimSpace(c.Tiles) != "" {
		withModel(g.Add("tiles", "tiles")).With("tiles", c.Tiles).With("most_tiles", c.MostTiles).With("overlap", c.Overlap)
		g.Add("stitch", "stitch")
		g.Connect(frames+" -> tiles", "stitch -> "+objects)
		frames, objects = "tiles", "stitch"
	}
	withModel(g.Add("tensor", "detect_input")).Set("batch_wait", "0s") // a batch is waited for once, by infer
	engine := c.Engine
	if c.Exact {
		engine = string(inference.ONNXRuntime)
	} else if engine == string(inference.Native) { // which only shortcuts use
		engine = "auto"
	}
	g.Add("infer", "infer").With("model", c.Model).With("engine", engine)
	withModel(g.Add("boxes", "detect_boxes")).With("labels", c.Labels).With("conf", c.Conf).With("classes", c.Classes)
	g.Connect(frames+" -> tensor -> infer -> boxes -> "+objects, frames+" -> boxes.frames")
	return &g
}
