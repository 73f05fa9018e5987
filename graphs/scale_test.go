package graphs_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/frameloom/frameloom/graphs"
)

// series formats a part n times, with # for each number from 0 and + for the next.
func series(n int, part string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(strings.NewReplacer("#", fmt.Sprint(i), "+", fmt.Sprint(i+1)).Replace(part))
	}
	return text.String()
}

// largeGraphs give the chains of some n nodes.
var largeGraphs = map[string]func(n int) string{
	"like": func(n int) string { return series(n-2, "same# -> same+;") + "src -> same0" },
	"like input": func(n int) string {
		return series(n-2, "same# -> same+;") + fmt.Sprintf("input.a -> same0; same%d -> p", n-2)
	},
	"fan":     func(n int) string { return series(n/5, "live -> p# -> sum;") + "sum -> out" },
	"expands": func(n int) string { return "src" + series(n/2-1, " -> e#") + series(n/2-1, " -> co#") },
	"conditions": func(n int) string {
		return series(n/2-2, "if#.yes -> if+; if#.no -> p#; p+ -> p#;") + fmt.Sprintf("src -> if0; if%[1]d.yes -> p%[1]d; if%[1]d.no -> p%[1]d", n/2-2)
	},
	"dropping ladder": func(n int) string { return series(n/2-1, "p# -> viewer#; p# -> p+;") + "src -> p0" },
}

func largeGraph(name string, nodes int) *graphs.Graph {
	g := sketch(largeGraphs[name](nodes))
	slices.Reverse(g.Edges)
	for i := range g.Edges {
		g.Edges[i].Keys = []graphs.Setting{{Name: "overflow", Value: graphs.ValueOf("drop_oldest")}}
	}
	return g
}

func TestMemoryGrowsInStepWithTheGraph(t *testing.T) {
	for name := range largeGraphs {
		t.Run(name, func(t *testing.T) {
			allocated := func(nodes int) uint64 {
				g := largeGraph(name, nodes)
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				wantMistake(t, g.Lint(nil), "")
				runtime.ReadMemStats(&after)
				return after.TotalAlloc - before.TotalAlloc
			}
			if small, large := allocated(graphs.MaxNodes/10), allocated(graphs.MaxNodes); large > 15*small {
				t.Errorf("ten times the nodes take %d bytes instead of %d", large, small)
			}
		})
	}
}

func BenchmarkCheck(b *testing.B) {
	for name := range largeGraphs {
		for _, nodes := range []int{graphs.MaxNodes / 10, graphs.MaxNodes} {
			b.Run(fmt.Sprint(name, "/", nodes), func(b *testing.B) {
				g := largeGraph(name, nodes)
				b.ReportAllocs()
				for b.Loop() {
					if err := g.Lint(nil); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
