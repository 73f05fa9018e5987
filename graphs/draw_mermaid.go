package graphs

import (
	"fmt"
	"strings"
	"unicode"
)

// Colours of both forms of a drawing.
var (
	shapeFills = map[shape]string{unitShape: "#e8f0fe", conditionShape: "#fff3cd", scopeShape: "#e0f2e4", portShape: "#ffffff", junctionShape: ink}
	copyInks   = map[copying]string{noCopy: ink, possibleCopy: "#b06000", certainCopy: "#c5221f"}
	copyWidths = map[copying]float64{noCopy: 1.2, possibleCopy: 2, certainCopy: 3}
)

const ink, clusterFill, clusterInk = "#3c4043", "#f6f7f9", "#9aa0a6"

// Mermaid returns the picture as a Mermaid flowchart.
func (d *Drawing) Mermaid() string {
	var out strings.Builder
	fmt.Fprintf(&out, "flowchart TB\n  %%%% %s\n", DrawnMark)
	d.root.mermaid(&out, "  ")
	for i, a := range d.arrows {
		line := "-->"
		if a.drops {
			line = "-.->"
		}
		if a.lines != nil {
			line += `|"` + mermaidText(a.lines...) + `"|`
		}
		fmt.Fprintf(&out, "  n%d %s n%d\n", a.from.id, line, a.to.id)
		if a.copying != noCopy {
			fmt.Fprintf(&out, "  linkStyle %d stroke:%s,stroke-width:%gpx\n", i, copyInks[a.copying], copyWidths[a.copying])
		}
	}
	members := map[shape][]string{}
	for _, b := range d.boxes {
		members[b.shape] = append(members[b.shape], fmt.Sprint("n", b.id))
	}
	for s, name := range []string{unitShape: "unit", conditionShape: "condition", scopeShape: "scope", portShape: "port", junctionShape: "merge"} {
		if ids := members[shape(s)]; ids != nil {
			fmt.Fprintf(&out, "  classDef %s fill:%s,stroke:%s,color:%[3]s\n  class %s %[1]s\n", name, shapeFills[shape(s)], ink, strings.Join(ids, ","))
		}
	}
	return out.String()
}

var mermaidShapes = map[shape]string{
	unitShape: `["%s"]`, conditionShape: `{{"%s"}}`, scopeShape: `[["%s"]]`, portShape: `(["%s"])`, junctionShape: `@{shape: f-circ, label: "%s"}`,
}

func (c *cluster) mermaid(out *strings.Builder, indent string) {
	for _, b := range c.boxes {
		text := "merge"
		if b.lines != nil {
			text = strings.TrimSuffix("<b>"+mermaidText(b.lines[0])+"</b><br>"+mermaidText(b.lines[1:]...), "<br>")
		}
		fmt.Fprintf(out, "%sn%d"+mermaidShapes[b.shape]+"\n", indent, b.id, text)
	}
	for _, inner := range c.clusters {
		fmt.Fprintf(out, "%ssubgraph c%d[\"%s\"]\n", indent, inner.id, mermaidText(inner.title))
		inner.mermaid(out, indent+"  ")
		fmt.Fprintf(out, "%send\n%[1]sstyle c%d fill:%s,stroke:%s,color:%s\n", indent, inner.id, clusterFill, clusterInk, ink)
	}
}

// mermaidText spells as a code whatever Mermaid could take for its own syntax, for Markdown or for HTML.
func mermaidText(lines ...string) string {
	var out strings.Builder
	for n, line := range lines {
		if n > 0 {
			out.WriteString("<br>")
		}
		for i, r := range line {
			if unicode.IsLetter(r) || strings.ContainsRune("·→", r) || i > 0 && (unicode.IsDigit(r) || strings.ContainsRune(" ,()-", r)) {
				out.WriteRune(r)
			} else {
				fmt.Fprintf(&out, "#%d;", r)
			}
		}
	}
	return out.String()
}
