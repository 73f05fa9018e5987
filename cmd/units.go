package cmd

import (
	"cmp"
	"fmt"
	"io"
	"slices"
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
				indexUnits(&text, defs)
			}
			for _, def := range defs {
				describeUnit(&text, def)
			}
			_, err := io.WriteString(command.OutOrStdout(), strings.TrimSuffix(text.String(), "\n"))
			return err
		},
	}
}

func indexUnits(text *strings.Builder, defs []*flowunit.Definition) {
	text.WriteString("# Units\n\nThis is what `frameloom units` prints.\n\n| Unit | Kind | What it does |\n|---|---|---|\n")
	for _, def := range defs {
		first, _, _ := strings.Cut(strings.Join(strings.Fields(def.Help), " "), ". ")
		fmt.Fprintf(text, "| [%s](#%[1]s) | %s | %s |\n", def.Name, unitKind(def), strings.ReplaceAll(strings.TrimSuffix(first, "."), "|", `\|`))
	}
	text.WriteString("\n")
}

func unitKind(def *flowunit.Definition) string {
	switch {
	case len(def.Entries) > 1:
		return count(len(def.Entries), "entry point")
	case len(def.Entries) == 1:
		return entryKind(def, def.Entries[0])
	}
	return string(def.Kind)
}

func entryKind(def *flowunit.Definition, entry flowunit.EntryPoint) string {
	if !slices.ContainsFunc(def.Outputs, func(p flowunit.Port) bool { return p.Entry == entry.Name }) {
		return string(entry.Kind) + " sink"
	}
	return string(entry.Kind)
}

func describeUnit(text *strings.Builder, def *flowunit.Definition) {
	fmt.Fprintf(text, "## %s\n\n", def.Name)
	if def.Help != "" {
		text.WriteString(def.Help + "\n\n")
	}
	fmt.Fprintf(text, "- Kind: %s\n", strings.Join(append([]string{unitKind(def)}, traits(def)...), "; "))
	var devices []string
	for _, kind := range def.Devices {
		devices = append(devices, string(kind))
	}
	fmt.Fprintf(text, "- Devices: %s\n", strings.Join(devices, ", "))
	if def.Kind == flowunit.Composite {
		describePorts(text, def, "", "")
	}
	for _, entry := range def.Entries {
		indent := ""
		if entry.Name != "" || len(def.Entries) > 1 {
			name := "Its own entry point"
			if entry.Name != "" {
				name = "Entry point `" + entry.Name + "`"
			}
			fmt.Fprintf(text, "- %s: %s\n", name, entryKind(def, entry))
			indent = "  "
		}
		if entry.When != nil {
			fmt.Fprintf(text, "%s- When: `%s`\n", indent, entry.When)
		}
		describePorts(text, def, entry.Name, indent)
	}
	for _, option := range def.Options {
		fmt.Fprintf(text, "- Option `%s` (%s)%s\n", option.Name, optionTerms(option), strings.TrimSuffix(": "+option.Help, ": "))
	}
	text.WriteString("\n")
}

// holding returns the phrases whose conditions hold.
func holding(phrases ...phrase) (texts []string) {
	for _, p := range phrases {
		if p.holds {
			texts = append(texts, p.text)
		}
	}
	return texts
}

type phrase struct {
	holds bool
	text  string
}

func traits(def *flowunit.Definition) []string {
	return holding(
		phrase{def.Endless, "runs until it is closed"},
		phrase{def.Streams > 0, count(def.Streams, "stream") + " at once"},
		phrase{def.Concurrent, "calls may overlap"},
		phrase{def.Batches(), "takes batches"},
		phrase{def.Batch > 1, fmt.Sprintf("`batch` is %d by default", def.Batch)},
		phrase{def.BatchWait > 0, fmt.Sprintf("`batch_wait` is %s by default", def.BatchWait)},
		phrase{def.Waits, "waits without holding a worker"},
		phrase{def.SeesErrors, "sees failed items"},
		phrase{def.PerSource, "follows the source's stream, also inside an expand"},
	)
}

func describePorts(text *strings.Builder, def *flowunit.Definition, entry, indent string) {
	_, named := def.New().Unit.(flowunit.PortNamer)
	i := slices.IndexFunc(def.Entries, func(e flowunit.EntryPoint) bool { return e.Name == entry })
	branches := i >= 0 && def.Entries[i].Kind == flowunit.Condition
	for n, port := range slices.Concat(def.Inputs, def.Outputs) {
		if port.Entry != entry {
			continue
		}
		side, name, carries := "Input", " `"+port.Name+"`", typeInWords(port.Type)
		output := n >= len(def.Inputs)
		if output {
			side = "Output"
		}
		if port.Many {
			if name = fmt.Sprintf("s `%s0`, `%[1]s1`, ...", port.Name); named {
				name = "s `" + port.Name + "`"
			}
		}
		if port.Like != "" {
			carries = "the type of the input `" + port.Like + "`"
		}
		fmt.Fprintf(text, "%s- %s%s: %s\n", indent, side, name, strings.Join(holding(
			phrase{true, carries},
			phrase{port.Many && named, "the options decide their names and number"},
			phrase{port.Many && !named, "as many as the graph connects"},
			phrase{port.Optional, "optional"},
			phrase{branches && output && port.Many, "each is a branch"},
			phrase{branches && output && !port.Many, "in the branch `" + cmp.Or(port.Branch, port.Name) + "`"},
			phrase{port.Device == flowunit.AnyDevice, "left on its device"},
			phrase{port.Device != "" && port.Device != flowunit.AnyDevice, "moved to the " + string(port.Device)},
			phrase{port.DropsLive, "drops the oldest items of a live stream rather than wait"},
		), "; "))
	}
}
