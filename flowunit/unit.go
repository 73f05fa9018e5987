// Package flowunit is all that the author of a unit sees.
//
// A unit is a struct. Its [In] and [Out] fields are its ports, its tagged
// fields are its options, and its methods do the work:
//
//	type keepLarge struct {
//		In   flowunit.In[*media.Objects]  `port:"objects"`
//		Out  flowunit.Out[*media.Objects] `port:"objects"`
//		Side float64                      `option:"side" default:"32" help:"Least height, in pixels."`
//	}
//
//	func (u *keepLarge) Process(item flowunit.Item) error { ... u.In.Get(item) ... u.Out.Put(item, kept) ... }
//
//	func init() { flowunit.Register[keepLarge](flowunit.Spec{Name: "keep_large"}) }
//
// The [Kind] says which methods a unit needs. Any unit may also be a
// [Validator], an [Opener] or an [io.Closer]. Each node of a graph has its own
// value of the struct. [RegisterFunc] makes a unit of a plain function, and
// package unittest runs a unit from lists of inputs.
//
// [Instance], [Point], [Entry] and [Work] are how the engine runs a unit; authors do not use them.
package flowunit

import (
	"time"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/stream"
)

// Kind is how a unit is called, and how many results it owes: its count rule.
type Kind string

// The kinds of unit. A sink is a Map or Stream unit with no output.
const (
	// Source gives streams, as a [Lister] or through [Node.AddStream]. It is a [Starter] whose processor
	// is called with no input whenever there is room, until it returns [io.EOF] or a [Fatal] error.
	Source Kind = "source"
	// Map gives one result or one skip an item. It is a [Processor], or a
	// [BatchProcessor] whose batches may mix streams.
	Map Kind = "map"
	// Stream is a [Starter] whose processor gets one stream's items in order, and
	// gives one result or one skip an item, now or after [Item.Hold].
	Stream Kind = "stream"
	// FreeStream is the same, but gives any number of results.
	FreeStream Kind = "free stream"
	// Condition is a [Processor] that puts each item on exactly one of its branches, or skips it.
	Condition Kind = "condition"
	// Expand is a [Processor] whose results for an item, as many on each output, are a sub-stream.
	Expand Kind = "expand"
	// Collapse is a [Collapser]: it gives one result or one skip for a whole sub-stream.
	Collapse Kind = "collapse"
	// Composite is a graph used as a node; see graphs.Composer.
	Composite Kind = "composite"
)

// Spec declares a unit.
type Spec struct {
	Name string
	Help string
	// Kind is [Map] by default.
	Kind Kind
	// When has the unit count its inputs instead of matching them; it then gives any number of results.
	When *stream.Condition
	// Devices are the kinds that the unit implements. The default is the CPU.
	Devices []device.Kind
	// Gains are those of them that it is so much faster on that auto moves data there for it, the best first.
	// On the others it runs when a graph says so, or when its input already lies there.
	Gains []device.Kind
	// Launches says that off the CPU it runs kernels, and so needs a device that can compile them.
	Launches bool
	// Concurrent declares that calls may overlap: for different streams or, in a unit that keeps no state for a stream, for any.
	Concurrent bool
	// SeesErrors has the unit called for failed items too; see [Item.Err].
	SeesErrors bool
	// PerSource keeps the unit's stream the source's, also inside an expand, as a file's writer needs:
	// a [Stream] unit has one state for all its sub-streams, and a [Fatal] error ends them all. It does not apply to a [FreeStream].
	PerSource bool
	// Hides says that the unit makes parts of its frames unrecognisable, and moves nothing in them.
	// The service's web page then shows its frames, and none from before it.
	Hides bool
	Tuning
}

// Tuning is what a unit suggests for its node. A graph's own keys win.
type Tuning struct {
	// Batch is the most items in a call. The default is 1.
	Batch int
	// BatchWait is the longest that a batch waits to fill. By default it does not.
	BatchWait time.Duration
	// Calls, set by Open, is the most calls at once of a Concurrent unit that gives [Node.Concurrency] a meaning of its own.
	Calls int
	// Waits says that calls wait on a network, a pipe or a device, and so must not hold a CPU worker.
	Waits bool
	// Streams is the most streams that a source has open at once, besides live ones. The default fills the workers.
	Streams int
	// Endless keeps a source open until its graph is closed, for the streams that may yet be added.
	Endless bool
	// Live says that a source may have live streams; see [Node.Live].
	Live bool
}

// EntryPoint is a further way into a unit, with queues and a priority of its
// own. Its ports have the tag `entry` with its name.
type EntryPoint struct {
	Name string
	// Kind is [Map] by default.
	Kind Kind
	When *stream.Condition
	// Handler has the methods that the kind needs, such as a [ProcessFunc] of one of the unit's methods.
	Handler any
}

// Enterer is a unit with named entry points, which share its state. Unless it
// is Concurrent, no two of them are called at once.
type Enterer interface {
	Entries() []EntryPoint
}

// Processor handles one item. An error fails that item and no other, unless it is [Fatal].
type Processor interface {
	Process(Item) error
}

// ProcessFunc is a function as a [Processor].
type ProcessFunc func(Item) error

// Process calls f.
func (f ProcessFunc) Process(item Item) error { return f(item) }

// Collapser handles a whole sub-stream. The result goes on whole, which stands
// in the parent's place and has no inputs. The parts, which may be none, are
// valid for the call; gaps are left out, and so are failed ones unless the unit SeesErrors.
type Collapser interface {
	Collapse(whole Item, parts []Item) error
}

// BatchProcessor handles several items in one call. If it returns an error or
// panics, its items are tried again one by one; [Item.Fail] fails one at once.
type BatchProcessor interface {
	ProcessBatch([]Item) error
}

// BatchKeyer is a [BatchProcessor] whose batch-mates must share a comparable key, such as a shape.
type BatchKeyer interface {
	BatchKey(Item) any
}

// Starter makes the state of one stream. The processor may be an [Ender], and
// an [io.Closer], which is closed however the stream ends. An error ends the stream.
type Starter interface {
	Start(*stream.Stream) (Processor, error)
}

// Ender is told that its stream has ended. The item has no inputs but what a
// [Spec.When] has left over; its [Item.Err] says why if the stream did not run to its end.
// A free stream unit may still put results, and a stream unit must finish the items that it holds.
type Ender interface {
	End(Item) error
}

// Lister names the streams of a source, once every node is open.
type Lister interface {
	List() ([]*stream.Stream, error)
}

// Validator checks options against each other. It must not touch files or devices.
type Validator interface {
	Validate() error
}

// OptionTaker is a unit that also takes options which it does not declare, and checks them itself.
type OptionTaker interface {
	TakeOption(name string, texts []Text, list bool)
}

// KindChooser is a unit whose kind depends on its options. It has the methods of each kind that it may choose.
type KindChooser interface {
	ChooseKind() Kind
}

// Opener gets what a unit needs to run. The unit's Close is called even if Open fails.
type Opener interface {
	Open(*Node) error
}

// DeviceChecker says why a unit cannot run on a device of a kind that it implements, such as for want
// of a library. It is called before Open; auto then passes the device over.
// For a kind in [Spec.Gains], auto first asks with the kind alone as the name.
type DeviceChecker interface {
	CheckDevice(name string) error
}

// StreamChecker looks at a stream before it is added, for instance at its [PerStream] options.
// It is called on an open unit, perhaps during one of its calls, and must change nothing.
type StreamChecker interface {
	CheckStream(*stream.Stream) error
}

// Resetter forgets what it has learnt. A host has it called between calls.
type Resetter interface {
	Reset() error
}
