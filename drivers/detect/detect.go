// Package detect finds objects in frames. Its unit, detect, is a composite of
// detect_input, infer and detect_boxes, perhaps between tiles and stitch, and behind a gate.
//
// It recognises a model's family from the file, and takes the shortcuts that
// the model has earned: an input fitted to the picture, and the faster engine and precision.
// Those are earned on the CPU, so a model on another device runs as it was exported.
package detect

import (
	"fmt"
	"maps"
	"slices"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/drivers/inference"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/modelfiles"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

const kindCUDA, kindOpenCL device.Kind = "cuda", "opencl"

// weakScore is the least score of [media.Objects.Weak].
const weakScore = 0.1

func init() {
	flowunit.Register[input](flowunit.Spec{
		Name: "detect_input", Launches: true, Kind: flowunit.Map, Concurrent: true, Devices: []device.Kind{device.CPU, kindCUDA, kindOpenCL},
		Help: "The first node of detect: makes the model's input, for the fastest path that the model has earned.",
	})
	flowunit.Register[boxes](flowunit.Spec{
		Name: "detect_boxes", Kind: flowunit.Map, Concurrent: true,
		Help: "The last node of detect: reads objects from the model's outputs, and tries shortcuts on frames that hold some.",
	})
}

// ModelOptions say which model runs, and how.
type ModelOptions struct {
	Model  inference.Ref `option:"model" settings:"-" help:"An ONNX file, a built-in name or hf:OWNER/REPO[/FILE]. The default is FRAMELOOM_MODEL, else yolox-nano."`
	Engine string        `option:"engine" default:"auto" oneof:"auto,native,onnxruntime,openvino,tensorrt" help:"The runtime that shortcuts may use on the CPU, or that runs the model on a device. tensorrt needs a cuda device."`
	Exact  bool          `option:"exact" help:"Take no shortcuts: the model's own shape, 32-bit, ONNX Runtime."`
}

// Validate implements [flowunit.Validator].
func (o *ModelOptions) Validate() error {
	if o.Exact && o.Engine != "auto" && o.Engine != string(inference.ONNXRuntime) {
		return fmt.Errorf("exact runs on ONNX Runtime, so it cannot go with engine %s", o.Engine)
	}
	return nil
}

// BoxOptions say which objects are reported, and by what names.
type BoxOptions struct {
	Labels  flowunit.Path `option:"labels" settings:"-" help:"A file of class names, one a line, to use instead of the model's."`
	Conf    float64       `option:"conf" default:"0.3" min:"0" max:"1" per_stream:"true" help:"The least score of an object."`
	Classes []string      `option:"classes" settings:"-" per_stream:"true" help:"The classes to report. The default is all."`
}

type boxes struct {
	Frames  flowunit.In[*media.Frame] `device:"any"` // only trials read pixels, where they lie
	Tensors flowunit.In[*media.Tensors]
	Objects flowunit.Out[*media.Objects]
	ModelOptions
	BoxOptions

	node     *flowunit.Node
	detector *detector
	team     *inference.Team
	names    names
	wanted   map[int]bool // nil for all classes
	labels   []string     // of those
}

func (u *boxes) Open(node *flowunit.Node) (err error) {
	u.node = node
	if u.detector, err = shareDetector(node, u.ModelOptions); err != nil {
		return err
	}
	if u.team, err = inference.ShareTeam(node, u.detector.model); err != nil {
		return err
	}
	u.detector.model.WantScores(min(float32(u.Conf), weakScore))
	profile := u.detector.profile
	if u.names = profile.names; u.Labels != "" {
		node.Files.Reads(string(u.Labels))
		if u.names, err = modelfiles.ReadLabels(string(u.Labels), profile.classes); err != nil {
			return err
		}
	}
	u.wanted, err = u.names.find(u.Classes, profile.classes)
	u.labels = u.names.among(u.wanted, profile.classes)
	node.DependsOn(fmt.Sprintf("%q %v", u.names, u.wanted))
	return flowunit.Invalid(err)
}

// choice returns a stream's least score and wanted classes. Nothing is kept, since a map is not told that a stream has ended.
func (u *boxes) choice(st *stream.Stream) (conf float64, wanted map[int]bool, err error) {
	if len(st.Options[u.node.Name]) == 0 {
		return u.Conf, u.wanted, nil
	}
	wanted, err = u.names.find(flowunit.PerStream(u.node, st, &u.Classes), u.detector.profile.classes)
	return flowunit.PerStream(u.node, st, &u.Conf), wanted, err
}

func (u *boxes) CheckStream(st *stream.Stream) error {
	conf, _, err := u.choice(st)
	u.detector.model.WantScores(float32(conf))
	return err
}

func (u *boxes) Process(item flowunit.Item) error {
	conf, wanted, err := u.choice(item.Source())
	if err != nil {
		return flowunit.Fatal(err)
	}
	frame, outputs := u.Frames.Get(item), u.Tensors.Get(item)
	found, err := u.detector.objects(outputs, frame, min(float32(conf), weakScore), func(o *media.Object) bool {
		return o.Score >= float32(conf) && (wanted == nil || wanted[o.Class])
	})
	if err != nil {
		return err
	}
	if !u.team.OffCPU() {
		u.detector.try(frame, outputs, item.Source().Live)
	}
	found = slices.DeleteFunc(found, func(o media.Object) bool { return wanted != nil && !wanted[o.Class] })
	for i := range found {
		found[i].Label = u.names.of(found[i].Class)
	}
	width, height := frame.Upright()
	objects := &media.Objects{Width: width, Height: height, List: found, Labels: u.labels}
	if !maps.Equal(wanted, u.wanted) {
		objects.Labels = u.names.among(wanted, u.detector.profile.classes)
	}
	if i := slices.IndexFunc(found, func(o media.Object) bool { return o.Score < float32(conf) }); i >= 0 {
		objects.List, objects.Weak = found[:i:i], found[i:]
	}
	u.Objects.Put(item, objects)
	return nil
}
