// Package cmd is the frameloom command line. A program with units of its own
// imports them and calls [Main].
package cmd

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
)

// Exit statuses.
const (
	statusOK          = 0
	statusFailed      = 1
	statusWrong       = 2
	statusInterrupted = 130
)

// errTold ends a command whose errors have been shown as they happened.
var errTold = errors.New("something failed")

// app is what the commands share.
type app struct {
	console  *console
	log      *slog.Logger
	settings string
	quiet    bool
	verbose  bool
	workers  int
	metrics  string
	trace    string
	// began is set once the command line has been understood.
	began bool
}

// Main runs a command line, given without the program's name, and returns the exit status.
func Main(args []string) int {
	a := &app{console: newConsole(os.Stderr)}
	a.log = slog.New(a.console)
	root := &cobra.Command{
		Use:           "frameloom",
		Short:         "Frameloom runs models on video",
		SilenceErrors: true, SilenceUsage: true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		PersistentPreRunE: a.begin,
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.settings, "settings", "", "settings `file` (default ~/.config/frameloom/settings.yaml)")
	flags.BoolVarP(&a.quiet, "quiet", "q", false, "show only warnings and errors")
	flags.BoolVarP(&a.verbose, "verbose", "v", false, "show more of what happens")
	root.AddCommand(a.detectCommand(), a.runCommand(), checkCommand(), a.graphCommand(), unitsCommand(), schemaCommand(), a.modelsCommand(), a.newCommand())
	root.SetArgs(args)
	command, err := root.ExecuteC()
	return a.status(command, err)
}

func (a *app) begin(command *cobra.Command, _ []string) error {
	a.began = true
	if err := applySettings(command, a.settings); err != nil {
		return flowunit.Invalid(err)
	}
	switch {
	case a.verbose && !command.Flags().Changed("quiet"):
		a.console.level = slog.LevelDebug
	case a.quiet:
		a.console.level = slog.LevelWarn
	}
	return nil
}

func (a *app) status(command *cobra.Command, err error) int {
	_, inGraph := errors.AsType[graphs.Mistakes](err)
	switch {
	case err == nil:
		return statusOK
	case errors.Is(err, context.Canceled):
		return statusInterrupted
	case errors.Is(err, errTold):
		return statusFailed
	case !a.began:
		a.log.Error(fmt.Sprintf("%v (see %s --help)", err, command.CommandPath()))
		return statusWrong
	case inGraph:
		a.console.print(err.Error()) // bare, so that editors find file:line:column
		return statusWrong
	}
	a.log.Error(err.Error())
	if errors.Is(err, flowunit.ErrInvalid) {
		return statusWrong
	}
	return statusFailed
}
