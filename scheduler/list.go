package scheduler

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/stream"
)

// list asks the sources for their streams, lets the sinks see those, and queues all but the ones whose results they have.
func (g *Graph) list() error {
	listed := make([][]*stream.Stream, len(g.sources))
	for i, s := range g.sources {
		var err error
		if listed[i], err = s.entries[0].step.List(); err != nil {
			return &NodeError{s.entries[0].step.Name, err}
		}
	}
	upstream := g.settings()
	for i, s := range g.sources {
		have := map[*stream.Stream]int{} // how many sinks have it
		for _, sink := range s.sinks {
			done, err := sink.step.Plan(flowunit.Plan{Streams: listed[i], Endless: s.endless, Settings: upstream[sink]})
			if err != nil {
				return &NodeError{sink.step.Name, err}
			}
			counted := map[*stream.Stream]bool{}
			for _, st := range done {
				if !counted[st] {
					counted[st] = true
					have[st]++
				}
			}
		}
		todo := slices.DeleteFunc(slices.Clone(listed[i]), func(st *stream.Stream) bool { return have[st] > 0 && have[st] == len(s.sinks) })
		g.engine.mu.Lock()
		g.stats.Streams += len(listed[i])
		g.stats.Skipped += len(listed[i]) - len(todo)
		for _, st := range todo {
			s.queue(st)
		}
		g.engine.mu.Unlock()
	}
	return nil
}

// settings gives each entry point a digest of all the nodes before it.
func (g *Graph) settings() map[*entry]string {
	upstream, digests := map[*entry]string{}, map[*entry]string{}
	for _, e := range g.entries {
		for _, ed := range e.in {
			upstream[e] += fmt.Sprint(digests[ed.from], ".", ed.Port, " ")
			if other := ed.from.source; other != e.source {
				upstream[e] += other.entries[0].step.Settings()
			}
		}
		if len(e.in) > 0 { // a source's own options only choose its streams
			digests[e] = fmt.Sprintf("%x", sha256.Sum256([]byte(upstream[e]+e.step.Settings()+e.step.WhenText)))
		}
	}
	return upstream
}
