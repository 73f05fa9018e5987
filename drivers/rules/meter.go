package rules

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/frameloom/frameloom/flowunit"
)

// Prometheus takes a series' first sample as its start, so increase() misses whatever was counted before the first scrape.
// A rule's classes therefore have their series from the stream's start. A rule for all classes cannot know them: it begins with
// the usual ones, and on a camera the series of any other stays at 0 for Prometheus's default scrape interval, and then catches up.
var usualClasses = classList{"person", "bicycle", "car", "motorcycle", "bus", "truck"}

const firstScrape = time.Minute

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
	now    time.Duration
	// shares is what the stream has added to each series, or is about to.
	shares map[series]float64
	// young has the series that stay at 0 for now, the oldest first.
	young []youngSeries
}

type youngSeries struct {
	series
	until time.Duration
}

func (m *meters) open(source string, live bool, set ruleSet) *meter {
	own := &meter{meters: m, source: source, live: live, shares: map[series]float64{}}
	begin := func(s shape, directions ...string) {
		if len(s.classes) == 0 {
			s.classes = usualClasses
		}
		for _, class := range s.classes {
			for _, direction := range directions {
				own.use(s.name, direction, class)
			}
		}
	}
	for _, l := range set.lines {
		begin(l.shape, "in", "out")
	}
	for _, z := range set.zones {
		begin(z.shape, "")
	}
	return own
}

// use makes sure that a series exists, and reports whether nobody had it.
func (m *meter) use(rule, direction, class string) (s series, fresh bool) {
	s = series{m.source, rule, direction, strings.ToValidUTF8(class, "?")}
	if _, known := m.shares[s]; known {
		return s, false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.shares[s] = 0
	m.users[s]++
	m.add(s, 0)
	return s, m.users[s] == 1
}

func (m *meter) cross(line, direction, class string) {
	s, fresh := m.use(line, direction, class)
	if fresh && m.live {
		m.young = append(m.young, youngSeries{s, m.now + firstScrape})
	}
	if m.shares[s]++; !slices.ContainsFunc(m.young, func(y youngSeries) bool { return y.series == s }) {
		m.add(s, 1)
	}
}

func (m *meter) occupy(zone, class string, change float64) {
	s, _ := m.use(zone, "", class)
	m.shares[s] += change
	m.add(s, change)
}

func (m *meter) advance(now time.Duration) {
	for m.now = now; len(m.young) > 0 && m.young[0].until <= now; m.young = m.young[1:] {
		m.add(m.young[0].series, m.shares[m.young[0].series])
	}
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
