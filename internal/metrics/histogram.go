package metrics

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
)

// Histograms is a histogram for each value of a label. They are guarded by a
// lock that their user holds anyway, and so cost a fraction of the library's own.
type Histograms struct {
	desc   *prometheus.Desc
	bounds []float64
	lock   sync.Locker
	all    map[string]*Histogram
}

// Histogram counts samples. Hold its family's lock to use it.
type Histogram struct {
	bounds []float64
	counts []uint64 // the last is past every bound
	sum    float64
}

// Histograms registers a family of histograms.
func (s *Set) Histograms(name, help, label string, bounds []float64, lock sync.Locker) *Histograms {
	h := &Histograms{prometheus.NewDesc(prefix+name, help, []string{label}, nil), bounds, lock, map[string]*Histogram{}}
	s.Registry.MustRegister(h)
	return h
}

// Delete removes the histogram of a label's value. Hold the lock.
func (h *Histograms) Delete(value string) { delete(h.all, value) }

// Of returns the histogram of a label's value. Hold the lock.
func (h *Histograms) Of(value string) *Histogram {
	if h.all[value] == nil {
		h.all[value] = &Histogram{bounds: h.bounds, counts: make([]uint64, len(h.bounds)+1)}
	}
	return h.all[value]
}

// Add counts a sample some times.
func (h *Histogram) Add(sample float64, times int) {
	i := 0
	for i < len(h.bounds) && sample > h.bounds[i] {
		i++
	}
	h.counts[i] += uint64(times)
	h.sum += sample * float64(times)
}

// Describe implements [prometheus.Collector].
func (h *Histograms) Describe(out chan<- *prometheus.Desc) { out <- h.desc }

// Collect implements [prometheus.Collector].
func (h *Histograms) Collect(out chan<- prometheus.Metric) {
	for _, metric := range h.snapshot() {
		out <- metric
	}
}

func (h *Histograms) snapshot() (metrics []prometheus.Metric) {
	h.lock.Lock()
	defer h.lock.Unlock()
	for value, one := range h.all {
		buckets, total := map[float64]uint64{}, uint64(0)
		for i, count := range one.counts {
			if total += count; i < len(h.bounds) {
				buckets[h.bounds[i]] = total
			}
		}
		metrics = append(metrics, prometheus.MustNewConstHistogram(h.desc, total, one.sum, buckets, value))
	}
	return metrics
}
