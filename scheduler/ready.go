package scheduler

import (
	"container/heap"
	"time"
)

// readySet holds the entry points that could run, both by priority and by age.
type readySet struct {
	byPriority     []*entry
	oldest, newest *entry
	turns          uint64
}

// readyLink is an entry point's place in the set.
type readyLink struct {
	listed       bool
	since        time.Duration
	turn         uint64
	heapIndex    int
	older, newer *entry
}

func (s *readySet) push(e *entry, now time.Duration) {
	if e.listed {
		return
	}
	s.turns++
	e.readyLink = readyLink{listed: true, since: now, turn: s.turns, older: s.newest}
	if s.newest == nil {
		s.oldest = e
	} else {
		s.newest.newer = e
	}
	s.newest = e
	heap.Push(s, e)
}

// pop takes the entry point that starves, else wish if that is ready, else the best by priority.
func (s *readySet) pop(now time.Duration, wish *entry) *entry {
	e := s.oldest
	if e == nil {
		return nil
	}
	if now-e.since <= Starvation {
		if e = s.byPriority[0]; wish != nil && wish.listed {
			e = wish
		}
	}
	heap.Remove(s, e.heapIndex)
	if e.older == nil {
		s.oldest = e.newer
	} else {
		e.older.newer = e.newer
	}
	if e.newer == nil {
		s.newest = e.older
	} else {
		e.newer.older = e.older
	}
	e.readyLink = readyLink{}
	return e
}

func (s *readySet) Len() int { return len(s.byPriority) }

func (s *readySet) Less(i, j int) bool {
	a, b := s.byPriority[i], s.byPriority[j]
	return a.priority < b.priority || a.priority == b.priority && a.turn < b.turn
}

func (s *readySet) Swap(i, j int) {
	h := s.byPriority
	h[i], h[j] = h[j], h[i]
	h[i].heapIndex, h[j].heapIndex = i, j
}

func (s *readySet) Push(value any) {
	e := value.(*entry)
	e.heapIndex = len(s.byPriority)
	s.byPriority = append(s.byPriority, e)
}

func (s *readySet) Pop() any {
	last := len(s.byPriority) - 1
	s.byPriority[last] = nil
	s.byPriority = s.byPriority[:last]
	return nil
}
