package scheduler

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/metrics"
	"github.com/frameloom/frameloom/stream"
)

// Span is one call, for a trace. Its times are on the engine's clock.
type Span struct {
	Node string
	// Thread is empty for a call that waits, which has no thread of its own.
	Thread string
	// First is the place of the first of the call's Items, and Frame its frame.
	First stream.Lineage
	Frame int64
	Items int
	// Ready is when the call could have begun. Copying is the part of Start to End spent moving its inputs.
	Ready, Start, End, Copying time.Duration
}

type meters struct {
	*metrics.Set
	latency, processTime, batchSize *metrics.Histograms
}

// Metrics returns the engine's metrics, for promhttp.HandlerFor.
func (e *Engine) Metrics() prometheus.Gatherer { return e.meters.Registry }

func (e *Engine) register() {
	set := metrics.New()
	e.meters = meters{
		Set: set,
		latency: set.Histograms("frame_latency_seconds", "Time from a frame's arrival until the last sink has it.",
			"source", prometheus.ExponentialBuckets(0.001, 2, 15), &e.mu),
		processTime: set.Histograms("node_process_seconds", "Time that one call of the node took.",
			"node", prometheus.ExponentialBuckets(0.00001, 3, 13), &e.mu),
		batchSize: set.Histograms("node_batch_size", "Items in one call of the node.",
			"node", prometheus.ExponentialBuckets(1, 2, 8), &e.mu),
	}
	set.Sampled("device_memory_bytes", "Pooled memory in use.", "device", e.memoryInUse)
	set.Sampled("edge_queue_length", "Buffers that wait on the edge, over all streams.", "edge", e.queueLengths)
}

func (e *Engine) memoryInUse() map[string]float64 {
	bytes := map[string]float64{}
	for _, d := range e.devices.all() {
		bytes[d.Name()] = float64(d.InUse())
	}
	return bytes
}

func (e *Engine) queueLengths() map[string]float64 {
	e.mu.Lock()
	defer e.mu.Unlock()
	lengths := map[string]float64{}
	for g := range e.graphs {
		if !g.launched {
			continue
		}
		for _, en := range g.entries {
			if en.step.Role == graphs.Observer {
				continue
			}
			for _, ed := range en.in {
				lengths[ed.name] += float64(ed.length())
			}
		}
	}
	return lengths
}

// length is the number of buffers on the edge, over all streams.
func (ed *edge) length() (length int) {
	for f := range ed.to.source.flows {
		length += f.lanes[ed.to.index].queued(ed)
	}
	return length
}

// meter returns the latency histogram of a stream that is beginning. A camera's source_up is its source's to keep.
func (s *source) meter(st *stream.Stream) *metrics.Histogram {
	meters := s.graph.engine.meters
	if !st.Live && s.up == nil {
		s.up = meters.SourceUp.WithLabelValues(s.name())
	}
	return meters.latency.Of(st.Label(s.name()))
}

// forgetCameras removes the series of a graph's cameras, but for those that another graph has taken over.
func (e *Engine) forgetCameras(cameras []*stream.Stream) {
	kept := map[string]bool{}
	for g := range e.graphs {
		for _, st := range g.liveStreams() {
			kept[st.Name] = true
		}
	}
	for _, st := range cameras {
		if !kept[st.Name] {
			e.meters.forget(st.Name)
		}
	}
}

// forget removes the series of a camera.
func (m meters) forget(camera string) {
	m.latency.Delete(camera)
	m.Forget(camera)
}
