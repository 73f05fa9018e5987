// Package cmd is the frameloom command line. A program with units of its own
// imports them and calls [Main].
package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/redact"
)

// Exit statuses.
const (
	statusOK          = 0
	statusFailed      = 1
	statusWrong       = 2
	statusInterrupted = 130
)

const textFormat, jsonFormat = "text", "json"

// errTold ends a command whose errors have been shown as they happened.
var errTold = errors.New("something failed")

// app is what the commands share.
type app struct {
	console      *console
	log          *slog.Logger
	logFormat    string
	settings     string
	quiet        bool
	verbose      bool
	deviceMemory int // MiB
	workers      int
	metrics      string
	trace        string
	// began is set once the command line has been understood.
	began bool
	// opened is set once a graph has opened, which shows that the file of --trace may be written.
	opened atomic.Bool
}

// Main runs a command line, given without the program's name, and returns the exit status.
func Main(args []string) int {
	a := &app{console: newConsole(os.Stderr)}
	a.log = slog.New(a.console)
	defer a.console.flush()
	root := &cobra.Command{
		Use:           "frameloom",
		Short:         "Frameloom runs models on video",
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: a.begin,
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.settings, "settings", "", "settings `file` (default ~/.config/frameloom/settings.yaml)")
	flags.BoolVarP(&a.quiet, "quiet", "q", false, "show only warnings and errors")
	flags.BoolVarP(&a.verbose, "verbose", "v", false, "show more of what happens")
	flags.StringVar(&a.logFormat, "log-format", textFormat, "the `form` of what goes to standard error: text or json")
	root.AddCommand(a.detectCommand(), a.runCommand(), a.serveCommand(), a.submitCommand(), runJobsCommand(), checkCommand(), a.graphCommand(), unitsCommand(), devicesCommand(), schemaCommand(), pythonCommand(), a.modelsCommand(), a.newCommand())
	addVersion(root)
	addCompletions(root)
	root.SetArgs(args)
	command, err := root.ExecuteC()
	return a.status(command, err)
}

func (a *app) begin(command *cobra.Command, _ []string) error {
	a.began = true
	err := applySettings(command, a.settings)
	switch {
	case a.verbose && !command.Flags().Changed("quiet"):
		a.console.level = slog.LevelDebug
	case a.quiet:
		a.console.level = slog.LevelWarn
	}
	if err := cmp.Or(a.chooseLog(), err); err != nil {
		return flowunit.Invalid(err)
	}
	return nil
}

func (a *app) chooseLog() error {
	switch a.logFormat {
	case textFormat:
	case jsonFormat:
		a.log = slog.New(slog.NewJSONHandler(a.console, &slog.HandlerOptions{Level: a.console.level}))
	default:
		return fmt.Errorf("--log-format takes text or json, not %q", a.logFormat)
	}
	slog.SetDefault(a.log)
	return nil
}

// say shows text as it is, unless the log is JSON, where every line must be a record.
func (a *app) say(level slog.Level, text string) {
	if a.logFormat == jsonFormat {
		a.log.Log(context.Background(), level, text)
	} else {
		a.console.print(text)
	}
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
		_ = a.chooseLog() // one mistake is enough to tell
		a.log.Error(fmt.Sprintf("%s (see %s --help)", redact.URLs(err.Error()), command.CommandPath()))
		return statusWrong
	case inGraph:
		a.say(slog.LevelError, redact.URLs(err.Error())) // bare, so that editors find file:line:column
		return statusWrong
	case errors.Is(err, flowunit.ErrInvalid):
		a.log.Error(redact.URLs(err.Error())) // a camera's URL may have been given in the wrong place
		return statusWrong
	}
	a.log.Error(err.Error())
	return statusFailed
}
