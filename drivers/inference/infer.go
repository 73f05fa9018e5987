package inference

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
)

func init() {
	flowunit.Register[infer](flowunit.Spec{
		Name: "infer", Kind: flowunit.Map, Concurrent: true,
		Devices: Kinds, Gains: []device.Kind{kindCUDA},
		Help: "Runs an ONNX model: its inputs in, its outputs out, float16 ones as float32. Items are stacked along a batch axis, fixed or free.",
	})
}

type infer struct {
	Inputs  flowunit.In[*media.Tensors]  `port:"tensors"`
	Outputs flowunit.Out[*media.Tensors] `port:"tensors"`

	Model     Ref       `option:"model" settings:"-" help:"An ONNX file, a built-in name or hf:OWNER/REPO[/FILE]. The default is FRAMELOOM_MODEL, else yolox-nano."`
	Engine    Engine    `option:"engine" default:"auto" oneof:"auto,onnxruntime,openvino,tensorrt" help:"The runtime: by default OpenVINO on its own devices, else ONNX Runtime. tensorrt needs a cuda device. On the CPU after detect_input, that unit chooses for each frame."`
	Precision Precision `option:"precision" default:"f32" oneof:"f32,f16,bf16" help:"bf16 needs OpenVINO, and f16 that or TensorRT. Both change results slightly. An NPU always uses f16."`

	node  *flowunit.Node
	model *Model
}

// auto is the engine that suits the device.
const auto Engine = "auto"

// freeBatch is the most items that are stacked by default, of those that are waiting anyway.
const freeBatch = 8

func (u *infer) Validate() error {
	switch {
	case u.Precision == BF16 && u.Engine != OpenVINO:
		return errors.New("precision bf16 needs engine openvino")
	case u.Precision == F16 && u.Engine != OpenVINO && u.Engine != TensorRT:
		return errors.New("precision f16 needs engine tensorrt or openvino")
	}
	return nil
}

// on returns the variant that the options ask for on a device.
func (u *infer) on(name string) Variant {
	v, kind := Variant{Engine: u.Engine, Precision: u.Precision}, device.KindOf(name)
	if kind != device.CPU {
		v.Device = name
	}
	if v.Engine == auto {
		if v.Engine = ONNXRuntime; kind == kindOpenVINO {
			v.Engine = OpenVINO
		}
	}
	if strings.HasPrefix(name, "openvino:npu") {
		v.Precision = F16
	}
	return v
}

func (u *infer) CheckDevice(name string) error { return u.on(name).check() }

func (u *infer) Open(node *flowunit.Node) (err error) {
	u.node = node
	first := u.on(cmp.Or(node.Accelerator, node.Device.Name()))
	if err := first.check(); err != nil {
		return flowunit.Invalid(err)
	}
	if u.model, err = Share(node, u.Model); err != nil {
		return err
	}
	team, err := ShareTeam(node, u.model)
	if err != nil {
		return err
	}
	switch batch := u.model.Batch(); {
	case batch > 1:
		// An empty place in a fixed batch costs as much as a full one.
		node.Tuning.Batch, node.Tuning.BatchWait = batch, 50*time.Millisecond
	case batch < 0 && (node.Device.Kind() == kindCUDA || team.many.Load()) && first.Engine != TensorRT: // which would build again for each larger batch
		node.Tuning.Batch = freeBatch
	}
	if first.Device != "" {
		team.offCPU.Store(true)
	} else if team.directed.Load() {
		return nil // its director loads what it chooses
	}
	for _, dev := range node.Devices {
		if err := u.model.Load(u.on(cmp.Or(node.Accelerator, dev.Name()))); err != nil {
			return err
		}
	}
	return nil
}

func (u *infer) variant(item flowunit.Item) Variant {
	own := u.on(cmp.Or(u.node.Accelerator, item.Device().Name()))
	if directed, ok := u.Inputs.Get(item).Note.(Directed); ok {
		chosen := directed.Variant()
		if own.Device == "" {
			return chosen
		}
		own.Input, own.Folded = chosen.Input, chosen.Folded
	}
	return own
}

func (u *infer) BatchKey(item flowunit.Item) any {
	inputs := u.Inputs.Get(item)
	key := fmt.Sprint(u.variant(item))
	for _, tensor := range inputs.List {
		key += fmt.Sprint(tensor.Element, tensor.Shape)
	}
	return key
}

func (u *infer) ProcessBatch(items []flowunit.Item) error {
	inputs := make([]*media.Tensors, len(items))
	for i, item := range items {
		inputs[i] = u.Inputs.Get(item)
	}
	outputs, err := u.model.Run(u.variant(items[0]), items[0].Device(), inputs...)
	for i, output := range outputs {
		u.Outputs.Put(items[i], output)
	}
	return err
}
