package inference

import (
	"errors"
	"fmt"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
)

func init() {
	flowunit.Register[infer](flowunit.Spec{
		Name: "infer", Kind: flowunit.Map, Concurrent: true,
		Help: "Runs an ONNX model: its inputs in, its outputs out, float16 ones as float32. Items are stacked along a batch axis, fixed or free.",
	})
}

type infer struct {
	Inputs  flowunit.In[*media.Tensors]  `port:"tensors"`
	Outputs flowunit.Out[*media.Tensors] `port:"tensors"`

	Model     Ref       `option:"model" settings:"-" help:"An ONNX file, a built-in name or hf:OWNER/REPO[/FILE]. The default is FRAMELOOM_MODEL, else yolox-nano."`
	Engine    Engine    `option:"engine" default:"onnxruntime" oneof:"onnxruntime,openvino" help:"The runtime. After detect_input, that unit chooses for each frame."`
	Precision Precision `option:"precision" default:"f32" oneof:"f32,bf16" help:"bf16 needs OpenVINO, and changes results slightly."`

	node  *flowunit.Node
	model *Model
}

func (u *infer) Validate() error {
	if u.Precision == BF16 && u.Engine != OpenVINO {
		return errors.New("precision bf16 needs engine openvino")
	}
	return nil
}

func (u *infer) Open(node *flowunit.Node) (err error) {
	u.node = node
	if u.model, err = Share(node, u.Model); err != nil {
		return err
	}
	if batch := u.model.Batch(); batch > 1 {
		// An empty place in a fixed batch costs as much as a full one.
		node.Tuning.Batch, node.Tuning.BatchWait = batch, 50*time.Millisecond
	}
	return u.model.Load(Variant{Engine: u.Engine, Precision: u.Precision})
}

func (u *infer) variant(inputs *media.Tensors) Variant {
	if directed, ok := inputs.Note.(Directed); ok {
		return directed.Variant()
	}
	return Variant{Engine: u.Engine, Precision: u.Precision}
}

func (u *infer) BatchKey(item flowunit.Item) any {
	inputs := u.Inputs.Get(item)
	key := fmt.Sprint(u.variant(inputs))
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
	outputs, err := u.model.Run(u.variant(inputs[0]), u.node.Device, inputs...)
	for i, output := range outputs {
		u.Outputs.Put(items[i], output)
	}
	return err
}
