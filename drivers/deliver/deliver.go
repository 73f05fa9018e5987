// Package deliver has the units that send events elsewhere: mqtt, nats and webhook.
//
// Each is a transport, which only connects, sends and closes. The queue, the order and the retries are the courier's.
package deliver

import (
	"fmt"
	"strings"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/jsonline"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

// UnitFor returns the name of the unit that takes a URL as its option url. The error does not quote it.
func UnitFor(url string) (string, error) {
	scheme, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(url)), "://")
	for _, p := range []protocol{mqttProtocol, natsProtocol, webProtocol} {
		if scheme == p.plain || scheme == p.secure {
			return p.unit, nil
		}
	}
	return "", fmt.Errorf("events go to a URL that starts with %s; %s; or %s", mqttProtocol, natsProtocol, webProtocol)
}

func spec(p protocol, help string) flowunit.Spec {
	return flowunit.Spec{
		Name: p.unit, Kind: flowunit.Stream, Concurrent: true, PerSource: true, Tuning: flowunit.Tuning{Waits: true},
		Help: help + " Events arrive in order and at least once; under serve they wait on disk.",
	}
}

// sink is what the units share. Its edge never drops, and it keeps a camera's item for no longer than it takes to queue.
type sink struct {
	Events flowunit.In[*media.Events]

	Limit   int           `option:"limit" default:"100000" min:"1" help:"The most events that may wait. Beyond it a file waits for room, and a camera's new events are refused and counted."`
	Timeout time.Duration `option:"timeout" default:"10s" min:"0.01" help:"How long one attempt may take."`
	Drain   time.Duration `option:"drain" default:"10s" min:"0" help:"How long the end of a run waits without a delivery, before it reports what is left."`

	courier *courier
}

func (s *sink) open(node *flowunit.Node, to transport) (err error) {
	s.courier, err = newCourier(node, to, s)
	return err
}

func (s *sink) Start(st *stream.Stream) (flowunit.Processor, error) {
	var format jsonline.Format
	return flowunit.ProcessFunc(func(item flowunit.Item) (refused error) {
		list := s.Events.Get(item).List
		for i := range list {
			if err := s.courier.accept(format.AppendEvent(make([]byte, 0, 320), &list[i]), !st.Live); err != nil {
				refused = err
			}
		}
		return refused
	}), nil
}

func (s *sink) Close() error {
	if s.courier == nil {
		return nil
	}
	return s.courier.close()
}
