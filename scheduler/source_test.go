package scheduler_test

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/scheduler"
	"github.com/frameloom/frameloom/stream"
)

func TestStreamsComeAndGoWithTheirOwnOptions(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		r.camera(endless)
		u := &struct {
			unit
			In    in
			Add   int `option:"add" per_stream:"true" max:"1000"`
			Fixed int `option:"fixed"`
		}{}
		u.ins = []*in{&u.In}
		r.add("out", streamKind, u, &u.unit, func(c call) error {
			r.record(c.stream(), c.sum()+flowunit.PerStream(c.Node(), c.Source(), &u.Add))
			return nil
		}).graph.With("add", 100)
		graph := r.start("src -> out")
		add := func(name, node, option, value string) error {
			return graph.AddStream("src", &stream.Stream{Name: name, Options: map[string]map[string]string{node: {option: value}}})
		}
		equal(r, "added", errors.Join(add("own", "out", "add", "200"), graph.AddStream("src", &stream.Stream{Name: "plain"})), nil)
		r.wantError(add("own", "out", "add", "1"), "already a stream")
		r.wantError(add("x", "out", "add", "1001"), "at most 1000")
		r.wantError(add("x", "out", "fixed", "1"), "the same for all streams")
		r.wantError(add("x", "oot", "add", "1"), `did you mean "out"`)
		r.wantError(graph.AddStream("out", &stream.Stream{}), "no source")

		time.Sleep(50 * time.Millisecond)
		equal(r, "removed", graph.RemoveStream(r.t.Context(), "src", "own"), nil)
		time.Sleep(90 * time.Millisecond)
		synctest.Wait()
		r.want("own", 200, 201)
		r.want("plain", 100, 101, 102, 103)
		equal(r, "end", r.ends["out/own"], flowunit.ErrClosed)
		r.wantError(graph.RemoveStream(r.t.Context(), "src", "own"), "no stream")
		graph.Close()
		r.finish(graph)
		equal(r, "adding too late", graph.AddStream("src", &stream.Stream{}), flowunit.ErrClosed)
	})
}

func TestLiveStreamStartsAgainAfterABackOff(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		began := time.Now()
		r.camera(endless)
		r.sink("out", streamKind, nil).start = func(*stream.Stream) (step, step, error) {
			r.record("starts", int(time.Since(began).Seconds()))
			return nil, nil, errBad
		}
		graph := r.start("src -> out")
		equal(r, "added", graph.AddStream("src", &stream.Stream{Name: "cam", Live: true}), nil)
		time.Sleep(100 * time.Second)
		equal(r, "removed", graph.RemoveStream(r.t.Context(), "src", "cam"), nil)
		time.Sleep(100 * time.Second)
		r.want("starts", 0, 1, 3, 7, 15, 31, 61, 91)
	})
}

func TestCamerasHaveSeriesUntilTheyAreGone(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		start := func(names ...string) *scheduler.Graph {
			r.camera(endless)
			r.sink("out", mapKind, func(c call) error {
				flowunit.Gauge{Name: "seen", Help: "Seen.", Labels: []string{"kind"}}.Set(c.Item, 1, "any")
				flowunit.Counter{Name: "calls_total", Help: "Calls."}.Add(c.Item, 1)
				return nil
			})
			graph := r.start("src -> out")
			for _, name := range names {
				equal(r, "added", graph.AddStream("src", &stream.Stream{Name: name, Live: true}), nil)
			}
			time.Sleep(50 * time.Millisecond)
			return graph
		}
		old := start("removed", "kept", "left behind")
		equal(r, "series", r.metric("seen"), 3)
		equal(r, "removed", old.RemoveStream(r.t.Context(), "src", "removed"), nil)
		equal(r, "series", r.metric("seen"), 2)
		current := start("kept")
		old.Close()
		r.finish(old)
		equal(r, "series", r.metric("seen"), 1)
		equal(r, "a sample for each call", r.metric("frame_latency_seconds"), r.metric("calls_total"))
		equal(r, "live streams", current.LiveStreams()[0].Name, "kept")
	})
}

func TestCallThatHangsBehindADroppingEdgeIsNoticed(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		r.camera(endless)
		r.sink("out", waiting, gated(nil, collect))
		graph := r.start("src -> out")
		equal(r, "added", graph.AddStream("src", &stream.Stream{Name: "cam", Live: true}), nil)
		time.Sleep(9 * time.Second)
		equal(r, "stuck", fmt.Sprint(graph.Stuck(10*time.Second), graph.Stuck(8*time.Second)), "[] [cam: stuck: its call has not returned (node out)]")
	})
}

func TestGraphThatMakesNoProgressSaysWhy(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		r.options.Log = slog.New(slog.NewTextHandler(writerFunc(r.note), nil))
		gate := make(chan struct{})
		r.fed(map[string]chan int{"idle": nil})
		r.source("busy", 50, "a")
		r.pipe("p", mapKind, relay)
		r.sink("out", waiting, gated(gate, collect))
		graph := r.start("busy -> p -> out")
		time.Sleep(scheduler.Patience - 1)
		r.wantLog("")
		time.Sleep(time.Hour)
		synctest.Wait()
		const want = "a: stuck: its call has not returned (node out)"
		equal(r, "one warning", len(r.log) == 1 && strings.Contains(r.log[0], want), true)
		equal(r, "stuck", fmt.Sprint(graph.Stuck(time.Minute)), "["+want+"]")
		close(gate)
		synctest.Wait()
		equal(r, "stuck afterwards", len(graph.Stuck(0)), 0)
	})
}

type writerFunc func(string)

func (w writerFunc) Write(text []byte) (int, error) {
	w(string(text))
	return len(text), nil
}

func TestIdleGraphDoesNotEvenReadTheClock(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		clock := &tickingClock{}
		r.options.Clock = clock
		r.fed(map[string]chan int{"a": nil})
		r.start()
		clock.advance(time.Hour)
		clock.ticks.Add(time.Hour.Milliseconds())
		clock.advance(time.Hour)
		before := clock.ticks.Load()
		clock.advance(time.Hour)
		equal(r, "readings", clock.ticks.Load(), before)
	})
}
