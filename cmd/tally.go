package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/scheduler"
	"github.com/frameloom/frameloom/stream"
)

// mostLabels bounds the classes that are counted, since an endless graph may never run out of new ones.
const mostLabels = 10000

// tally counts what passes through a graph, for the progress bar and the summary.
type tally struct {
	began time.Time
	// noun is "frame", or "item" in a graph with none.
	noun string
	// endless and onlyEndless say that some, and all, of the sources run until they are closed.
	endless, onlyEndless bool
	// live says that there is a camera.
	live bool

	mu      sync.Mutex
	frames  int
	objects map[string]int // nil if the graph gives none
	events  map[string]int // nil if it has no rules
	shares  map[*stream.Stream]float64
	unknown bool // a stream does not say how long it is
}

func newTally(plan *graphs.Plan) (*tally, error) {
	t := &tally{noun: "frame", onlyEndless: true, shares: map[*stream.Stream]float64{}}
	for _, step := range plan.Steps {
		if step.Kind == flowunit.Source {
			t.endless, t.onlyEndless = t.endless || step.Endless, t.onlyEndless && step.Endless
		}
	}
	g := findGauges(plan)
	if len(g.frames) == 0 {
		t.noun, g.frames = "item", g.items
	}
	rules := map[*graphs.Step]graphs.Output{}
	for _, step := range plan.Steps {
		if step.Spec.Name == "rules" {
			rules[step], t.events = graphs.Output{From: step}, map[string]int{}
			if _, known := g.objects[step.Source]; !known { // no objects are written, so those that count are the rules'
				g.objects[step.Source] = step.Links[0].Output
			}
		}
	}
	if len(g.objects) > 0 {
		t.objects = map[string]int{}
	}
	return t, errors.Join(watch(plan, g.frames, watcher{item: t.frame, end: t.end}),
		watch(plan, g.objects, watcher{item: t.found}), watch(plan, rules, watcher{item: t.happened}))
}

// begin starts the clock, once the graph has opened.
func (t *tally) begin(live bool) { t.began, t.live = time.Now(), live }

func (t *tally) frame(item flowunit.Item, _ any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.frames++
	if meta, ok := item.Source().Meta.(*media.Source); ok && meta.Duration > 0 {
		t.shares[item.Source()] = min(1, item.Stamp().Time.Seconds()/meta.Duration.Seconds())
	} else if item.Lineage().Index > 0 {
		t.unknown = true
	}
}

func (t *tally) found(_ flowunit.Item, value any) {
	objects, _ := value.(*media.Objects)
	if objects == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, object := range objects.List {
		if len(t.objects) < mostLabels || t.objects[object.Label] > 0 {
			t.objects[object.Label]++
		}
	}
}

func (t *tally) happened(_ flowunit.Item, value any) {
	events, _ := value.(*media.Events)
	if events == nil || len(events.List) == 0 {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, event := range events.List {
		t.events[event.Rule+" "+cmp.Or(event.Direction, event.Kind)]++
	}
}

func (t *tally) end(source *stream.Stream) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.shares, source)
}

func (t *tally) bar(stats scheduler.Stats) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	elapsed, todo := time.Since(t.began), stats.Streams-stats.Skipped
	text := fmt.Sprintf("%s, %.0f a second", count(t.frames, t.noun), float64(t.frames)/elapsed.Seconds())
	if t.endless || t.live {
		return fmt.Sprintf("%s; %s open, %d ended", text, count(todo-stats.Finished, "stream"), stats.Finished)
	}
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
	streams := count(stats.Finished, "source")
	if t.endless || t.live {
		streams = count(stats.Finished, "stream")
	}
	var parts []string
	if t.frames > 0 || stats.Skipped == 0 {
		parts = append(parts, fmt.Sprintf("%s from %s in %.2f s, %.1f %ss/s", count(t.frames, t.noun), streams, elapsed, float64(t.frames)/elapsed, t.noun))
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
	if t.frames > 0 && t.events != nil {
		lines = append(lines, "events: "+t.byRule())
	}
	if t.frames > 0 {
		lines = append(lines, map[string]string{"frame": "ms a frame: ", "item": "ms an item: "}[t.noun]+t.byNode(stats.Nodes))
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

func (t *tally) byRule() string {
	var parts []string
	for _, what := range slices.Sorted(maps.Keys(t.events)) {
		parts = append(parts, fmt.Sprintf("%s %d", what, t.events[what]))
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
