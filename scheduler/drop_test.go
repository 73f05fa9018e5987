package scheduler_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/stream"
)

func TestDroppingEdgeKeepsTheNewestAndLeavesGaps(t *testing.T) {
	inRig(t, 2, func(r *rig) {
		gate, a := make(chan struct{}), make(chan int)
		r.fed(map[string]chan int{"a": a})
		r.pipe("slow", waiting, gated(gate, relay))
		r.join("j", mapKind, relay)
		r.sink("out", mapKind, collect)
		r.ConnectDropping("src -> slow", 2)
		graph := r.start("slow -> j.in", "src -> j.b", "j -> out")
		for i := range 10 {
			a <- i
			synctest.Wait()
		}
		equal(r, "drops", r.metric("frames_dropped_total"), 7)
		close(gate)
		graph.Close()
		r.finish(graph)
		r.want("out/a", 0, 16, 18)
	})
}

// camera adds a source with an output that asks to drop for live streams. It gives an item every 40 ms.
func (r *rig) camera(length int) {
	u := &struct {
		unit
		Out out `live:"drop"`
	}{}
	u.outs = []*out{&u.Out}
	spec := flowunit.Spec{Kind: flowunit.Source, Concurrent: true, Tuning: flowunit.Tuning{Waits: true, Endless: true, Streams: 9}}
	r.add("src", spec, u, &u.unit, func(c call) error {
		time.Sleep(40 * time.Millisecond)
		return counter(length)(c)
	})
}

func slowly(d time.Duration, then step) step {
	return func(c call) error { time.Sleep(d); return then(c) }
}

func TestArmsThatMeetAgainDropTogether(t *testing.T) {
	for _, other := range []time.Duration{120, 70, 1} {
		inRig(t, 2, func(r *rig) {
			r.camera(100)
			work := func(c call) error { _ = collect(c); return relay(c) }
			r.pipe("p", waiting, slowly(120*time.Millisecond, work))
			r.pipe("q", waiting, slowly(other*time.Millisecond, work))
			r.join("j", mapKind, func(c call) error { r.record("j/"+c.stream(), c.sum()/2); return relay(c) })
			r.sink("quick", mapKind, collect)
			graph := r.start("src -> p -> j.in", "src -> q -> j.b", "src -> quick")
			equal(r, "added", graph.AddStream("src", &stream.Stream{Name: "live", Live: true}), nil)
			equal(r, "added", graph.AddStream("src", &stream.Stream{Name: "file"}), nil)
			time.Sleep(20 * time.Second)
			synctest.Wait()
			got := r.got["j/live"]
			r.want("p/live", got...)
			r.want("q/live", got...)
			if len(got) < 33 || len(got) > 38 || !slices.Contains(got, 99) {
				t.Errorf("the join got %v, want a third of the frames and the last", got)
			}
			r.want("quick/live", upTo(100)...) // it meets no other, so it drops by itself
			r.want("j/file", upTo(100)...)     // files wait
		})
	}
}

func TestWaitOverridesWhatAPortAsks(t *testing.T) {
	inRig(t, 1, func(r *rig) {
		r.camera(20)
		r.sink("out", waiting, slowly(time.Second, collect))
		r.ConnectDropping("src -> out", 1)
		r.Edges[0].Keys[1].Texts[0] = "wait"
		equal(r, "added", r.start().AddStream("src", &stream.Stream{Name: "live", Live: true}), nil)
		time.Sleep(25 * time.Second)
		r.want("out/live", upTo(20)...)
	})
}
