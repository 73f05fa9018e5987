package service

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/frameloom/frameloom/graphs"
)

// tellStrays names the events in the outbox that no node of a graph will deliver, once the graph before it, if any, has ended.
func (s *Service) tellStrays(plan *graphs.Plan, before *running) {
	if before != nil {
		<-before.graph.Done()
	}
	if !s.store.HasOutbox() {
		return
	}
	counts, _ := s.store.Outbox().Holding(s.stopping) // the nodes that use the outbox report its failures
	for _, step := range plan.Steps {
		delete(counts, step.Node)
	}
	for _, node := range slices.Sorted(maps.Keys(counts)) {
		text := fmt.Sprintf("the graph has no node %s; its undelivered events (%d) are kept until it has one again", node, counts[node])
		s.tell(slog.LevelWarn, "error", "", text, "")
	}
}
