package jobs

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/frameloom/frameloom/drivers/inference"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/modelstore"
	"github.com/frameloom/frameloom/internal/state"
)

const (
	sourceUnit = "video_source"
	// largestRecipe is small because every job carries it.
	largestRecipe = 32 << 10
)

// endings has the sinks that write a file for each source.
var endings = map[string]string{"jsonl": ".jsonl", "csv": ".csv", "mot": ".txt", "video_file": ".mp4"}

// Recipe is what is done to each file of a batch.
type Recipe struct {
	Graph string     `json:"graph"`
	Set   graphs.Set `json:"set,omitempty"`
	// Dir is where the graph's relative paths start, and Here where Dir and those in Set do.
	Dir  string `json:"dir,omitempty"`
	Here string `json:"here"`
	// Model is for nodes that name none. Were it each worker's default, one batch could mix models.
	Model inference.Ref `json:"model"`
	// Digest also covers the files that the graph names, such as its model.
	Digest string `json:"digest"`

	ending string // of results; only whoever made the recipe has it
}

// NewRecipe checks that a graph can be a job, and takes out of it what it reads and where it writes.
func NewRecipe(g *graphs.Graph, set graphs.Set) (r Recipe, err error) {
	_, sink, err := ends(g)
	if err != nil {
		return r, flowunit.Invalid(err)
	}
	r = Recipe{Set: set, Dir: g.Dir, Model: inference.Ref(modelstore.DefaultRef()), ending: endings[sink.Unit]}
	if r.Here, err = os.Getwd(); err != nil {
		return r, err
	}
	for i, param := range g.Params {
		if slices.Contains([]string{"source", "output", "overwrite"}, param.Name) {
			if _, given := set[param.Name]; given {
				return r, flowunit.Invalid(fmt.Errorf("%s cannot be given with --set here: the sources are arguments, and -o is the output", param.Name))
			}
			g.Params[i].Default = new(graphs.ValueOf(""))
		}
	}
	plan, err := wire(g, set, nil, "", "results/")
	if err != nil {
		return r, err
	}
	r.Graph = g.YAML()
	text, err := json.Marshal(r)
	if len(text) > largestRecipe {
		return r, flowunit.Invalid(fmt.Errorf("the graph takes %d bytes, and a job's may take %d", len(text), largestRecipe))
	}
	facts := fmt.Sprintf("%q", r.Graph)
	for _, name := range slices.Sorted(maps.Keys(set)) {
		facts += fmt.Sprintf("%q%q", name, set[name].Texts)
	}
	err = cmp.Or(err, r.locate(plan, func(_ flowunit.Locator, path string) (string, error) {
		facts += fmt.Sprintf("%q", path)
		if info, err := os.Stat(path); err == nil {
			facts += fmt.Sprintf("%d %d", info.Size(), info.ModTime().UnixNano())
		}
		return path, nil
	}))
	r.Digest = state.Key(facts)
	return r, err
}

// ends returns a graph's source and its sink. It refuses one that checking alone would make read a file or the environment.
func ends(g *graphs.Graph) (source, sink *graphs.Node, err error) {
	var (
		sources, sinks []*graphs.Node
		settings       []graphs.Setting
	)
	for _, node := range g.Nodes {
		switch {
		case node.File != nil:
			return nil, nil, fmt.Errorf("node %s stands for another graph file, and a job's graph is one file", node.Name)
		case node.Unit == sourceUnit:
			sources = append(sources, node)
			settings = append(settings, node.Keys...) // its options are replaced
			continue
		case endings[node.Unit] != "":
			sinks = append(sinks, node)
		}
		settings = append(append(settings, node.Keys...), node.Options...)
	}
	for _, node := range g.Nodes {
		for _, entry := range node.Entries {
			settings = append(settings, entry.Keys...)
		}
	}
	for _, edge := range g.Edges {
		settings = append(settings, edge.Keys...)
	}
	for _, param := range g.Params {
		if param.Default != nil {
			settings = append(settings, graphs.Setting{Name: param.Name, Value: *param.Default})
		}
	}
	for _, setting := range settings {
		if strings.Contains(strings.Join(setting.Texts, " "), "${env.") {
			return nil, nil, fmt.Errorf("%s has ${env.NAME}, and a job may not read a worker's environment; make it a parameter, and give --set", setting.Name)
		}
	}
	if len(sources) != 1 || len(sinks) != 1 || len(g.Inputs) > 0 {
		return nil, nil, errors.New("a job gives one file for one file, so its graph needs one video_source, no input ports, and one of jsonl, csv, mot and video_file")
	}
	return sources[0], sinks[0], nil
}

// wire checks a graph with its source reading paths, under a name, and its sink writing into a folder.
func wire(g *graphs.Graph, set graphs.Set, paths []string, name, folder string) (*graphs.Plan, error) {
	source, sink, err := ends(g)
	if err != nil {
		return nil, err
	}
	source.Options = nil
	source.With("url", paths).With("name", name)
	sink.Options = slices.DeleteFunc(sink.Options, func(s graphs.Setting) bool { return s.Name == "path" || s.Name == "overwrite" })
	sink.With("path", folder)
	return g.Check(set)
}

// locate replaces each option that may name a file, but those that wire gave, by what find makes of it as seen from Here.
func (r Recipe) locate(plan *graphs.Plan, find func(value flowunit.Locator, path string) (string, error)) error {
	for _, step := range plan.Steps {
		// The cases of a switch are locators only so that they may hold commas.
		if unit := step.Spec.Name; unit == sourceUnit || unit == "switch" || endings[unit] != "" {
			continue
		}
		for _, option := range step.Options {
			if !option.Locates() {
				continue
			}
			value := reflect.ValueOf(step.Get(option))
			values, list := []reflect.Value{value}, value.Kind() == reflect.Slice
			switch {
			case list:
				values = nil
				for _, element := range value.Seq2() {
					values = append(values, element)
				}
			case value.Interface() == inference.Ref(""):
				values[0] = reflect.ValueOf(r.Model)
			case value.IsZero():
				continue
			}
			var texts []flowunit.Text
			for _, value := range values {
				locator := value.Interface().(flowunit.Locator)
				path, err := find(locator, locator.Locate(r.Here))
				if err != nil {
					return fmt.Errorf("%s %s: %w", option.Name, locator.Locate(r.Here), err)
				}
				texts = append(texts, flowunit.Text{Value: path})
			}
			if err := step.Set(option.Name, texts, list); err != nil {
				return err
			}
		}
	}
	return nil
}
