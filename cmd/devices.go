package cmd

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/flowunit"
)

func devicesCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "devices",
		Short: "List the devices that units can run on and, for the rest, why not",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			table := tabwriter.NewWriter(command.OutOrStdout(), 0, 0, 2, ' ', 0)
			fmt.Fprintf(table, "cpu\t%s\n", count(runtime.GOMAXPROCS(0), "core"))
			for _, kind := range device.Kinds() {
				all, err := device.Find(kind)
				if err != nil {
					fmt.Fprintf(table, "%s\tnone: %v\n", kind, err)
				}
				for _, found := range all {
					fmt.Fprintf(table, "%s\t%s\n", found.Name, describeDevice(found))
					for _, line := range unitsOn(found.Name) {
						fmt.Fprintf(table, "\t  %s\n", line)
					}
				}
			}
			return table.Flush()
		},
	}
}

func describeDevice(found device.Found) string {
	text := found.Model
	if found.Memory > 0 {
		text += fmt.Sprintf(", %.1f GiB", float64(found.Memory)/(1<<30))
	}
	if found.Emulated {
		text += "; only the CPU, so auto passes it over"
	}
	return text
}

// unitsOn says which units can run on a device, and why others that implement its kind cannot.
func unitsOn(name string) []string {
	var able, refusals []string
	for _, def := range flowunit.Registered() {
		if def.Kind == flowunit.Composite || !slices.Contains(def.Devices, device.KindOf(name)) {
			continue
		}
		if err := def.New().CheckDevice(name); err != nil {
			refusals = append(refusals, fmt.Sprintf("not %s: %v", def.Name, err))
		} else {
			able = append(able, def.Name)
		}
	}
	if able == nil {
		return refusals
	}
	return append([]string{"runs " + strings.Join(able, ", ")}, refusals...)
}
