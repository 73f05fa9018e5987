package flowunit

import (
	"context"
	"log/slog"
	"reflect"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/internal/metrics"
	"github.com/frameloom/frameloom/stream"
)

// Node is what the engine gives a unit when it opens. The unit may keep it.
type Node struct {
	// Name is the node's, and Source that of the source node whose streams reach it.
	Name, Source string
	// Context ends when the graph is cancelled. Closing also ends when it is
	// closed: a source that waits for input gives up then.
	Context, Closing context.Context
	Log              *slog.Logger
	// Devices are where the node runs: one, or several of a kind, of which [Item.Device] says which. Device is the first.
	Devices []device.Device
	Device  device.Device
	// Host is the CPU.
	Host device.Device
	// Accelerator names the node's device if that has no memory of its own, such as openvino:npu. Device is then the host.
	Accelerator string
	// Workers is the engine's CPU budget. A call uses one core; a library's own threads must stay within it.
	Workers int
	// Concurrency is the graph's key of that name, or 0 if it has none.
	Concurrency int
	// Live says that the source may have live streams. A sink that can block should then set [Tuning.Waits], so as to hold no camera up.
	Live bool
	// Tuning starts as the spec's, and Open may change it.
	Tuning Tuning
	// Files is what the graph's nodes read and write.
	Files *Files

	// AddStream, for a source that is [Tuning.Endless], starts a stream as soon as there is a
	// place. It fails if one of that name is open, and with [ErrClosed] once the graph is closing.
	AddStream func(*stream.Stream) error

	// Now reads the engine's clock.
	Now func() time.Duration

	// Metrics and Resources are the engine's; see [Node.Counter] and [Share].
	Metrics   *metrics.Set
	Resources *Resources

	instance *Instance
	releases []func() error
	facts    []string
}

// Counter returns the Prometheus counter frameloom_NAME, which nodes share.
func (n *Node) Counter(name, help string, labels ...string) (*prometheus.CounterVec, error) {
	return n.Metrics.Counter(name, help, labels...)
}

// DependsOn records something besides the options that decides the node's
// results, such as a model's checksum. It becomes part of [Plan.Settings].
func (n *Node) DependsOn(fact string) { n.facts = append(n.facts, fact) }

// PerStream returns a stream's own value of an option, given as a pointer to
// the unit's field with the tag `per_stream:"true"`, or else the node's value.
func PerStream[T any](node *Node, s *stream.Stream, field *T) T {
	in, value := node.instance, *field
	for i := range in.Options {
		option := &in.Options[i]
		text, own := s.Options[node.Name][option.Name]
		if own && in.field(option.field) == any(field) {
			_ = option.assign(reflect.ValueOf(&value).Elem(), []Text{{Value: text}}, false) // CheckPerStream has tried it
		}
	}
	return value
}
