package describe

import (
	"fmt"
	"image"

	"github.com/frameloom/frameloom/drivers/inference"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/media"
)

// job is what a composite tells its nodes of the model.
type job struct {
	task    task
	options ModelOptions
	resize  string
	labels  flowunit.Path
}

func (j *job) addInfer(g *graphs.Graph) *graphs.Node {
	return g.Add("infer", "infer").With("model", j.options.Model).With("engine", j.options.Engine).With("precision", j.options.Precision)
}

// loaded is a model that is ready for a job. The nodes of one composite share it.
type loaded struct {
	*reader
	// note has infer take the engine that was chosen, unless the graph names one.
	note any
}

func (*loaded) Close() error { return nil }

type direction inference.Variant

func (d direction) Variant() inference.Variant { return inference.Variant(d) }

// user is the part of a node that uses the model.
type user struct {
	job job
	// many says that it makes several inputs of a frame.
	many bool
	*loaded
}

func (u *user) Open(node *flowunit.Node) error {
	model, err := inference.Share(node, u.job.options.Model)
	if err != nil {
		return err
	}
	team, err := inference.ShareTeam(node, model)
	if err != nil {
		return err
	}
	if u.many {
		team.Batch()
	}
	u.loaded, err = flowunit.Share(node, team, func() (*loaded, error) {
		r, err := newReader(model, node.Host, &u.job)
		if err != nil || u.job.options.Engine != "auto" {
			return &loaded{reader: r}, err
		}
		team.Direct()
		variant := r.fastest(node.Host)
		return &loaded{r, direction(variant)}, model.Load(variant)
	})
	if err != nil {
		return err
	}
	for _, file := range u.files {
		node.Files.Reads(file)
	}
	node.DependsOn(fmt.Sprintf("%s %s %d %q", u.job.task, u.input, u.output, u.names))
	return nil
}

func (u *user) put(item flowunit.Item, out flowunit.Out[*media.Tensors], frame *media.Frame, area image.Rectangle) error {
	tensors, err := u.input.tensors(item.Device(), frame, area)
	if err == nil {
		tensors.Note = u.note
		out.Put(item, tensors)
	}
	return err
}
