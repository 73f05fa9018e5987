package video

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/media"
)

type cameraMeters struct {
	up                                    prometheus.Gauge
	frames, reconnects, undecoded, behind prometheus.Counter
}

// cameraReader is one stream of a camera.
type cameraReader struct {
	*Camera
	source *source
	wake   chan struct{}
	begun  bool
}

func (s *source) read(c *Camera) (*cameraReader, error) {
	set, name := s.node.Metrics, c.spec.Name
	reconnects, err := s.node.Counter("source_reconnects_total", "Times that the camera has come back.", "source")
	if err != nil {
		return nil, err
	}
	r := &cameraReader{Camera: c, source: s, wake: make(chan struct{}, 1)}
	meters := &cameraMeters{
		up: set.SourceUp.WithLabelValues(name), frames: s.frames.WithLabelValues(name), reconnects: reconnects.WithLabelValues(name),
		undecoded: set.Dropped.WithLabelValues(name, "packets"), behind: set.Dropped.WithLabelValues(name, "behind"),
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.meters, c.readers = meters, append(c.readers, r); c.status.State == "up" {
		meters.up.Set(1)
	} else {
		meters.up.Set(0)
	}
	return r, nil
}

func (r *cameraReader) Process(item flowunit.Item) error {
	for !r.put(item) {
		select {
		case <-r.wake:
		case <-item.Stopping():
			return nil
		}
	}
	return nil
}

func (r *cameraReader) put(item flowunit.Item) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.readers[0] != r {
		return false
	}
	now := r.now()
	kept, live, ok := r.queue.take(now)
	if r.countDrops(); !ok {
		return false
	}
	if !r.begun { // nothing downstream has had reason to look yet
		r.begun, item.Source().Meta.(*media.Source).FrameRate = true, r.status.FrameRate
	}
	packet := kept.Native.(*ffmpeg.Packet).Clone()
	packet.Live = live
	item.SetAge(now - live.At)
	r.source.Packets.Put(item, packet)
	return true
}

func (r *cameraReader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.readers[0] == r {
		r.queue.rewind()
	}
	r.readers = slices.DeleteFunc(r.readers, func(other *cameraReader) bool { return other == r })
	r.wakeReader()
	return nil
}
