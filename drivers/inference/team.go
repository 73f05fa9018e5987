package inference

import (
	"path"
	"sync/atomic"

	"github.com/frameloom/frameloom/flowunit"
)

// Team is what the nodes that work on one model, in one graph or composite, know of each other once all are open.
type Team struct {
	offCPU, directed, many atomic.Bool
}

// ShareTeam returns a node's team. Call it from Open.
func ShareTeam(node *flowunit.Node, model *Model) (*Team, error) {
	type key struct {
		graph     *flowunit.Files // each running graph has its own
		composite string
		model     *Model
	}
	return flowunit.Share(node, key{node.Files, path.Dir(node.Name), model}, func() (*Team, error) { return &Team{}, nil })
}

// OffCPU reports whether infer runs on a device, where it keeps to its own engine and precision.
func (t *Team) OffCPU() bool { return t.offCPU.Load() }

// Direct says that the model's inputs will be [Directed].
func (t *Team) Direct() { t.directed.Store(true) }

// Batch says that several inputs come at a time, so that infer should stack them if the model allows.
func (t *Team) Batch() { t.many.Store(true) }

// Close implements [io.Closer].
func (*Team) Close() error { return nil }
