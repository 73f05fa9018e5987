package describe

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"sync"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/scores"
	"github.com/frameloom/frameloom/media"
)

// crops makes the tensors that a plan asks for, as the sub-stream that attach collapses.
type crops struct {
	Frames  flowunit.In[*media.Frame]
	Plans   flowunit.In[*plan]
	Tensors flowunit.Out[*media.Tensors]
	user
}

var described = flowunit.Counter{Name: "described_total", Help: "Crops and frames that classify or embed ran its model on."}

func (u *crops) Process(item flowunit.Item) error {
	p := u.Plans.Get(item)
	item.SetWhole(p)
	described.Add(item, float64(len(p.due)))
	for _, d := range p.due {
		if err := u.put(item, u.Tensors, u.Frames.Get(item), d.area); err != nil {
			return err
		}
	}
	return nil
}

type attach struct {
	Tensors flowunit.In[*media.Tensors]
	Objects flowunit.Out[*media.Objects]
	user

	name   string
	scores scores.Kind
	warn   sync.Once
}

func (u *attach) Open(node *flowunit.Node) error {
	if err := u.user.Open(node); err != nil {
		return err
	}
	u.name = cmp.Or(u.name, path.Base(path.Dir(node.Name)))
	if u.independent && u.scores == scores.Auto {
		u.scores = scores.Independent
	}
	node.DependsOn(fmt.Sprintf("%q %s", u.name, u.scores))
	return nil
}

func (u *attach) Collapse(whole flowunit.Item, parts []flowunit.Item) error {
	p := whole.Whole().(*plan)
	for _, part := range parts {
		if !u.read(p.due[part.Stamp().Part].answer, media.Values[float32](u.Tensors.Get(part).List[u.output])) {
			u.warn.Do(func() {
				whole.Node().Log.Warn(fmt.Sprintf("%s: the model gave NaN, infinity or an embedding of zeros for %s; such answers are left out", whole.Node().Name, part.Lineage()))
			})
		}
	}
	// Values are read-only once they are put, so frames share what stays the same.
	objects := *p.objects
	objects.List = slices.Clone(objects.List)
	for i, known := range p.answers {
		switch object := &objects.List[i]; {
		case known == nil:
		case known.embedding != nil:
			object.Embedding = known.embedding
		case known.attribute != nil:
			object.Attributes = scores.With(object.Attributes, *known.attribute)
		}
	}
	u.Objects.Put(whole, &objects)
	return nil
}

// read reports whether the values meant anything. If not, the answer stays as it was.
func (u *attach) read(into *answer, values []float32) bool {
	if u.job.task == embedding {
		scaled := scores.UnitLength(values)
		if scaled != nil {
			into.embedding = scaled
		}
		return scaled != nil
	}
	class, score, ok := u.scores.Best(values)
	if ok {
		into.attribute = &media.Attribute{Name: u.name, Label: u.names[class], Score: score}
	}
	return ok
}
