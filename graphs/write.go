package graphs

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// YAML returns the graph as a file that [Parse] reads back, one line a node.
func (g *Graph) YAML() string {
	var out strings.Builder
	if len(g.Params) > 0 {
		out.WriteString("params:\n")
	}
	for _, param := range g.Params {
		var keys []string
		if param.Default != nil {
			keys = append(keys, "default: "+param.Default.yaml())
		}
		if param.PerSource {
			keys = append(keys, "per_source: true")
		}
		if param.Help != "" {
			keys = append(keys, "help: "+quote(param.Help))
		}
		fmt.Fprintf(&out, "  %s: {%s}\n", quote(param.Name), strings.Join(keys, ", "))
	}
	out.WriteString("nodes:\n")
	for _, node := range g.Nodes {
		keys := append([]string{"unit: " + quote(node.Unit)}, settingsYAML(node.Keys)...)
		if len(node.Options) > 0 {
			keys = append(keys, "with: {"+strings.Join(settingsYAML(node.Options), ", ")+"}")
		}
		fmt.Fprintf(&out, "  %s: {%s}\n", quote(node.Name), strings.Join(keys, ", "))
	}
	out.WriteString("edges:")
	for i, edge := range g.Edges {
		switch {
		case edge.Limit != nil:
			fmt.Fprintf(&out, "\n  - {from: %s, to: %s, limit: %s}", edge.From, edge.To, edge.Limit.yaml())
		case i > 0 && edge.From.inChain && g.Edges[i-1].To == edge.From:
			fmt.Fprintf(&out, " -> %s", edge.To)
		default:
			fmt.Fprintf(&out, "\n  - %s -> %s", edge.From, edge.To)
		}
	}
	return out.String() + "\n"
}

func settingsYAML(settings []Setting) []string {
	pairs := make([]string, len(settings))
	for i, setting := range settings {
		pairs[i] = quote(setting.Name) + ": " + setting.yaml()
	}
	return pairs
}

func (v Value) yaml() string {
	texts := slices.Clone(v.Texts)
	for i, text := range texts {
		if !v.template {
			text = strings.ReplaceAll(text, "${", "$${")
		}
		texts[i] = quote(text)
	}
	if v.List {
		return "[" + strings.Join(texts, ", ") + "]"
	}
	return texts[0]
}

var plain = regexp.MustCompile(`^[\w/][\w/.-]*$`)

func quote(text string) string {
	if plain.MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(text)
}
