package cmd

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/frameloom/frameloom/drivers/video"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/scheduler"
)

func (a *app) detectCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "detect SOURCE...",
		Short: "Find, track and count objects in videos, pictures and cameras",
		Long: "Finds objects, and writes a line of JSON for each frame or, with a line, zone or condition, for each event.\n" +
			"A SOURCE is a file, a folder, a quoted pattern such as 'clips/**/*.mp4', - for standard input,\n" +
			"or a camera as URL or NAME=URL: rtsp, rtmp or http, their TLS forms, /dev/videoN, or loop:FILE.\n" +
			"With cameras it runs until Ctrl-C.",
		Example: "  frameloom detect door.mp4\n" +
			"  frameloom detect door.mp4 --classes person --video annotated.mp4 -o results.jsonl\n" +
			"  frameloom detect door.mp4 --line 'door = 0.2,0.6 0.8,0.6' --events events.csv --record recordings/\n" +
			"  frameloom detect clips/ --fps 2 -o results/\n" +
			"  FRAMELOOM_PASSWORD=... frameloom detect door=rtsp://192.0.2.7/stream1 --username viewer --fps 5",
		Args: atLeastOne("source"),
		RunE: a.detect,
	}
	flags := command.Flags()
	addDetectFlags(flags, detectDefaults{})
	flags.String("username", "", "the `name` for cameras whose URL has none")
	flags.String("password", "", "their `password`; FRAMELOOM_PASSWORD is better, since other users can see a command line")
	flags.String("transport", "tcp", "of RTSP: tcp or udp")
	flags.String("trust", "", "a PEM `file` with the cameras' own certificates, or their authority's")
	a.addEngineFlags(flags)
	a.addMetricsFlag(flags)
	flags.SortFlags = false
	groupHelp(command)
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

// inFlags rewrites what the checker says of nodes, in this order.
var inFlags = []struct {
	said *regexp.Regexp
	as   string
}{
	{regexp.MustCompile(`^node rtsp: (.*a username and a password.*)`), "--rtsp: $1 (--rtsp-username, and --rtsp-password or FRAMELOOM_RTSP_PASSWORD)"},
	{regexp.MustCompile(`^node rtsp: listen`), "--rtsp"},
	{regexp.MustCompile(`^node ((?:mqtt|nats|webhook)\d*): (.*?)(?:, or give that as the option password)?$`), "--events $1: $2"},
	{regexp.MustCompile(`^node \S+: `), ""},
}

// checkDetectGraph words a mistake for a user who wrote flags, not nodes.
func checkDetectGraph(g *graphs.Graph, set graphs.Set) (*graphs.Plan, error) {
	plan, err := g.Check(set)
	if mistakes, ok := errors.AsType[graphs.Mistakes](err); ok {
		message := mistakes[0].Message
		for _, words := range inFlags {
			message = words.said.ReplaceAllString(message, words.as)
		}
		err = flowunit.Invalid(errors.New(message))
	}
	return plan, err
}

// printGraph leaves out the values that may be secret, so that the file can be shared.
func printGraph(command *cobra.Command, runner string, g *graphs.Graph) error {
	head := fmt.Sprintf("# Run it with: frameloom %s FILE [--set name=value]. Relative paths start at the file's folder.\n", runner)
	for i, param := range g.Params {
		if strings.HasSuffix(param.Name, "username") || strings.HasSuffix(param.Name, "password") || slices.ContainsFunc(param.Default.Texts, isURL) {
			g.Params[i].Default = nil
			head += fmt.Sprintf("# The value of %s may be secret, so it is left out: give it with --set %[1]s=...\n", param.Name)
		}
	}
	_, err := fmt.Fprint(command.OutOrStdout(), head, g.YAML())
	return err
}

// isCamera reports whether a source is a camera's URL or NAME=URL.
func isCamera(source string) bool {
	_, _, ok := video.Address(source).Camera()
	return ok
}
