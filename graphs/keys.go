package graphs

import (
	"slices"
	"time"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/suggest"
	"github.com/frameloom/frameloom/stream"
)

// Keys are the engine's settings of a node. Zero leaves the choice to the unit.
type Keys struct {
	Device []string `option:"device" help:"Where the node runs: auto, a device's name, a kind for all its devices, or a list of those in order of preference."`
	EntryKeys
}

// EntryKeys are those that each entry point may have its own value of.
type EntryKeys struct {
	Batch       int           `option:"batch" min:"1" max:"1024" help:"The most items in a call."`
	BatchWait   time.Duration `option:"batch_wait" min:"0" max:"60" help:"The longest that a batch waits to fill."`
	Concurrency int           `option:"concurrency" min:"1" max:"1024" help:"Calls at once, for a unit that allows it."`
	Thread      int           `option:"thread" min:"0" max:"255" help:"The engine's operating-system thread that makes every call."`
	WhenText    string        `option:"when" help:"Count inputs instead of matching them, as in: require(a, 2) and all(b)."`
}

// Auto is the device that leaves the choice to the engine.
const Auto = "auto"

// NoThread is the [EntryKeys.Thread] of an entry point that is not pinned.
const NoThread = -1

// EdgeKeys are the settings of an edge. Zero is the default.
type EdgeKeys struct {
	Limit    int    `option:"limit" min:"1" max:"100000" help:"The most buffers of a stream that wait on the edge."`
	Overflow string `option:"overflow" oneof:"wait,drop_oldest" help:"What happens at the limit."`
}

// settable reads the engine's own keys by the rules of a unit's options.
func settable(name string, keys any) *flowunit.Instance {
	instance, err := flowunit.Adopt(flowunit.Spec{Name: name, Kind: flowunit.Composite}, keys)
	if err != nil {
		panic(err)
	}
	return instance
}

func optionNames(keys any) (names []string) {
	for _, option := range settable("keys", keys).Options {
		names = append(names, option.Name)
	}
	return names
}

// keyPos is where the last of some nodes sets a key.
func keyPos(key string, otherwise Pos, nodes ...*Node) Pos {
	for _, node := range nodes {
		if i := slices.IndexFunc(node.Keys, func(k Setting) bool { return k.Name == key }); i >= 0 {
			otherwise = node.Keys[i].pos
		}
	}
	return otherwise
}

// readKeys gives a node's own keys, over those of its composite that it can use, and whether all are known. def is nil for a file.
func (s *scope) readKeys(node *Node, name string, def *flowunit.Definition, pos Pos) (keys Keys, complete bool) {
	keys = s.keys
	composite := def == nil || def.Kind == flowunit.Composite
	if def != nil {
		keys.Device = Implemented(keys.Device, def.Devices)
	}
	if !composite {
		if !def.Batches() {
			keys.Batch, keys.BatchWait = 0, 0
		}
		if !def.Concurrent {
			keys.Concurrency = 0
		}
	}
	complete = s.apply(settable("node", &keys), name, node.Keys)
	if len(keys.Device) > 0 && keys.Device[0] == Auto {
		keys.Device = nil
	}
	if composite && (keys.WhenText != "" || node.Entries != nil) {
		s.mistakes.add(keyPos("when", pos, node), "node %s is a composite, so it cannot have when or entries", name)
		keys.WhenText = ""
	}
	return keys, complete
}

// Implemented returns those of some devices that are of certain kinds, or [Auto]. Auto also takes the place of a
// last resort that is of another kind, which is meant for other nodes.
func Implemented(devices []string, kinds []device.Kind) []string {
	own := slices.DeleteFunc(slices.Clone(devices), func(name string) bool { return foreign(name, kinds) })
	if len(own) > 0 && foreign(devices[len(devices)-1], kinds) {
		own = append(own, Auto)
	}
	return own
}

func foreign(name string, kinds []device.Kind) bool {
	return name != Auto && !slices.Contains(kinds, device.KindOf(name))
}

// checkDevice refuses a node's device if it is of none of the kinds that what it stands for implements.
func (s *scope) checkDevice(node *Node, keys Keys, what string, implemented []device.Kind, pos Pos) {
	wrong := slices.IndexFunc(keys.Device, func(name string) bool { return foreign(name, implemented) })
	if wrong < 0 {
		return
	}
	kinds := []string{Auto}
	for _, kind := range implemented {
		if !slices.Contains(kinds, string(kind)) {
			kinds = append(kinds, string(kind))
		}
	}
	s.mistakes.add(keyPos("device", pos, node), "node %s: %s has no implementation for the device %q; choose %s", s.prefix+node.Name, what, keys.Device[wrong], inWords(kinds, "or"))
}

func (n *Node) hasKey(key string) bool {
	return slices.ContainsFunc(n.Keys, func(k Setting) bool { return k.Name == key })
}

// reportStrays reports the keys that a node does not have. options are those that it could have under with.
func (s *scope) reportStrays(node *Node, options []string) {
	for _, key := range node.strays {
		if s.mistakes.full() {
			return
		}
		hint := suggest.Hint(key.name, nodeKeys)
		if slices.Contains(options, key.name) {
			hint = "; it goes under with, as in with: {" + key.name + ": ...}"
		}
		s.mistakes.add(key.pos, "unknown key %q in node %s%s", key.name, node.Name, hint)
	}
}

// attempts reports whether a node gives an option, or has a mistake that looks like an attempt to. known are all that it could give.
func (n *Node) attempts(option string, known []string) bool {
	return n.unread || slices.ContainsFunc(n.strays, func(key field) bool { return key.name == option }) ||
		slices.ContainsFunc(n.Options, func(o Setting) bool {
			return o.Name == option || misspells(o.Name, option) && !slices.Contains(known, o.Name)
		})
}

// readEntryKeys lays an entry point's own keys over its node's.
func (s *scope) readEntryKeys(step *Step, node *Node, alone bool) {
	if step.EntryName != "" && !alone {
		step.WhenText = ""
	}
	entry := &Node{}
	if i := slices.IndexFunc(node.Entries, func(e *Node) bool { return e.Name == step.EntryName }); i >= 0 {
		entry = node.Entries[i]
		step.unsure = !s.apply(settable("entry point", &step.EntryKeys), step.Name, entry.Keys) || step.unsure
	}
	if step.Concurrency > 1 && !step.Concurrent {
		s.mistakes.add(keyPos("concurrency", step.pos, node, entry), "node %s: unit %s cannot be called concurrently, so concurrency must be 1", step.Name, step.Spec.Name)
	}
	if step.whenPos = keyPos("when", step.pos, node, entry); step.WhenText == "" {
		// A when that is misplaced, misspelt or without a value yet may be what makes the inputs right.
		step.doubtful = step.unsure && entry.hasKey("when") || node.hasKey("when") && (step.unsure || !alone && step.Entries[0].Name != "") ||
			slices.ContainsFunc(node.strays, func(key field) bool { return misspells(key.name, "when") })
		return
	}
	when, err := stream.ParseCondition(step.WhenText)
	switch {
	case !step.Kind.Counts():
		s.mistakes.add(step.whenPos, "node %s: only a map or free stream unit can have when, and %s is of the kind %s", step.Name, step.Spec.Name, step.Kind)
		step.doubtful = true
	case err != nil:
		s.mistakes.add(step.whenPos, "node %s: when: %v", step.Name, err)
		step.doubtful, step.unsure = true, true
	default:
		step.SetWhen(when)
	}
}
