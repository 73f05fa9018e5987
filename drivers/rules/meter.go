package rules

import (
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/frameloom/frameloom/flowunit"
)

// Prometheus takes a series' first sample as its start, so increase() misses whatever was counted before the first scrape.
// A rule's classes therefore have their series from the stream's start. A rule for all classes begins with the usual ones,
// since all of a model's would be hundreds of series, and gets any other when that first comes into view.
var usualClasses = classList{"person", "bicycle", "car", "motorcycle", "bus", "truck"}

// meters is an engine's metrics of rules. A series may have several users: files share a source, and graphs overlap in a reload.
type meters struct {
	crossings *prometheus.CounterVec
	objects   *prometheus.GaugeVec

	mu    sync.Mutex
	users map[series]int
}

// series names one. Only a line's has a direction.
type series struct{ source, rule, direction, class string }

func newMeters(node *flowunit.Node) (_ *meters, err error) {
	m := &meters{users: map[series]int{}}
	if m.crossings, err = node.Counter("line_crossings_total", "Objects that have crossed the line.", "source", "line", "direction", "class"); err != nil {
		return nil, err
	}
	m.objects, err = node.Metrics.Gauge("zone_objects", "Objects that are in the zone.", "source", "zone", "class")
	return m, err
}

func (m *meters) Close() error { return nil }

func (m *meters) add(s series, n float64) {
	if s.direction == "" {
		m.objects.WithLabelValues(s.source, s.rule, s.class).Add(n)
	} else {
		m.crossings.WithLabelValues(s.source, s.rule, s.direction, s.class).Add(n)
	}
}

// meter is one stream's part in them.
type meter struct {
	*meters
	source string
	live   bool
	// shares is what the stream has added to each series.
	shares map[series]float64
}

func (m *meters) open(source string, live bool) *meter {
	return &meter{meters: m, source: source, live: live, shares: map[series]float64{}}
}

// expect starts series at 0: those of each rule's classes or, if it has none, of these.
func (m *meter) expect(set ruleSet, classes classList) {
	begin := func(s shape, directions ...string) {
		if len(s.classes) == 0 {
			s.classes = classes
		}
		for _, class := range s.classes {
			for _, direction := range directions {
				m.count(s.name, direction, class, 0)
			}
		}
	}
	for _, l := range set.lines {
		begin(l.shape, "in", "out")
	}
	for _, z := range set.zones {
		begin(z.shape, "")
	}
}

// count changes a line's series or, with no direction, a zone's.
func (m *meter) count(rule, direction, class string, change float64) {
	s := series{m.source, rule, direction, strings.ToValidUTF8(class, "?")}
	if _, known := m.shares[s]; !known {
		m.mu.Lock()
		m.users[s]++
		m.mu.Unlock()
	}
	m.shares[s] += change
	m.add(s, change)
}

// close takes the stream's objects out of their zones. A camera's series go with their last user; those of files stay for the run.
func (m *meter) close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for s, share := range m.shares {
		if s.direction == "" {
			m.add(s, -share)
		}
		if m.users[s]--; m.users[s] > 0 {
			continue
		}
		if delete(m.users, s); m.live && s.direction == "" {
			m.objects.DeleteLabelValues(s.source, s.rule, s.class)
		} else if m.live {
			m.crossings.DeleteLabelValues(s.source, s.rule, s.direction, s.class)
		}
	}
}
