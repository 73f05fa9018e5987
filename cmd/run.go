package cmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
)

const setHelp = "give a parameter a value, as `name=value`; repeat it for a list"

func (a *app) runCommand() *cobra.Command {
	var pairs []string
	command := &cobra.Command{
		Use:     "run GRAPH",
		Short:   "Run a graph file",
		Example: "  frameloom run graph.yaml --set source=door.mp4",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			g, set, err := loadGraph(args[0], pairs)
			if err != nil {
				return err
			}
			plan, err := a.checkToRun(args[0], g, set)
			if err != nil {
				return err
			}
			return a.execute(plan, true)
		},
	}
	command.Flags().StringArrayVar(&pairs, "set", nil, setHelp)
	a.addEngineFlags(command.Flags())
	a.addMetricsFlag(command.Flags())
	return command
}

// checkToRun checks a graph file that is to run by itself.
func (a *app) checkToRun(path string, g *graphs.Graph, set graphs.Set) (*graphs.Plan, error) {
	if len(g.Inputs) > 0 {
		return nil, flowunit.Invalid(fmt.Errorf("%s has input ports (%s), which only a host program or another graph can feed; "+
			"use it as a node, as in {graph: %[1]s}, or give it a source instead", path, strings.Join(g.Inputs, ", ")))
	}
	plan, err := g.Check(set)
	if err == nil && !slices.ContainsFunc(plan.Steps, func(step *graphs.Step) bool { return len(step.Outputs) == 0 || step.Spec.Name == "log" }) {
		a.log.Warn("the graph has no sink, such as jsonl, so its results are discarded")
	}
	return plan, err
}

func checkCommand() *cobra.Command {
	var pairs []string
	command := &cobra.Command{
		Use:   "check GRAPH...",
		Short: "Report the mistakes in graph files, without opening a model or a source",
		Args:  atLeastOne("graph file"),
		RunE: func(command *cobra.Command, paths []string) error {
			set, err := parseSet(pairs)
			if err != nil {
				return err
			}
			var errs []error
			for _, path := range paths {
				g, err := readGraph(path)
				if err == nil {
					err = g.Lint(set)
				}
				if err == nil {
					_, err = fmt.Fprintf(command.OutOrStdout(), "%s: ok\n", path)
				}
				errs = append(errs, err)
			}
			return errors.Join(errs...)
		},
	}
	command.Flags().StringArrayVar(&pairs, "set", nil, setHelp)
	return command
}

func loadGraph(path string, pairs []string) (*graphs.Graph, graphs.Set, error) {
	set, err := parseSet(pairs)
	if err != nil {
		return nil, nil, err
	}
	g, err := readGraph(path)
	return g, set, err
}

func readGraph(path string) (*graphs.Graph, error) {
	if isCamera(path) {
		return nil, flowunit.Invalid(errors.New("that is a camera, not a graph file; give it to detect, or as --set source=NAME=URL"))
	}
	return graphs.Load(path)
}

func parseSet(pairs []string) (graphs.Set, error) {
	set := graphs.Set{}
	for _, pair := range pairs {
		name, text, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, flowunit.Invalid(errors.New("--set takes name=value"))
		}
		earlier := set[name].Texts
		set[name] = graphs.Value{Texts: append(earlier, text), List: earlier != nil}
	}
	return set, nil
}
