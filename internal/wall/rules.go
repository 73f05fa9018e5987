package wall

import (
	"maps"
	"slices"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/jsonline"
	"github.com/frameloom/frameloom/media"
)

// attachEvents follows the events of each node that makes some to where they have their snapshots and clips:
// the last output that all of them reach.
func (w *Wall) attachEvents(plan *graphs.Plan, source *graphs.Step) error {
	all := outputs(plan, source, eventsType)
	for _, first := range all {
		if takes(first.From, eventsType) >= 0 {
			continue
		}
		last, before := first, lineageOf(first.From)
		for _, later := range all {
			if l := lineageOf(later.From); l.steps[last.From] && len(l.leaks) == len(before.leaks) {
				last = later
			}
		}
		if err := observe(plan, &herald{wall: w, origin: first.From.Name}, last); err != nil {
			return err
		}
		// The output may ask that its edges drop. This one need not, since a herald never waits.
		link := &plan.Steps[len(plan.Steps)-1].Links[0]
		link.Overflow, link.Drops = "wait", graphs.DropsNone
	}
	return nil
}

// lineage is the steps before a step, and the outputs among them at which items may be lost.
// Edges of one output drop together where they meet again, so they are one leak.
type lineage struct {
	steps map[*graphs.Step]bool
	leaks map[graphs.Output]bool
}

func lineageOf(step *graphs.Step) lineage {
	l := lineage{map[*graphs.Step]bool{}, map[graphs.Output]bool{}}
	l.add(step)
	return l
}

func (l lineage) add(step *graphs.Step) {
	for i, link := range step.Links {
		if step.Inputs[i].Spare || i > 0 && step.When != nil {
			continue // the step does not need an item here to go on
		}
		if link.Drops != graphs.DropsNone || link.From.Kind == flowunit.Condition {
			l.leaks[link.Output] = true
		}
		if !l.steps[link.From] {
			l.steps[link.From] = true
			l.add(link.From)
		}
	}
}

// herald publishes the events of rules, and keeps their counts for the pictures.
type herald struct {
	Events flowunit.In[*media.Events]
	wall   *Wall
	origin string
	format jsonline.Format
}

func (u *herald) Process(item flowunit.Item) error {
	events := u.Events.Get(item)
	for i := range events.List {
		e := &events.List[i]
		u.wall.Publish(Event{Time: e.Time, Kind: e.Kind, Source: e.Source, Line: u.format.AppendEvent(nil, e)})
	}
	u.wall.feeds.setRules(item.Source().Name, u.origin, events.Rules)
	return nil
}

// rule is a [media.Rule] as the page gets it.
type rule struct {
	Name    string           `json:"name"`
	Kind    string           `json:"kind"`
	Corners [][2]float32     `json:"corners"`
	Counts  map[string]int64 `json:"counts"`
}

// setRules copies a node's lines and zones over their last state, so that a viewer's first picture has them, and a frame needs no memory.
func (s *feeds) setRules(name, node string, rules []media.Rule) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := s.byName[name]
	if f == nil {
		return
	}
	kept := slices.Grow(f.rules[node][:0], len(rules))[:len(rules)]
	for i, r := range rules {
		counts := kept[i].Counts
		if clear(counts); counts == nil {
			counts = map[string]int64{}
		}
		maps.Copy(counts, r.Counts)
		kept[i] = rule{r.Name, r.Kind, append(kept[i].Corners[:0], r.Corners...), counts}
	}
	f.rules[node] = kept
}

func (f *feed) copyRules() (rules []rule) {
	for _, node := range slices.Sorted(maps.Keys(f.rules)) {
		for _, r := range f.rules[node] {
			rules = append(rules, rule{r.Name, r.Kind, slices.Clone(r.Corners), maps.Clone(r.Counts)})
		}
	}
	return rules
}

// forgetRules is for a new graph, which may lack the nodes that had them.
func (s *feeds) forgetRules() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.byName {
		clear(f.rules)
	}
}
