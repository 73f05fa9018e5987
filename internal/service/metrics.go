package service

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
)

const upMetric, droppedMetric = "frameloom_source_up", "frameloom_frames_dropped_total"

// Metrics returns those of the engine, and source_up as 0 for the stored cameras that it has not been given.
func (s *Service) Metrics() prometheus.Gatherer { return prometheus.GathererFunc(s.gather) }

func (s *Service) gather() ([]*dto.MetricFamily, error) {
	families, err := s.engine.Metrics().Gather()
	_, cameras := s.snapshot()
	up := familyOf(families, upMetric)
	idle := s.unplaced()
	for name, e := range cameras {
		if e.refused != nil {
			idle = append(idle, name)
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(idle))) {
		if slices.ContainsFunc(up.GetMetric(), func(m *dto.Metric) bool { return sourceOf(m) == name }) {
			continue
		}
		if up == nil {
			up = &dto.MetricFamily{Name: new(upMetric), Help: new("1 while a camera is delivering."), Type: dto.MetricType_GAUGE.Enum()}
			families = append(families, up)
		}
		up.Metric = append(up.Metric, &dto.Metric{Label: []*dto.LabelPair{{Name: new("source"), Value: &name}}, Gauge: &dto.Gauge{Value: new(0.0)}})
	}
	return families, err
}

// dropped returns the frames that each camera has given up, for whatever reason.
func (s *Service) dropped() map[string]int64 {
	families, _ := s.engine.Metrics().Gather() // it returns all that it could gather
	sums := map[string]int64{}
	for _, m := range familyOf(families, droppedMetric).GetMetric() {
		sums[sourceOf(m)] += int64(m.GetCounter().GetValue())
	}
	return sums
}

func familyOf(families []*dto.MetricFamily, name string) *dto.MetricFamily {
	for _, family := range families {
		if family.GetName() == name {
			return family
		}
	}
	return nil
}

func sourceOf(m *dto.Metric) string {
	for _, label := range m.GetLabel() {
		if label.GetName() == "source" {
			return label.GetValue()
		}
	}
	return ""
}
