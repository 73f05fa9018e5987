package cmd

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/frameloom/frameloom/drivers/python"
)

func pythonCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "python",
		Short:   "Print the module that units in Python can import, for editors and type checkers",
		Example: "  frameloom python > frameloom.py",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := io.WriteString(command.OutOrStdout(), python.Module)
			return err
		},
	}
}
