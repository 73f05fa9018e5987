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
		Short: "Find objects in videos and pictures",
		Long: "Finds objects, and writes a line of JSON for each frame.\n" +
			"A SOURCE is a file, a folder, a quoted pattern such as 'clips/**/*.mp4', or - for standard input.",
		Example: "  frameloom detect door.mp4\n" +
			"  frameloom detect door.mp4 --classes person --video annotated.mp4 -o results.jsonl\n" +
			"  frameloom detect clips/ --fps 2 -o results/",
		Args: atLeastOne("source"),
		RunE: a.detect,
	}
	flags := command.Flags()
	flags.StringP("output", "o", "-", "write results to this `file`, or one for each source into a folder/")
	flags.String("video", "", "write annotated video to this `file`, or one for each source into a folder/")
	flags.Bool("overwrite", false, "replace outputs that exist")
	flags.String("model", "", "an ONNX `file`, a built-in name or hf:OWNER/REPO (default yolox-nano)")
	flags.String("labels", "", "a `file` of class names, one a line")
	flags.Float64("conf", 0.3, "the least score of an object")
	flags.StringSlice("classes", nil, "report only these `names`, as in person,car")
	flags.Float64("fps", 0, "analyse this many frames for each second of video (default all)")
	flags.String("device", "auto", "auto or cpu")
	flags.String("engine", "auto", "auto, onnxruntime or openvino")
	flags.Bool("exact", false, "take no shortcuts: the model's own shape, 32-bit, ONNX Runtime")
	flags.Bool("print-graph", false, "print the graph that this command would run, to edit and keep")
	a.addEngineFlags(flags)
	flags.SortFlags = false
	return command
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
	flags := command.Flags()
	g, err := detectGraphFor(flags, sources)
	if err != nil {
		return err
	}
	plan, err := g.Check(nil)
	if mistakes, ok := errors.AsType[graphs.Mistakes](err); ok {
		// The user wrote flags, not nodes.
		return flowunit.Invalid(errors.New(nodePrefix.ReplaceAllString(mistakes[0].Message, "")))
	}
	if printGraph, _ := flags.GetBool("print-graph"); printGraph {
		_, err := fmt.Fprint(command.OutOrStdout(),
			"# Run it with: frameloom run FILE [--set name=value]. Relative paths start at the file's folder.\n", g.YAML())
		return err
	}
	err = a.execute(plan, false)
	if failed, ok := errors.AsType[*scheduler.NodeError](err); ok {
		return failed.Err
	}
	return err
}

var nodePrefix = regexp.MustCompile(`^node \S+: `)

// detectGraphFor makes the flags the defaults of the embedded graph's parameters.
func detectGraphFor(flags *pflag.FlagSet, sources []string) (*graphs.Graph, error) {
	g, err := graphs.Parse("", detectGraph)
	if err != nil {
		return nil, err
	}
	if !flags.Changed("video") {
		g.Remove("draw", "video")
		g.Params = slices.DeleteFunc(g.Params, func(p graphs.Param) bool { return p.Name == "video" })
	}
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
