package graphs

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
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
	for i, ports := range [][]string{g.Inputs, g.Outputs} {
		if len(ports) > 0 {
			fmt.Fprintf(&out, "%s: %s\n", []string{"inputs", "outputs"}[i], Value{Texts: ports, List: true, template: true}.yaml())
		}
	}
	out.WriteString("nodes:\n")
	for _, node := range g.Nodes {
		keys := append([]string{"unit: " + quote(node.Unit)}, settingsYAML(node.Keys)...)
		if node.File != nil {
			keys[0] = "graph: " + node.File.yaml()
		}
		var entries []string
		for _, entry := range node.Entries {
			entries = append(entries, quote(entry.Name)+": {"+strings.Join(settingsYAML(entry.Keys), ", ")+"}")
		}
		if entries != nil {
			keys = append(keys, "entries: {"+strings.Join(entries, ", ")+"}")
		}
		if len(node.Options) > 0 {
			keys = append(keys, "with: {"+strings.Join(settingsYAML(node.Options), ", ")+"}")
		}
		fmt.Fprintf(&out, "  %s: {%s}\n", quote(node.Name), strings.Join(keys, ", "))
	}
	out.WriteString("edges:")
	for i := 0; i < len(g.Edges); i++ {
		edge := g.Edges[i]
		ends := []string{edge.From.String(), edge.To.String()}
		for ; i+1 < len(g.Edges) && g.Edges[i+1].continues(g.Edges[i]); i++ {
			ends = append(ends, g.Edges[i+1].To.String())
		}
		chain := strings.Join(ends, " -> ")
		if slices.ContainsFunc(ends, func(end string) bool { return !plain.MatchString(end) }) {
			chain = quote(chain)
		}
		switch keys := strings.Join(settingsYAML(edge.Keys), ", "); {
		case keys == "":
			out.WriteString("\n  - " + chain)
		case len(ends) == 2:
			fmt.Fprintf(&out, "\n  - {from: %s, to: %s, %s}", quote(ends[0]), quote(ends[1]), keys)
		default:
			fmt.Fprintf(&out, "\n  - {chain: %s, %s}", quote(strings.Join(ends, " -> ")), keys)
		}
	}
	return out.String() + "\n"
}

func (e Edge) continues(previous Edge) bool {
	return e.From.inChain && e.From == previous.To
}

func settingsYAML(settings []Setting) []string {
	var pairs []string
	at := map[string]int{}
	for _, setting := range settings {
		pair := quote(setting.Name) + ": " + setting.yaml()
		if i, again := at[setting.Name]; again { // the last one holds, and YAML allows a key once
			pairs[i] = pair
			continue
		}
		at[setting.Name], pairs = len(pairs), append(pairs, pair)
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
	if v.List || len(texts) != 1 {
		return "[" + strings.Join(texts, ", ") + "]"
	}
	return texts[0]
}

var plain = regexp.MustCompile(`^[\w/][\w/.-]*$`)

func quote(text string) string {
	if plain.MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	if !utf8.ValidString(text) { // a file's name may be any bytes, but a YAML escape is a character
		return "!!binary " + strconv.Quote(base64.StdEncoding.EncodeToString([]byte(text)))
	}
	return strconv.Quote(text)
}
