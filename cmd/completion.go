package cmd

import (
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/modelstore"
)

// addCompletions tells shells what a command and those under it take. It goes by the words of their
// help, such as GRAPH and `folder`, so that a new command or flag needs nothing here.
func addCompletions(command *cobra.Command) {
	if command.ValidArgsFunction == nil && !command.HasSubCommands() {
		command.ValidArgsFunction = completeArguments
	}
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		_ = command.RegisterFlagCompletionFunc(flag.Name, flagCompletion(flag)) // one that has its own keeps it
	})
	for _, below := range command.Commands() {
		addCompletions(below)
	}
}

var (
	completeFiles   = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	completeFolders = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	completeGraphs  = cobra.FixedCompletions([]string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt)
)

func completeArguments(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	words := strings.Fields(command.Use)[1:]
	if len(words) == 0 || len(args) >= len(words) && !strings.Contains(words[len(words)-1], "...") {
		return cobra.NoFileCompletions(command, args, typed)
	}
	complete := completeFiles
	switch word := strings.Trim(words[min(len(args), len(words)-1)], "[]."); {
	case word == "GRAPH" && len(words) == 1: // else it may be left out, for a source
		complete = completeGraphs
	case word == "MODEL":
		complete = completeModels
	case word == "DIR":
		complete = completeFolders
	case command.Name() == "units":
		complete = completeUnits
	}
	return complete(command, args, typed)
}

func flagCompletion(flag *pflag.Flag) cobra.CompletionFunc {
	switch flag.Name {
	case "model":
		return completeModels
	case "device":
		return completeDevices
	case "set":
		return completeParams
	case "log-format":
		return cobra.FixedCompletions([]string{textFormat, jsonFormat}, cobra.ShellCompDirectiveNoFileComp)
	case "engine":
		return completeOption("detect", flag.Name)
	case "transport":
		return completeOption("video_source", flag.Name)
	}
	switch takes, _ := pflag.UnquoteUsage(flag); takes {
	case "folder":
		return completeFolders
	case "file":
		return completeFiles
	}
	return cobra.NoFileCompletions
}

func completeOption(unit, option string) cobra.CompletionFunc {
	var values []string
	if def, err := flowunit.Lookup(unit); err == nil {
		if i := slices.IndexFunc(def.Options, func(o flowunit.Option) bool { return o.Name == option }); i >= 0 {
			values = def.Options[i].OneOf
		}
	}
	return cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)
}

func completeUnits(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
	for _, def := range flowunit.Registered() {
		names = append(names, def.Name)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// completeModels offers the built-in and cached models or, once none of those fits, files.
func completeModels(_ *cobra.Command, _ []string, typed string) (refs []string, _ cobra.ShellCompDirective) {
	if store, err := modelstore.FromEnv(io.Discard); err == nil {
		models, _ := store.List() // a partial list still helps
		for _, model := range models {
			if strings.HasPrefix(model.Ref, typed) {
				refs = append(refs, model.Ref)
			}
		}
	}
	if refs == nil {
		return []string{"onnx"}, cobra.ShellCompDirectiveFilterFileExt
	}
	return refs, cobra.ShellCompDirectiveNoFileComp
}

// completeDevices offers this machine's, for the last place of a list.
func completeDevices(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	before := typed[:strings.LastIndex(typed, ",")+1]
	names := []string{before + graphs.Auto, before + string(device.CPU)}
	for _, kind := range device.Kinds() {
		all, _ := device.Find(kind) // none, then
		for _, found := range all {
			names = append(names, before+found.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// completeParams offers the parameters of the graph that has been named, and then files for their values.
func completeParams(_ *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	if len(args) == 0 || strings.Contains(typed, "=") {
		return nil, cobra.ShellCompDirectiveDefault
	}
	if file, err := os.Stat(args[0]); err != nil || !file.Mode().IsRegular() { // reading a pipe would hang the shell
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	if g, err := graphs.Load(args[0]); err == nil {
		for _, param := range g.Params {
			names = append(names, param.Name+"=")
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
