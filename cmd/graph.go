package cmd

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
)

// Mermaid refuses more than this, unless its host page allows it.
const mermaidEdges, mermaidBytes = 500, 50000

func (a *app) graphCommand() *cobra.Command {
	var (
		pairs  []string
		output string
	)
	command := &cobra.Command{
		Use:   "graph GRAPH",
		Short: "Draw a graph file as Mermaid or SVG, without opening a model or a source",
		Long: "Draws each node with its unit, kind, device and priority; of the nodes that are ready, the lowest runs first.\n" +
			"A dot is a merge. A dashed edge drops items. On a red edge, payloads are copied between devices, once for each\n" +
			"device however many edges lead there; on an orange one they may be, as when auto has a choice.",
		Example: "  frameloom graph graph.yaml\n  frameloom graph graph.yaml -o graph.svg --set model=yolox-nano",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			ending := strings.ToLower(filepath.Ext(output))
			if output != "-" && ending != ".svg" && ending != ".mmd" {
				return flowunit.Invalid(fmt.Errorf("--output takes a file that ends in .svg or .mmd, not %q", output))
			}
			g, set, err := loadGraph(args[0], pairs)
			if err != nil {
				return err
			}
			drawing, err := g.Draw(set)
			if err != nil {
				return err
			}
			var text string
			if ending == ".svg" {
				text = drawing.SVG()
			} else if text = drawing.Mermaid(); drawing.Edges() > mermaidEdges || len(text) > mermaidBytes {
				a.log.Warn(fmt.Sprintf("by default, Mermaid shows at most %d edges and %d characters; SVG has no such limit", mermaidEdges, mermaidBytes))
			}
			if output == "-" {
				_, err = io.WriteString(command.OutOrStdout(), text)
				return err
			}
			if err := canReplace(output, "drawing", graphs.DrawnMark); err != nil {
				return err
			}
			return cannotWrite(output, os.WriteFile(output, []byte(text), 0o666))
		},
	}
	command.Flags().StringVarP(&output, "output", "o", "-", "write to this `file`, NAME.svg or NAME.mmd, replacing only an earlier drawing")
	command.Flags().StringArrayVar(&pairs, "set", nil, setHelp)
	return command
}

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print a JSON Schema of graph files, for editors",
		Long:    "Prints a JSON Schema of graph files. To use it, start a graph file with:\n  # yaml-language-server: $schema=graph.schema.json",
		Example: "  frameloom schema > graph.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			schema, err := graphs.Schema()
			if err == nil {
				_, err = fmt.Fprintf(command.OutOrStdout(), "%s\n", schema)
			}
			return err
		},
	}
}
