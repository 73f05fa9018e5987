package service_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/service"
)

func TestAReloadThatHangsIsToldAndHoldsNoCallerUp(t *testing.T) {
	r := start(t)
	released := make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	defer release()
	opening.Store(new(func(node *flowunit.Node) error { <-released; return node.Context.Err() }))
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	if err := r.Reload(ctx); !errors.Is(err, service.ErrUnavailable) {
		t.Errorf("past its deadline, got %v", err)
	}
	if err := r.Reload(t.Context()); !errors.Is(err, service.ErrConflict) {
		t.Errorf("the next got %v", err)
	}
	says := func(text string) {
		r.eventually(func() string { return map[bool]string{false: "no " + text}[strings.Contains(r.log.String(), text)] })
	}
	time.Sleep(service.Hung / 2)
	says("a reload has been opening")
	opening.Store(nil)
	release()
	says("was given up")
	r.eventually(func() string { return map[bool]string{true: "reloads are still refused"}[r.Reload(t.Context()) != nil] })
}

func TestDroppedHasOverflowToo(t *testing.T) {
	r := start(t)
	slow.Store(true)
	defer slow.Store(false)
	r.must(r.put("door", "loop:"+r.clip, "0"))
	r.eventually(func() string {
		families, err := r.Metrics().Gather()
		r.must(err)
		sum, overflow := 0.0, false
		for _, family := range families {
			for _, m := range family.GetMetric() {
				if family.GetName() == "frameloom_frames_dropped_total" {
					sum, overflow = sum+m.GetCounter().GetValue(), overflow || strings.Contains(m.String(), "overflow")
				}
			}
		}
		sources, _, err := r.Sources()
		r.must(err)
		return map[bool]string{false: "dropped lacks some of the metric"}[overflow && sum > 5 && float64(sources[0].Dropped) >= sum]
	})
}

func TestAReloadThatHangsIsReadyOnlyWhileTheOldGraphWorks(t *testing.T) {
	for name, keys := range map[string]string{"apart": "", "on the old node's thread": ", thread: 1"} {
		t.Run(name, func(t *testing.T) {
			r := startGraph(t, strings.Replace(graph, "unit: sink", "unit: sink"+keys, 1))
			r.must(r.put("door", "loop:"+r.clip, "0"))
			r.gives("door")
			begun, released := make(chan struct{}), make(chan struct{})
			defer close(released)
			opening.Store(new(func(node *flowunit.Node) error { close(begun); <-released; return node.Context.Err() }))
			go r.Reload(t.Context()) //nolint:errcheck // it is given up when the test ends
			<-begun
			if keys == "" {
				r.gives("door")
				r.must(r.Ready())
				return
			}
			time.Sleep(service.Hung)
			r.eventually(func() string { return map[bool]string{true: "it is ready, and analyses nothing"}[r.Ready() == nil] })
			if err := r.Ready(); !strings.Contains(err.Error(), "node sink is held up by a reload") {
				t.Error(err)
			}
		})
	}
}
