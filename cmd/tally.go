package cmd

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/scheduler"
	"github.com/frameloom/frameloom/stream"
)

// tally counts what reaches a graph's sinks, for the progress bar and the summary.
type tally struct {
	began time.Time

	mu      sync.Mutex
	frames  int
	objects map[string]int // nil if the graph gives none
	shares  map[*stream.Stream]float64
	unknown bool // a stream does not say how long it is
}

// newTally watches one sink's input for each source: one that carries objects, if there is any.
func newTally(plan *graphs.Plan) (*tally, error) {
	t := &tally{shares: map[*stream.Stream]float64{}}
	watched := map[*graphs.Step]graphs.Output{}
	for _, step := range plan.Steps {
		for _, link := range step.Links {
			objects := link.Type() == reflect.TypeFor[*media.Objects]()
			if _, taken := watched[step.Source]; len(step.Outputs) == 0 && (objects || !taken) {
				if watched[step.Source] = link.Output; objects {
					t.objects = map[string]int{}
				}
			}
		}
	}
	for _, port := range watched {
		if err := frameloom.ObservePort(plan, port, frameloom.Observer[any]{Item: t.item, End: t.end}); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (t *tally) item(item flowunit.Item, value any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.frames++
	if objects, ok := value.(*media.Objects); ok && t.objects != nil {
		for _, object := range objects.List {
			t.objects[object.Label]++
		}
	}
	if meta, ok := item.Source().Meta.(*media.Source); ok && meta.Duration > 0 {
		t.shares[item.Source()] = min(1, item.Stamp().Time.Seconds()/meta.Duration.Seconds())
	} else if item.Stamp().Frame > 0 {
		t.unknown = true
	}
}

func (t *tally) end(source *stream.Stream, _ error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.shares, source)
}

func (t *tally) bar(stats scheduler.Stats) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	elapsed, todo := time.Since(t.began), stats.Streams-stats.Skipped
	text := fmt.Sprintf("%s, %.0f a second", count(t.frames, "frame"), float64(t.frames)/elapsed.Seconds())
	if todo > 1 {
		text = fmt.Sprintf("%d of %d sources, %s", stats.Finished, todo, text)
	}
	if todo == 0 || t.unknown && todo == 1 {
		return text
	}
	done := float64(stats.Finished)
	for _, share := range t.shares {
		done += share
	}
	done = min(1, done/float64(todo))
	const width = 20
	full := int(done * width)
	text = fmt.Sprintf("%s%s %3.0f%%  %s", strings.Repeat("█", full), strings.Repeat("░", width-full), done*100, text)
	if done > 0 {
		text += fmt.Sprintf(", %s left", time.Duration(float64(elapsed)*(1-done)/done).Round(time.Second))
	}
	return text
}

func (t *tally) summary(stats scheduler.Stats, interrupted bool) string {
	elapsed := time.Since(t.began).Seconds()
	var parts []string
	if t.frames > 0 || stats.Skipped == 0 {
		parts = append(parts, fmt.Sprintf("%s from %s in %.2f s, %.1f frames/s",
			count(t.frames, "frame"), count(stats.Finished, "source"), elapsed, float64(t.frames)/elapsed))
	}
	if stats.Skipped > 0 {
		parts = append(parts, count(stats.Skipped, "source")+" already done")
	}
	if stats.Errors > 0 {
		parts = append(parts, count(stats.Errors, "error"))
	}
	if interrupted {
		parts = append(parts, "interrupted")
	}
	lines := []string{strings.Join(parts, "; ")}
	if t.frames > 0 && t.objects != nil {
		lines = append(lines, "objects: "+t.byClass())
	}
	if t.frames > 0 {
		lines = append(lines, "ms a frame: "+t.byNode(stats.Nodes))
	}
	return strings.Join(lines, "\n")
}

func (t *tally) byClass() string {
	const most = 12
	labels := slices.SortedFunc(maps.Keys(t.objects), func(a, b string) int { return cmp.Or(t.objects[b]-t.objects[a], cmp.Compare(a, b)) })
	var parts []string
	for _, label := range labels[:min(most, len(labels))] {
		parts = append(parts, fmt.Sprintf("%s %d", label, t.objects[label]))
	}
	if len(labels) > most {
		parts = append(parts, fmt.Sprintf("and %d more classes", len(labels)-most))
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

func (t *tally) byNode(nodes []scheduler.NodeStats) string {
	slices.SortStableFunc(nodes, func(a, b scheduler.NodeStats) int { return cmp.Compare(b.Busy, a.Busy) })
	var parts []string
	for _, node := range nodes[:min(8, len(nodes))] {
		parts = append(parts, fmt.Sprintf("%s %.2f", node.Name, node.Busy.Seconds()*1000/float64(t.frames)))
	}
	return strings.Join(parts, ", ")
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
