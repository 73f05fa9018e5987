package service

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/frameloom/frameloom/internal/fleet"
)

// surveyFor is how long other workers may take to say how they are doing.
const surveyFor = 1500 * time.Millisecond

const noRoom = "no worker has room for it; start another, or raise --capacity"

// Worker is what may be shown of a process of a fleet.
type Worker struct {
	fleet.Worker
	// Self marks the one that answers.
	Self    bool `json:"self"`
	Cameras int  `json:"cameras"`
	// State is ready, unready or silent. Problem says why it is not ready.
	State string `json:"state"`
}

// report is what a worker says of itself.
type report struct {
	Sources map[string]*Source
	Problem string
	Graph   uint64
}

// Workers returns those of the fleet, by name: none for a lone service.
func (s *Service) Workers() ([]Worker, error) {
	workers := []Worker{}
	view, err := s.view()
	if err != nil || s.member.Alone() {
		return workers, err
	}
	reports, counts := s.survey(view, false), map[string]int{}
	for _, c := range view.Cameras {
		counts[c.Worker]++
	}
	for _, listed := range view.Workers {
		w := Worker{Worker: listed, Self: listed.ID == s.member.ID, Cameras: counts[listed.ID], State: "unready"}
		said, answers := reports[w.ID]
		switch w.Name, w.Problem = view.Label(w.ID), cmp.Or(w.Problem, said.Problem); {
		case !answers:
			w.State, w.Problem = "silent", "it does not answer; if that lasts, its cameras go to others"
		case w.Problem != "":
		case said.Graph < view.Graph.Revision:
			w.Problem = "it is opening the fleet's new graph, and runs the old one meanwhile"
		default:
			w.State = "ready"
		}
		workers = append(workers, w)
	}
	slices.SortFunc(workers, func(a, b Worker) int { return strings.Compare(a.Name, b.Name) })
	return workers, nil
}

// survey returns the reports of the workers that answer. Nothing of the kind is sent unless somebody asks.
func (s *Service) survey(view *fleet.View, cameras bool) map[string]report {
	ctx, cancel := context.WithTimeout(context.Background(), surveyFor)
	defer cancel()
	return s.reports.Each(ctx, view.Workers, cameras)
}

// report says how this worker's cameras are doing, or else how it is itself.
func (s *Service) report(_ context.Context, ofCameras bool) report {
	s.mu.Lock()
	cameras, said := maps.Clone(s.cameras), report{Graph: s.tried, Sources: map[string]*Source{}}
	var leaving map[string]chan struct{}
	if s.current != nil {
		leaving = maps.Clone(s.current.leaving)
	}
	s.mu.Unlock()
	if ofCameras {
		dropped := s.dropped()
		for name, e := range cameras {
			said.Sources[name] = s.describe(name, e, leaving[name] != nil, dropped[name])
		}
	} else if err := s.Ready(); err != nil {
		said.Problem = err.Error()
	}
	return said
}

// unplaced returns, in order, the cameras that nobody has room for, if this worker is the one that speaks of them: the first that is fit.
func (s *Service) unplaced() (names []string) {
	view, err := s.view()
	if err != nil {
		return nil
	}
	if first := slices.IndexFunc(view.Workers, func(w fleet.Worker) bool { return w.Problem == "" }); first < 0 || view.Workers[first].ID != s.member.ID {
		return nil
	}
	for name, c := range view.Cameras {
		if c.Worker == "" && !c.Moving {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// tellUnplaced tells of the cameras that have been left without a worker since the last look, and returns all that are.
func (s *Service) tellUnplaced(told []string) []string {
	all := s.unplaced()
	news := slices.DeleteFunc(slices.Clone(all), func(name string) bool { _, old := slices.BinarySearch(told, name); return old })
	if len(news) > 0 {
		message := "the stored camera is not running"
		if len(news) > 1 {
			message = fmt.Sprintf("this and %d more stored cameras are not running", len(news)-1)
		}
		s.tell(slog.LevelWarn, "down", news[0], message, noRoom)
	}
	return all
}
