package flowunit

// Counter is a Prometheus counter, frameloom_NAME, with a series for each camera or source node:
//
//	flowunit.Counter{Name: "tall_total", Help: "Tall objects."}.Add(item, 1)
//
// A wrong name, or a wrong number of label values, fails the stream.
type Counter struct {
	Name, Help string
	// Labels are those besides source.
	Labels []string
}

// Gauge is the same for a value that may fall.
type Gauge Counter

// Add adds to the series of the item's source and the labels' values.
func (c Counter) Add(item Item, n float64, values ...string) {
	node := item.Node()
	vector, err := node.Metrics.Counter(c.Name, c.Help, append([]string{"source"}, c.Labels...)...)
	if err != nil {
		panic(err)
	}
	vector.WithLabelValues(labelValues(item, values)...).Add(n)
}

// Set sets the series of the item's source and the labels' values.
func (g Gauge) Set(item Item, value float64, values ...string) {
	vector, err := item.Node().Metrics.Gauge(g.Name, g.Help, append([]string{"source"}, g.Labels...)...)
	if err != nil {
		panic(err)
	}
	vector.WithLabelValues(labelValues(item, values)...).Set(value)
}

func labelValues(item Item, values []string) []string {
	return append([]string{item.Source().Label(item.Node().Source)}, values...)
}
