// Package metrics holds one engine's Prometheus metrics.
package metrics

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

const prefix = "frameloom_"

// Set is the metrics that the engine itself keeps, and the registry that units add to.
type Set struct {
	Registry *prometheus.Registry

	SourceUp              *prometheus.GaugeVec
	NodeErrors, CopyBytes *prometheus.CounterVec
}

// New returns a set with a registry of its own.
func New() *Set {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	s := &Set{
		Registry: registry,
		SourceUp: with.NewGaugeVec(prometheus.GaugeOpts{Name: prefix + "source_up", Help: "1 while the source has a stream open."}, []string{"source"}),
	}
	s.NodeErrors, _ = s.Counter("node_errors_total", "Items and streams that failed at the node.", "node")
	s.CopyBytes, _ = s.Counter("device_copy_bytes_total", "Bytes copied between devices.", "from", "to")
	return s
}

// Counter returns the counter of that name, registering it if it is new.
func (s *Set) Counter(name, help string, labels ...string) (*prometheus.CounterVec, error) {
	counter := prometheus.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
	err := s.Registry.Register(counter)
	if known, ok := errors.AsType[prometheus.AlreadyRegisteredError](err); ok {
		if existing, ok := known.ExistingCollector.(*prometheus.CounterVec); ok {
			return existing, nil
		}
	}
	return counter, err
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
