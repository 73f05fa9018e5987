// Package metrics holds one engine's Prometheus metrics.
package metrics

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
)

const prefix = "frameloom_"

// Set is the metrics that several parts keep, and the registry that units add to.
type Set struct {
	Registry *prometheus.Registry

	SourceUp                       *prometheus.GaugeVec
	NodeErrors, CopyBytes, Dropped *prometheus.CounterVec

	families sync.Map // of counters and gauges, by name
}

type family struct {
	vector
	labels []string
}

type vector interface {
	prometheus.Collector
	DeletePartialMatch(prometheus.Labels) int
}

// New returns a set with a registry of its own.
func New() *Set {
	s := &Set{Registry: prometheus.NewRegistry()}
	s.Registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	s.SourceUp, _ = s.Gauge("source_up", "1 while a camera is delivering, or another source has a stream open.", "source")
	s.NodeErrors, _ = s.Counter("node_errors_total", "Items and streams that failed at the node.", "node")
	s.CopyBytes, _ = s.Counter("device_copy_bytes_total", "Bytes copied between devices.", "from", "to")
	s.Dropped, _ = s.Counter("frames_dropped_total", "Frames that were given up, to keep a live stream current.", "source", "reason")
	return s
}

// Counter returns the counter of that name, registering it if it is new.
func (s *Set) Counter(name, help string, labels ...string) (*prometheus.CounterVec, error) {
	return register(s, name, labels, func() *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
	})
}

// Gauge is Counter for a gauge.
func (s *Set) Gauge(name, help string, labels ...string) (*prometheus.GaugeVec, error) {
	return register(s, name, labels, func() *prometheus.GaugeVec {
		return prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: prefix + name, Help: help}, labels)
	})
}

func register[V vector](s *Set, name string, labels []string, create func() V) (none V, _ error) {
	known, ok := s.families.Load(name)
	if !ok {
		var fresh vector = create()
		err := s.Registry.Register(fresh)
		if raced, ok := errors.AsType[prometheus.AlreadyRegisteredError](err); ok {
			if fresh, ok = raced.ExistingCollector.(vector); ok {
				err = nil
			}
		}
		if err != nil {
			return none, fmt.Errorf("metric %s: %w", prefix+name, err)
		}
		known, _ = s.families.LoadOrStore(name, family{fresh, slices.Clone(labels)})
	}
	if v, ok := known.(family).vector.(V); ok && slices.Equal(labels, known.(family).labels) {
		return v, nil
	}
	return none, fmt.Errorf("there is already a metric %s of another type or with other labels", prefix+name)
}

// Forget removes every counter's and gauge's series of a source.
func (s *Set) Forget(source string) {
	for _, known := range s.families.Range {
		known.(family).DeletePartialMatch(prometheus.Labels{"source": source})
	}
}

// Sampled registers a gauge that read works out at each scrape, a value for each value of label.
func (s *Set) Sampled(name, help, label string, read func() map[string]float64) {
	s.Registry.MustRegister(sampled{prometheus.NewDesc(prefix+name, help, []string{label}, nil), read})
}

type sampled struct {
	desc *prometheus.Desc
	read func() map[string]float64
}

func (s sampled) Describe(out chan<- *prometheus.Desc) { out <- s.desc }

func (s sampled) Collect(out chan<- prometheus.Metric) {
	for label, value := range s.read() {
		out <- prometheus.MustNewConstMetric(s.desc, prometheus.GaugeValue, value, label)
	}
}
