package cmd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/frameloom/frameloom/graphs"
)

// detectDefaults are those in which the commands differ.
type detectDefaults struct {
	fps   float64
	track bool
}

// addDetectFlags adds those that serve and submit have too.
func addDetectFlags(flags *pflag.FlagSet, defaults detectDefaults) {
	flags.String("model", "", "an ONNX `file`, a built-in name or hf:OWNER/REPO (default yolox-nano)")
	flags.String("labels", "", "a `file` of class names, one a line")
	flags.Float64("conf", 0.3, "the least score of an object")
	flags.StringSlice("classes", nil, "report only these `names`, as in person,car")
	flags.String("tiles", "", "also look at a `grid` of tiles, for small objects: auto, or as in 3x2")

	flags.Bool("track", defaults.track, "give each object a number that stays with it; the next three imply this")
	flags.StringArray("line", nil, "count crossings of a `line`, as '[NAME =] X,Y X,Y [classes=a,b]' with X and Y from 0 to 1")
	flags.StringArray("zone", nil, "tell of who enters and leaves a `zone`, as '[NAME =] X,Y X,Y X,Y ... [dwell=60s]'")
	flags.StringArray("condition", nil, "tell when an `expression` holds, as in 'crowd = count(\"person\") > 5 hold=10s'")
	flags.StringArray("events", nil, "a `place` for events: a .jsonl or .csv file, a folder/, or a URL of mqtt, nats or http(s)\n"+
		"(default standard output, or events/ in the folder of -o)")
	flags.String("record", "", "keep a snapshot and a clip of each event in this `folder`")
	flags.String("quota", "", "the `size` past which that folder's oldest recordings are deleted (default 10GB)")

	flags.StringP("output", "o", "", "write each frame's results to this `file`, or one for each source into a folder/\n"+
		"(default standard output, unless there are events to write)")
	flags.String("format", "", "the `form` of results: jsonl, csv or mot (default by the file's ending, .csv or .txt, else jsonl)")
	flags.String("video", "", "write annotated video to this `file`, or one for each source into a folder/")
	flags.String("rtsp", "", "serve annotated video at this `address`, such as 127.0.0.1:8554")
	flags.String("rtsp-username", "", "the `name` that its viewers log in with; needed for any address but loopback")
	flags.String("rtsp-password", "", "their `password`; FRAMELOOM_RTSP_PASSWORD is better")
	flags.Bool("blur", false, "hide the objects in annotated video, instead of boxing them")
	flags.Bool("overwrite", false, "replace outputs that exist")

	flags.Float64("fps", defaults.fps, "analyse this many frames for each second of video; 0 is all")
	flags.Int("every", 1, "run the model on one in `N` of those; --track fills in the rest")
	flags.Bool("motion", false, "skip the model while nothing moves")
	flags.StringSlice("device", []string{graphs.Auto}, "where to run, as frameloom devices `names` it; each step takes the first of a list that it can")
	flags.String("engine", "auto", "auto, native, onnxruntime, openvino or tensorrt")
	flags.Bool("exact", false, "take no shortcuts: the model's own shape, 32-bit, ONNX Runtime")

	flags.Bool("print-graph", false, "print the graph that this command would run, to edit and keep")
}

type flagGroup struct{ title, names string }

// flagGroups are the headings of --help. The first has every flag that no other names.
var flagGroups = []flagGroup{
	{"Flags", ""},
	{"What to find", "model labels conf classes tiles"},
	{"Tracks and events (repeat --line, --zone, --condition and --events for more)", "track line zone condition events record quota"},
	{"Outputs", "output format video rtsp rtsp-username rtsp-password blur overwrite"},
	{"Speed", "fps every motion device engine exact workers device-memory"},
	{"Cameras", "username password transport trust"},
}

// groupHelp lists a command's flags under headings.
func groupHelp(command *cobra.Command) {
	command.SetUsageFunc(func(command *cobra.Command) error {
		text := fmt.Sprintf("Usage:\n  %s\n\nExamples:\n%s\n", command.UseLine(), command.Example)
		for i, group := range flagGroups {
			own := pflag.NewFlagSet("", pflag.ContinueOnError)
			own.SortFlags = false
			command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
				if i == max(0, slices.IndexFunc(flagGroups, func(g flagGroup) bool { return slices.Contains(strings.Fields(g.names), flag.Name) })) {
					own.AddFlag(flag)
				}
			})
			if own.HasFlags() {
				text += fmt.Sprintf("\n%s:\n%s", group.title, own.FlagUsages())
			}
		}
		_, err := fmt.Fprintf(command.OutOrStderr(), "%s\nGlobal Flags:\n%s", text, command.InheritedFlags().FlagUsages())
		return err
	})
}
