package image

import (
	"errors"
	"fmt"
	"sync"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/scores"
	"github.com/frameloom/frameloom/media"
)

func init() {
	flowunit.Register[attach](flowunit.Spec{
		Name: "attach", Kind: flowunit.Collapse, Concurrent: true,
		Help: "Puts a model's result for each of the crops back on to its object, as an embedding of length 1 or as an attribute. " +
			"An object whose crop was skipped or failed stays as it was.",
	})
}

type attach struct {
	Tensors flowunit.In[*media.Tensors]
	Objects flowunit.Out[*media.Objects]

	Attribute string      `option:"attribute" help:"The name of an attribute, such as colour, that gets the best of the labels. Without it, the result is an embedding."`
	Labels    []string    `option:"labels" help:"Of an attribute: one for each of the model's values, in order."`
	Scores    scores.Kind `option:"scores" default:"auto" oneof:"auto,logits,probabilities" help:"What an attribute's values are. Logits go through softmax; auto takes values from 0 to 1 that add up to 1 as probabilities."`
	Output    int         `option:"output" min:"0" help:"Which of the model's outputs, from 0."`

	warn sync.Once
}

func (u *attach) Validate() error {
	if (u.Attribute == "") != (len(u.Labels) == 0) {
		return errors.New("attribute and labels go together: give both for an attribute, or neither for an embedding")
	}
	return nil
}

// Collapse ends the stream on any error, since each lies in the graph or the model and would come again.
func (u *attach) Collapse(whole flowunit.Item, parts []flowunit.Item) error {
	from, ok := whole.Whole().(*cropped)
	if !ok {
		return flowunit.Fatal(errors.New("attach collapses only the sub-streams of crops"))
	}
	objects := from.objects.Clone()
	for _, part := range parts {
		values, err := u.values(u.Tensors.Get(part))
		if err != nil {
			return flowunit.Fatal(err)
		}
		if !u.put(&objects.List[from.owners[part.Stamp().Part]], values) {
			u.warn.Do(func() {
				whole.Node().Log.Warn(fmt.Sprintf("%s: the model gave NaN, infinity or an embedding of zeros for %s; such objects stay as they were", whole.Node().Name, part.Lineage()))
			})
		}
	}
	u.Objects.Put(whole, objects)
	return nil
}

func (u *attach) values(outputs *media.Tensors) ([]float32, error) {
	if u.Output >= len(outputs.List) {
		return nil, fmt.Errorf("output is %d, counting from 0, but the model has only %d", u.Output, len(outputs.List))
	}
	tensor := outputs.List[u.Output]
	switch count := tensor.Shape.Count(); {
	case tensor.Element != media.Float32:
		return nil, fmt.Errorf("the model's output %d is %s, but attach takes float32", u.Output, tensor.Element)
	case u.Attribute != "" && count != len(u.Labels):
		return nil, fmt.Errorf("there are %d labels, but the model gives %d values (%s)", len(u.Labels), count, tensor.Shape)
	}
	return media.Values[float32](tensor), nil
}

// put reports whether the values meant anything.
func (u *attach) put(object *media.Object, values []float32) bool {
	if u.Attribute == "" {
		embedding := scores.UnitLength(values)
		if embedding != nil {
			object.Embedding = embedding
		}
		return embedding != nil
	}
	class, score, ok := u.Scores.Best(values)
	if ok {
		object.Attributes = scores.With(object.Attributes, media.Attribute{Name: u.Attribute, Label: u.Labels[class], Score: score})
	}
	return ok
}
