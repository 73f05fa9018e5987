package cmd

import (
	"errors"
	"os"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/trace"
	"github.com/frameloom/frameloom/stream"
)

// traceClaim is a source with no streams. As a plan's last, it is listed when all
// the inputs are known and before any sink claims its outputs or anything is written.
type traceClaim struct {
	path string
	node *flowunit.Node
}

func (c *traceClaim) Open(node *flowunit.Node) error {
	c.node = node
	return nil
}

func (c *traceClaim) List() ([]*stream.Stream, error) {
	c.node.Metrics.NodeErrors.DeleteLabelValues(c.node.Name) // it is no node of the user's
	if err := c.node.Files.Claim(c.node.Name, c.path); err != nil {
		return nil, err
	}
	// Another name for an earlier trace could be another output's.
	c.node.Files.Reads(c.path)
	info, _ := os.Stat(c.path)
	for _, standard := range []*os.File{os.Stdout, os.Stderr} {
		if other, err := standard.Stat(); err == nil && os.SameFile(info, other) {
			return nil, errors.New(c.path + " is also " + standard.Name())
		}
	}
	return nil, canReplace(c.path, "trace", trace.Mark)
}

func (*traceClaim) Start(*stream.Stream) (flowunit.Processor, error) {
	return nil, errors.ErrUnsupported
}

// claimTrace has a plan refuse to start if the file of --trace is one of its own.
func (a *app) claimTrace(plan *graphs.Plan) error {
	if a.trace == "" {
		return nil
	}
	claim, err := flowunit.Adopt(flowunit.Spec{Name: "trace", Kind: flowunit.Source}, &traceClaim{path: a.trace})
	if err != nil {
		return err
	}
	step := &graphs.Step{Name: "--trace", Node: "--trace", Role: graphs.Observer, Point: claim.Points()[0]}
	step.Source, step.Thread = step, graphs.NoThread
	plan.Steps = append(plan.Steps, step)
	return nil
}
