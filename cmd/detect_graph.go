package cmd

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
)

// detectGraph has all that flags can ask for, but the sinks of events.
//
//go:embed detect.yaml
var detectGraph []byte

// detectGraphFor makes the flags the defaults of the embedded graph's parameters, and takes out what is not used.
// The graph of a service has no sources.
func detectGraphFor(flags *pflag.FlagSet, sources []string) (*graphs.Graph, error) {
	j, err := newJob(flags, sources)
	if err != nil {
		return nil, flowunit.Invalid(err)
	}
	g, err := graphs.Parse("", detectGraph)
	if err != nil {
		return nil, err
	}
	g.Nodes[slices.IndexFunc(g.Nodes, func(n *graphs.Node) bool { return n.Name == "out" })].Unit = j.format
	for _, to := range j.events {
		if err := to.addTo(g); err != nil {
			return nil, err
		}
	}
	if !j.rules {
		g.Remove("rules") // it passes nothing on, so there is nothing to bridge
	}
	for name, wanted := range j.nodes() {
		if !wanted {
			bridge(g, name)
		}
	}
	if i := slices.IndexFunc(g.Edges, func(e graphs.Edge) bool { return e.To.Node == "unboxed" }); i >= 0 {
		g.Edges[i].From.Node = "find" // the web page shows a graph's last objects, which must be those of track
	}
	fillParams(g, j)
	return g, assignDevices(g, flags)
}

// nodes says which of the graph's optional nodes are wanted.
func (j *job) nodes() map[string]bool {
	return map[string]bool{
		"track":     j.track,
		"out":       j.frames,
		"snapshots": j.has("record"),
		"clips":     j.has("record"),
		"blur":      j.blur,
		"unboxed":   j.blur && j.shown && j.rules,
		"draw":      j.shown && (!j.blur || j.rules),
		"video":     j.given("video"),
		"rtsp":      j.has("rtsp"),
	}
}

// bridge takes a node out, and gives its consumers what its first edge brought.
func bridge(g *graphs.Graph, name string) {
	if in := slices.IndexFunc(g.Edges, func(e graphs.Edge) bool { return e.To.Node == name }); in >= 0 {
		for i := range g.Edges {
			if g.Edges[i].From.Node == name {
				g.Edges[i].From = g.Edges[in].From
			}
		}
	}
	g.Remove(name)
}

// fillParams gives each parameter its value as its default, and takes out those that have none or that no node reads.
func fillParams(g *graphs.Graph, j *job) {
	read := map[string]any{}
	for _, node := range g.Nodes {
		node.Options = slices.DeleteFunc(node.Options, func(option graphs.Setting) bool {
			name, isParam := strings.CutPrefix(strings.TrimSuffix(option.Texts[0], "}"), "${")
			if isParam {
				read[name] = j.value(name)
			}
			return isParam && read[name] == nil
		})
	}
	g.Params = slices.DeleteFunc(g.Params, func(p graphs.Param) bool { return read[p.Name] == nil })
	for i, param := range g.Params {
		g.Params[i].Default = new(graphs.ValueOf(read[param.Name]))
	}
}

// assignDevices gives each node those of the flag's devices that its unit implements.
func assignDevices(g *graphs.Graph, flags *pflag.FlagSet) error {
	names, _ := flags.GetStringSlice("device")
	kinds := []string{graphs.Auto}
	for _, node := range g.Nodes {
		def, err := flowunit.Lookup(node.Unit)
		if err != nil {
			return err
		}
		own := graphs.Implemented(names, def.Devices)
		if len(own) == 0 || own[0] == graphs.Auto || len(def.Devices) == 1 {
			own = nil
		} else if node.Name == "video" { // many GPUs have no encoder
			own = append(own, string(device.CPU))
		}
		if own != nil {
			node.Set("device", own)
		}
		for _, kind := range def.Devices {
			kinds = append(kinds, string(kind))
		}
	}
	for _, name := range names {
		if kind := device.KindOf(name); !slices.Contains(kinds, string(kind)) || kind == device.CPU && name != string(kind) {
			return flowunit.Invalid(fmt.Errorf("there is no device %q; the kinds are %s, and frameloom devices lists what is here",
				name, strings.Join(slices.Compact(slices.Sorted(slices.Values(kinds))), ", ")))
		}
	}
	return nil
}
