package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/frameloom/frameloom/device/cpu"
	"github.com/frameloom/frameloom/drivers/describe"
	"github.com/frameloom/frameloom/drivers/detect"
	"github.com/frameloom/frameloom/drivers/inference"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/modelstore"
)

func (a *app) modelsCommand() *cobra.Command {
	command := &cobra.Command{Use: "models", Short: "List, fetch, describe and verify models", Args: cobra.NoArgs, RunE: listModels}
	var fps float64
	verify := &cobra.Command{
		Use:   "verify MODEL CLIP...",
		Short: "Compare each shortcut with the exact path on whole clips, and keep the verdicts",
		Args:  cobra.MinimumNArgs(2),
		RunE:  func(command *cobra.Command, args []string) error { return a.verify(command, args[0], args[1:], fps) },
	}
	verify.Flags().Float64Var(&fps, "fps", 0, "compare this many frames for each second of video (default all)")
	command.AddCommand(verify, &cobra.Command{
		Use: "list", Short: "List the built-in models, and those at hand", Args: cobra.NoArgs, RunE: listModels,
	}, &cobra.Command{
		Use:   "pull [MODEL]",
		Short: "Download a model, exporting a Transformers checkpoint to ONNX, and print its path",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			path, err := fetch((*modelstore.Store).Pull, args)
			if err == nil {
				_, err = fmt.Fprintln(command.OutOrStdout(), path)
			}
			return err
		},
	}, &cobra.Command{
		Use: "show [MODEL]", Short: "Say what a model takes and gives, and how it is read", Args: cobra.MaximumNArgs(1), RunE: showModel,
	})
	return command
}

// fetch gets the model that args name, or the default.
func fetch(get func(*modelstore.Store, context.Context, string) (string, error), args []string) (string, error) {
	store, err := modelstore.FromEnv(os.Stderr)
	if err != nil {
		return "", err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return get(store, ctx, cmp.Or(strings.Join(args, ""), modelstore.DefaultRef()))
}

// printTable aligns rows whose cells are parted by tabs.
func printTable(command *cobra.Command, rows []string) error {
	table := tabwriter.NewWriter(command.OutOrStdout(), 0, 0, 2, ' ', 0)
	_, err := fmt.Fprintln(table, strings.Join(rows, "\n"))
	return errors.Join(err, table.Flush())
}

func listModels(command *cobra.Command, _ []string) error {
	store, err := modelstore.FromEnv(os.Stderr)
	if err != nil {
		return err
	}
	models, err := store.List()
	if err != nil {
		return err
	}
	rows := []string{"MODEL\tSIZE\tFILE"}
	for _, model := range models {
		rows = append(rows, fmt.Sprintf("%s\t%.1f MB\t%s", model.Ref, float64(model.Bytes)/1e6, cmp.Or(model.Path, "not downloaded yet")))
	}
	return printTable(command, rows)
}

func showModel(command *cobra.Command, args []string) error {
	path, err := fetch((*modelstore.Store).Resolve, args)
	if err != nil {
		return err
	}
	model, err := inference.Open(path, 1)
	if err != nil {
		return err
	}
	defer model.Close()
	rows := []string{"file\t" + model.Path, "sha256\t" + model.SHA256}
	for _, input := range model.Inputs {
		rows = append(rows, "input\t"+input.String())
	}
	for _, output := range model.Outputs {
		rows = append(rows, "output\t"+output.String())
	}
	about, err := detect.Describe(model, cpu.New())
	if err == nil {
		rows = append(rows, "read as\t"+about.Family, "picture\t"+about.Input, classesRow(about.Classes, about.Names))
	} else if other, otherErr := describe.Describe(model, cpu.New()); otherErr == nil {
		rows, err = append(rows, "units\t"+strings.Join(other.Units, ", "), "picture\t"+other.Input, classesRow(0, other.Names)), nil
	}
	return errors.Join(printTable(command, rows), err)
}

func classesRow(count int, names []string) string {
	classes, separator := "not named", ", "
	if slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, ",") }) {
		separator = "; "
	}
	if names != nil {
		classes = strings.Join(names, separator)
	}
	if n := max(count, len(names)); n > 0 {
		classes = fmt.Sprintf("%d: %s", n, classes)
	}
	return "classes\t" + classes
}

func (a *app) verify(command *cobra.Command, model string, clips []string, fps float64) error {
	verifier := &detect.Verifier{ModelOptions: detect.ModelOptions{Model: inference.Ref(model)}}
	var g graphs.Graph
	g.Add("camera", "video_source").With("url", clips)
	g.Add("decode", "decode").With("fps", fps)
	g.AddValue("compare", detect.VerifierSpec, verifier)
	g.Connect("camera -> decode -> compare")
	plan, err := g.Check(nil)
	if err != nil {
		return flowunit.Invalid(err)
	}
	err = a.execute(plan, false)
	rows := []string{"PATH\tFRAMES\tMS A FRAME\tBOXES\tFOUND\tINVENTED\tVERDICT"}
	for _, c := range verifier.Comparisons() {
		if c.Verdict == detect.Unusable {
			a.log.Debug("cannot run", "shortcut", c.Path, "why", c.Why)
			rows = append(rows, fmt.Sprintf("%s\t\t\t\t\t\t%s", c.Path, c.Verdict))
			continue
		}
		rows = append(rows, fmt.Sprintf("%s\t%d\t%.2f\t%d\t%.1f%%\t%d\t%s", c.Path, c.Frames, c.Time.Seconds()*1000/float64(max(1, c.Frames)),
			c.Boxes, 100*float64(c.Found)/float64(max(1, c.Boxes)), c.Invented, c.Verdict))
	}
	if len(rows) == 1 {
		return err
	}
	return errors.Join(err, printTable(command, rows))
}
