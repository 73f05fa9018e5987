// Package describe says more about what a frame shows. Its units classify and embed run a second
// model on each object, or on the whole frame, and segment gives a class to every part of the picture.
//
// The first two are composites of four nodes: choose decides which objects are due, crops makes their tensors
// as a sub-stream, infer batches those of all streams, and attach gives each object its track's latest answer.
// What is due follows from boxes and time stamps alone, so it does not depend on how soon the model answers.
package describe

import (
	"time"

	"github.com/frameloom/frameloom/drivers/inference"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/scores"
	"github.com/frameloom/frameloom/media"
)

func init() {

	flowunit.Register[classify](flowunit.Spec{
		Name: "classify", Kind: flowunit.Composite, Devices: inference.Kinds,
		Help: "Gives each object a classifier's best answer as an attribute, and remembers it for the object's track. With no objects connected, it classifies each whole frame.",
	})
	flowunit.Register[embed](flowunit.Spec{
		Name: "embed", Kind: flowunit.Composite, Devices: inference.Kinds,
		Help: "Gives each object an embedding of length 1, and remembers it for the object's track. With no objects connected, it embeds each whole frame.",
	})
	flowunit.Register[segment](flowunit.Spec{
		Name: "segment", Kind: flowunit.Composite, Devices: inference.Kinds,
		Help: "Runs a semantic segmentation model. It gives a class map, and an object for each class in it but the background.",
	})
}

// stage is what classify and embed have in common.
type stage struct {
	Frames    flowunit.In[*media.Frame]
	Objects   flowunit.In[*media.Objects]  `optional:"true"`
	Described flowunit.Out[*media.Objects] `port:"objects"`

	Classes []string      `option:"classes" help:"The labels of the objects to describe. The default is all."`
	Refresh time.Duration `option:"refresh" default:"2s" min:"0" help:"How long a track keeps an answer, unless a much better view comes. With 0s the model runs on every frame that was detected."`
	Margin  float64       `option:"margin" min:"0" max:"10" help:"Added on each side of a box, as a share of its size."`
	Resize  string        `option:"resize" default:"auto" oneof:"auto,stretch,crop,centre" help:"crop keeps the middle of a picture of another shape, and centre pads it. auto follows preprocessor_config.json, else stretches."`
}

func (s *stage) compose(j job, last *attach) *graphs.Graph {
	j.resize = s.Resize
	var g graphs.Graph
	g.AddValue("choose", flowunit.Spec{Kind: flowunit.Stream, Concurrent: true}, &choose{classes: s.Classes, refresh: s.Refresh, margin: s.Margin})
	g.AddValue("crops", flowunit.Spec{Kind: flowunit.Expand, Concurrent: true}, &crops{user: user{job: j, many: true}})
	j.addInfer(&g)
	last.job = j
	// A concurrent collapse would overlap within a stream, whose frames must read their answers in order.
	g.AddValue("attach", flowunit.Spec{Kind: flowunit.Collapse}, last)
	g.Connect("input.frames -> choose.frames", "input.objects -> choose.objects", "input.frames -> crops.frames", "choose -> crops -> infer -> attach -> output")
	return &g
}

type classify struct {
	ModelOptions
	stage
	LabelOptions
	Attribute string      `option:"attribute" help:"The attribute's name. The default is the node's."`
	Scores    scores.Kind `option:"scores" default:"auto" oneof:"auto,logits,independent,probabilities" help:"What the model's values are: logits go through softmax, and independent ones through a sigmoid. auto tells from config.json and the values."`
}

func (c *classify) Compose() *graphs.Graph {
	return c.compose(job{task: classifying, options: c.ModelOptions, labels: c.Labels}, &attach{name: c.Attribute, scores: c.Scores})
}

type embed struct {
	ModelOptions
	stage
}

func (e *embed) Compose() *graphs.Graph {
	return e.compose(job{task: embedding, options: e.ModelOptions}, &attach{})
}
