package cmd

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/frameloom/frameloom/flowunit"
)

func unitsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "units [NAME...]",
		Short: "Describe the units that graphs can use, in Markdown",
		RunE: func(command *cobra.Command, names []string) error {
			var defs []*flowunit.Definition
			for _, name := range names {
				def, err := flowunit.Lookup(name)
				if err != nil {
					return flowunit.Invalid(err)
				}
				defs = append(defs, def)
			}
			var text strings.Builder
			if len(names) == 0 {
				defs = flowunit.Registered()
				text.WriteString("# Units\n\nThis is what `frameloom units` prints.\n\n")
			}
			for _, def := range defs {
				describeUnit(&text, def)
			}
			_, err := io.WriteString(command.OutOrStdout(), strings.TrimSuffix(text.String(), "\n"))
			return err
		},
	}
}

func describeUnit(text *strings.Builder, def *flowunit.Definition) {
	fmt.Fprintf(text, "## %s\n\n%s\n\n- Kind: %s\n", def.Name, def.Help, def.Kind)
	for _, port := range def.Inputs {
		fmt.Fprintf(text, "- Input `%s`: `%s`\n", port.Name, port.Type)
	}
	for _, port := range def.Outputs {
		fmt.Fprintf(text, "- Output `%s`: `%s`\n", port.Name, port.Type)
	}
	for _, option := range def.Options {
		takes := option.TypeName()
		if option.OneOf != nil {
			takes = strings.Join(option.OneOf, " | ")
		}
		if option.Required {
			takes += "; required"
		} else if option.Default != "" {
			takes += "; default `" + option.Default + "`"
		}
		fmt.Fprintf(text, "- Option `%s` (%s): %s\n", option.Name, takes, option.Help)
	}
	text.WriteString("\n")
}
