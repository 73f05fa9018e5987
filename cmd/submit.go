package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/jobs"
	"github.com/frameloom/frameloom/internal/natsconn"
	"github.com/frameloom/frameloom/internal/state"
)

// submitting is the command submit.
type submitting struct {
	*app
	nats   natsconn.Config
	batch  jobs.Batch
	pairs  []string
	cancel bool
	// detection has the flags that stand in for a graph file, and those of the output.
	detection *pflag.FlagSet
}

// submitTakes are the flags of detection that submit has. The others write more than one file, or reach a network.
var submitTakes = strings.Fields(`output format overwrite model labels conf classes fps device engine exact track every motion tiles`)

func (a *app) submitCommand() *cobra.Command {
	s := &submitting{app: a, detection: pflag.NewFlagSet("", pflag.ContinueOnError)}
	command := &cobra.Command{
		Use:   "submit [GRAPH] SOURCE...",
		Short: "Have a fleet work through files, and fetch the results",
		Long: "Queues files for the workers of a fleet, and writes a result for each into a folder, as detect does.\n" +
			"A GRAPH, whose name ends in .yaml or .yml, takes the place of detection. A SOURCE is a file, a folder or a quoted pattern.\n" +
			"Workers must see it at the same path, under the folder of their --files.\n" +
			"After Ctrl-C the workers go on, and the same command takes up where it was.",
		Example: "  frameloom submit --nats nats://192.0.2.1 /mnt/video/monday --classes person -o results/\n" +
			"  frameloom submit --nats nats://192.0.2.1 count.yaml '/mnt/video/**/*.mp4' -o counts/",
		Args: atLeastOne("source"),
		RunE: s.run,
	}
	flags := command.Flags()
	flags.SortFlags, s.detection.SortFlags = false, false
	addDetectFlags(s.detection, detectDefaults{})
	s.detection.VisitAll(func(flag *pflag.Flag) {
		if slices.Contains(submitTakes, flag.Name) {
			flags.AddFlag(flag)
		}
	})
	flags.Lookup("output").Usage = "write a result for each file into this `folder`"
	flags.Lookup("format").Usage = "the `form` of results: jsonl (the default), csv or mot"
	flags.Lookup("track").Usage = "give each object a number that stays with it"
	flags.StringArrayVar(&s.pairs, "set", nil, setHelp)
	flags.BoolVar(&s.batch.Retry, "retry", false, "try again the files that were set aside")
	flags.BoolVar(&s.cancel, "cancel", false, "take back what this same command has left with the fleet")
	addNATSFlags(flags, &s.nats)
	return command
}

func (s *submitting) run(_ *cobra.Command, args []string) (err error) {
	if err := s.configure(args); err != nil {
		return err
	}
	store, err := state.Connect(s.nats, s.log)
	if err != nil {
		return err
	}
	defer store.Close()
	ctx, unhook := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer unhook()
	context.AfterFunc(ctx, unhook) // the next signal ends the process

	defer func() { err = cmp.Or(s.batch.Close(), err) }()
	if err := s.batch.Open(ctx); err != nil {
		return err
	}
	if s.cancel {
		taken, err := s.batch.Cancel(ctx, store)
		s.log.Info("took back " + count(taken, "job"))
		return err
	}
	stop := s.showProgress(s.batch.Progress)
	err = s.batch.Run(ctx, store)
	stop()
	progress := s.batch.Progress()
	if !s.quiet {
		s.say(slog.LevelInfo, batchCounts(progress))
	}
	switch {
	case ctx.Err() != nil:
		s.log.Info("the workers go on; the same command fetches their results, or with --cancel takes the files back")
		return context.Canceled
	case err == nil && progress.Failed+progress.Aside > 0:
		return errTold
	}
	return err
}

func (s *submitting) configure(args []string) (err error) {
	b := &s.batch
	b.Log, b.Sources = s.log, args
	b.Output, _ = s.detection.GetString("output")
	b.Overwrite, _ = s.detection.GetBool("overwrite")
	ending := strings.ToLower(filepath.Ext(args[0]))
	hasGraph := ending == ".yaml" || ending == ".yml"
	if hasGraph {
		b.Sources = args[1:]
		s.detection.VisitAll(func(flag *pflag.Flag) {
			if flag.Changed && flag.Name != "output" && flag.Name != "overwrite" {
				err = fmt.Errorf("--%s is for the built-in graph; a graph file takes --set name=value", flag.Name)
			}
		})
	}
	switch folder, notThere := os.Stat(b.Output); {
	case s.nats.URL == "":
		err = errors.New("give the servers' URLs with --nats")
	case !strings.HasSuffix(b.Output, "/") && (notThere != nil || !folder.IsDir()):
		err = errors.New("give a folder for the results, ending in /, as in -o results/")
	case len(b.Sources) == 0 || slices.Contains(b.Sources, ""):
		err = errors.New("give at least one source, and none that is empty")
	case slices.Contains(b.Sources, "-") || slices.ContainsFunc(b.Sources, isCamera):
		err = errors.New("only files can be submitted; a fleet's cameras are added through its API or web page")
	}
	if err != nil {
		return flowunit.Invalid(err)
	}
	if hasGraph {
		g, set, err := loadGraph(args[0], s.pairs)
		if err == nil {
			b.Recipe, err = jobs.NewRecipe(g, set)
		}
		return err
	}
	set, wrong := parseSet(s.pairs)
	g, err := detectGraphFor(s.detection, b.Sources[:1])
	if err := cmp.Or(wrong, err); err != nil {
		return err
	}
	if _, err := checkDetectGraph(g, set); err != nil {
		return err
	}
	b.Recipe, err = jobs.NewRecipe(g, set)
	return err
}
