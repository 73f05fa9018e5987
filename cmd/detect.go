package cmd

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/drivers/video"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/modelstore"
	"github.com/frameloom/frameloom/scheduler"
)

// detectGraph has a parameter for the sources, and one for each flag of the same name.
//
//go:embed detect.yaml
var detectGraph []byte

func (a *app) detectCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "detect SOURCE...",
		Short: "Find objects in videos, pictures and cameras",
		Long: "Finds objects, and writes a line of JSON for each frame.\n" +
			"A SOURCE is a file, a folder, a quoted pattern such as 'clips/**/*.mp4', - for standard input,\n" +
			"or a camera as URL or NAME=URL: rtsp, rtmp or http, their TLS forms, /dev/videoN, or loop:FILE.\n" +
			"With cameras it runs until Ctrl-C.",
		Example: "  frameloom detect door.mp4\n" +
			"  frameloom detect door.mp4 --classes person --video annotated.mp4 -o results.jsonl\n" +
			"  frameloom detect clips/ --fps 2 -o results/\n" +
			"  FRAMELOOM_PASSWORD=... frameloom detect door=rtsp://192.0.2.7/stream1 --username viewer --fps 5",
		Args: atLeastOne("source"),
		RunE: a.detect,
	}
	flags := command.Flags()
	addDetectFlags(flags, 0)
	flags.String("username", "", "the `name` for cameras whose URL has none")
	flags.String("password", "", "their `password`; FRAMELOOM_PASSWORD is better, since other users can see a command line")
	flags.String("transport", "tcp", "of RTSP: tcp or udp")
	flags.String("trust", "", "a PEM `file` with the cameras' own certificates, or their authority's")
	a.addEngineFlags(flags)
	a.addMetricsFlag(flags)
	flags.SortFlags = false
	return command
}

// addDetectFlags adds those that serve has too.
func addDetectFlags(flags *pflag.FlagSet, fps float64) {
	flags.StringP("output", "o", "-", "write results to this `file`, or one for each source into a folder/")
	flags.String("video", "", "write annotated video to this `file`, or one for each source into a folder/")
	flags.Bool("overwrite", false, "replace outputs that exist")
	flags.String("model", "", "an ONNX `file`, a built-in name or hf:OWNER/REPO (default yolox-nano)")
	flags.String("labels", "", "a `file` of class names, one a line")
	flags.Float64("conf", 0.3, "the least score of an object")
	flags.StringSlice("classes", nil, "report only these `names`, as in person,car")
	flags.Float64("fps", fps, "analyse this many frames for each second of video; 0 is all")
	flags.StringSlice("device", []string{graphs.Auto}, "where to run, as frameloom devices `names` it; each step takes the first of a list that it can")
	flags.String("engine", "auto", "auto, onnxruntime, openvino or tensorrt")
	flags.Bool("exact", false, "take no shortcuts: the model's own shape, 32-bit, ONNX Runtime")
	flags.Bool("print-graph", false, "print the graph that this command would run, to edit and keep")
}

func atLeastOne(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fmt.Errorf("give at least one %s", what)
		}
		return nil
	}
}

func (a *app) detect(command *cobra.Command, sources []string) error {
	g, err := detectGraphFor(command.Flags(), sources)
	if err != nil {
		return err
	}
	plan, err := checkDetectGraph(g, nil)
	if err != nil {
		return err
	}
	if wanted, _ := command.Flags().GetBool("print-graph"); wanted {
		return printGraph(command, "run", g)
	}
	err = a.execute(plan, false)
	if failed, ok := errors.AsType[*scheduler.NodeError](err); ok {
		return failed.Err
	}
	return err
}

var nodePrefix = regexp.MustCompile(`^node \S+: `)

// checkDetectGraph words a mistake for a user who wrote flags, not nodes.
func checkDetectGraph(g *graphs.Graph, set graphs.Set) (*graphs.Plan, error) {
	plan, err := g.Check(set)
	if mistakes, ok := errors.AsType[graphs.Mistakes](err); ok {
		err = flowunit.Invalid(errors.New(nodePrefix.ReplaceAllString(mistakes[0].Message, "")))
	}
	return plan, err
}

// printGraph leaves out the values that may be secret, so that the file can be shared.
func printGraph(command *cobra.Command, runner string, g *graphs.Graph) error {
	head := fmt.Sprintf("# Run it with: frameloom %s FILE [--set name=value]. Relative paths start at the file's folder.\n", runner)
	isURL := func(text string) bool { return strings.Contains(text, "://") }
	for i, param := range g.Params {
		if param.Name == "username" || param.Name == "password" || slices.ContainsFunc(param.Default.Texts, isURL) {
			g.Params[i].Default = nil
			head += fmt.Sprintf("# The value of %s may be secret, so it is left out: give it with --set %[1]s=...\n", param.Name)
		}
	}
	_, err := fmt.Fprint(command.OutOrStdout(), head, g.YAML())
	return err
}

// detectGraphFor makes the flags the defaults of the embedded graph's parameters, and takes out what is not used.
func detectGraphFor(flags *pflag.FlagSet, sources []string) (*graphs.Graph, error) {
	g, err := graphs.Parse("", detectGraph)
	if err != nil {
		return nil, err
	}
	var unused []string
	if !flags.Changed("video") {
		g.Remove("draw", "video")
		unused = append(unused, "video")
	}
	for _, name := range []string{"username", "password", "transport", "trust"} {
		if flag := flags.Lookup(name); flag == nil || flag.Value.String() == flag.DefValue || !slices.ContainsFunc(sources, isCamera) {
			unused = append(unused, name)
		}
	}
	if err := assignDevices(g, flags); err != nil {
		return nil, err
	}
	source := g.Nodes[0]
	source.Options = slices.DeleteFunc(source.Options, func(s graphs.Setting) bool { return slices.Contains(unused, s.Name) })
	g.Params = slices.DeleteFunc(g.Params, func(p graphs.Param) bool { return slices.Contains(unused, p.Name) })
	for i := range g.Params {
		var value any
		switch name := g.Params[i].Name; name {
		case "source":
			value = sources
		case "model":
			value = cmp.Or(flags.Lookup(name).Value.String(), modelstore.DefaultRef())
		case "classes":
			classes, _ := flags.GetStringSlice(name)
			value = slices.DeleteFunc(classes, func(class string) bool { return strings.TrimSpace(class) == "" })
		default:
			value = flags.Lookup(name).Value.String()
		}
		g.Params[i].Default = new(graphs.ValueOf(value))
	}
	return g, nil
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

// isCamera reports whether a source is a camera's URL or NAME=URL.
func isCamera(source string) bool {
	_, _, ok := video.Address(source).Camera()
	return ok
}
