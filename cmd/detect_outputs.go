package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/frameloom/frameloom/drivers/deliver"
	"github.com/frameloom/frameloom/graphs"
)

const standardOutput = "-"

// formats has the unit that writes a file of each ending.
var formats = map[string]string{".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".csv": "csv", ".txt": "mot"}

func formatOf(path string) string {
	if isFolder(path) {
		return ""
	}
	return formats[strings.ToLower(filepath.Ext(path))]
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return path != standardOutput && (strings.HasSuffix(path, "/") || err == nil && info.IsDir())
}

func isURL(text string) bool { return strings.Contains(text, "://") }

// destination is where events go. Its name is that of its node, and of the parameter that has the place.
type destination struct{ name, unit, place string }

func (j *job) output() string {
	if j.given("output") {
		return j.text("output")
	}
	return standardOutput
}

// chooseOutputs settles where results and events go, and in which form. written says that rules were given.
func (j *job) chooseOutputs(written bool) error {
	asked, ending := j.text("format"), formatOf(j.output())
	if j.format = cmp.Or(ending, asked, "jsonl"); j.given("format") && ending == "mot" { // any text may be called .txt
		j.format = asked
	}
	places, err := j.places(written)
	j.frames = j.given("output") || len(places) == 0
	switch {
	case err != nil:
		return err
	case !slices.Contains([]string{"", "jsonl", "csv", "mot"}, asked):
		return fmt.Errorf("--format takes jsonl, csv or mot, not %q", asked)
	case j.given("format") && asked != j.format:
		return fmt.Errorf("--format %s cannot go with the name %s", asked, j.output())
	case j.given("format") && asked == "mot" && !j.frames:
		return errors.New("--format mot holds tracks, not events; give it a file with -o")
	case j.frames && j.output() == standardOutput && slices.Contains(places, standardOutput):
		return errors.New("results and events cannot share standard output; give -o or --events a file")
	}
	counts := map[string]int{}
	for i, place := range places {
		to, err := j.destination(place)
		same := func(other string) bool {
			return other == place || !isURL(place) && filepath.Clean(other) == filepath.Clean(place)
		}
		switch {
		case err != nil:
			return err
		case slices.ContainsFunc(places[:i], same):
			return errors.New("--events has the same place twice")
		case j.frames && same(j.output()):
			return fmt.Errorf("-o and --events cannot share %s", place)
		}
		// A service's outbox goes by the node's name, so a destination of another kind must not shift it.
		if counts[to.name]++; counts[to.name] > 1 {
			to.name += fmt.Sprint(counts[to.name])
		}
		j.events = append(j.events, to)
	}
	return nil
}

// places returns where events go.
func (j *job) places(written bool) ([]string, error) {
	places := j.list("events")
	if !j.given("events") {
		places = strings.Fields(strings.Join(places, " "))
		if slices.ContainsFunc(places, func(place string) bool { return !isURL(place) }) {
			return nil, errors.New("the setting events takes only URLs; give a file with --events")
		}
	}
	switch {
	case !j.rules:
		return nil, nil
	case len(places) > 0 || !written && !j.has("record"): // a service shows them on its page
		return places, nil
	case isFolder(j.output()): // beside the results, so that the job can be resumed
		return []string{filepath.Join(j.output(), "events") + "/"}, nil
	}
	return []string{standardOutput}, nil
}

// destination tells the unit for a place. Its errors do not quote that, since it may be a URL that was mistyped.
func (j *job) destination(place string) (destination, error) {
	if isURL(place) {
		unit, err := deliver.UnitFor(place)
		return destination{unit, unit, place}, err
	}
	unit := formatOf(place)
	if info, err := os.Stat(place); place == standardOutput || isFolder(place) || err == nil && !info.Mode().IsRegular() {
		if unit = "jsonl"; j.text("format") == "csv" {
			unit = "csv"
		}
	}
	if unit == "" || unit == "mot" {
		return destination{}, errors.New("--events takes a file that ends in .jsonl or .csv, a folder that ends in /, - for standard output, or a URL such as mqtt://host")
	}
	return destination{"events", unit, place}, nil
}

// addTo adds the destination's sink after the last node that events pass.
func (to destination) addTo(g *graphs.Graph) error {
	options := `path: "${%[1]s}", overwrite: "${overwrite}"`
	if isURL(to.place) {
		options = `url: "${%[1]s}"`
	}
	part, err := graphs.Parse("", fmt.Appendf(nil, "params: {%[1]s: {}}\nnodes: {%[1]s: {unit: %[2]s, with: {"+options+"}}}\nedges: [clips -> %[1]s]", to.name, to.unit))
	if err == nil {
		g.Params, g.Nodes, g.Edges = append(g.Params, part.Params...), append(g.Nodes, part.Nodes...), append(g.Edges, part.Edges...)
	}
	return err
}
