package scheduler_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"

	"github.com/frameloom/frameloom/device"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/scheduler"
	"github.com/frameloom/frameloom/stream"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	errBad = errors.New("bad")

	mapKind      = flowunit.Spec{Kind: flowunit.Map}
	streamKind   = flowunit.Spec{Kind: flowunit.Stream}
	freeKind     = flowunit.Spec{Kind: flowunit.FreeStream}
	ifKind       = flowunit.Spec{Kind: flowunit.Condition}
	expandKind   = flowunit.Spec{Kind: flowunit.Expand}
	collapseKind = flowunit.Spec{Kind: flowunit.Collapse}
	// waiting is for a unit that a test blocks.
	waiting = flowunit.Spec{Kind: flowunit.Stream, Concurrent: true, Tuning: flowunit.Tuning{Waits: true}}
)

// endless is the length of a stream that never ends.
const endless = -1

// rig builds and runs a graph of test units, and accounts for every payload.
type rig struct {
	graphs.Graph
	t       testing.TB
	options scheduler.Options
	engine  *scheduler.Engine
	live    atomic.Int64 // payloads, open nodes and stream states

	mu     sync.Mutex
	got    map[string][]int // by "sink/stream"
	ends   map[string]error
	log    []string
	errors []*stream.Error
}

// inRig runs a test in a bubble, where synctest.Wait waits until the graph can
// do no more and a deadlock fails at once. Afterwards nothing may be left.
func inRig(t *testing.T, workers int, test func(r *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, got: map[string][]int{}, ends: map[string]error{}}
		r.options = scheduler.Options{Workers: workers, Log: slog.New(slog.DiscardHandler)}
		defer func() {
			if r.engine == nil {
				return
			}
			r.engine.Close()
			if live, bytes := r.live.Load(), r.metric("device_memory_bytes"); live != 0 || bytes != 0 {
				t.Errorf("%d things and %v bytes were not released", live, bytes)
			}
		}()
		test(r)
	})
}

// plan checks the graph so far, and starts a new one.
func (r *rig) plan(chains ...string) *graphs.Plan {
	r.t.Helper()
	r.Connect(chains...)
	plan, err := r.Check(nil)
	if err != nil {
		r.t.Fatal(err)
	}
	r.Graph = graphs.Graph{}
	return plan
}

func (r *rig) tryStart(plan *graphs.Plan) (*scheduler.Graph, error) {
	if r.engine == nil {
		r.engine = scheduler.NewEngine(r.options)
	}
	return r.engine.Start(context.Background(), plan, func(err *stream.Error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.errors = append(r.errors, err)
	})
}

func (r *rig) start(chains ...string) *scheduler.Graph {
	r.t.Helper()
	run, err := r.tryStart(r.plan(chains...))
	if err != nil {
		r.t.Fatal(err)
	}
	return run
}

func (r *rig) finish(run *scheduler.Graph) {
	r.t.Helper()
	if err := run.Wait(); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) run(chains ...string) {
	r.t.Helper()
	r.finish(r.start(chains...))
}

func (r *rig) note(event string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.log = append(r.log, event)
}

func (r *rig) record(key string, n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.got[key] = append(r.got[key], n)
}

func (r *rig) want(key string, want ...int) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if got := r.got[key]; !slices.Equal(got, want) {
		r.t.Errorf("%s got %v, want %v", key, got, want)
	}
}

func (r *rig) wantLog(want string) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if got := strings.Join(r.log, ", "); got != want {
		r.t.Errorf("got %q, want %q", got, want)
	}
}

func (r *rig) wantError(err error, parts ...string) {
	r.t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			r.t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func equal[T comparable](r *rig, what string, got, want T) {
	r.t.Helper()
	if got != want {
		r.t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// metric sums a metric over its labels; a histogram gives its number of samples.
func (r *rig) metric(name string) (sum float64) {
	families, err := r.engine.Metrics().Gather()
	if err != nil {
		r.t.Fatal(err)
	}
	for _, family := range families {
		if family.GetName() != "frameloom_"+name {
			continue
		}
		for _, m := range family.GetMetric() {
			sum += m.GetGauge().GetValue() + m.GetCounter().GetValue() + float64(m.GetHistogram().GetSampleCount())
		}
	}
	return sum
}

func upTo(n int) []int {
	list := make([]int, n)
	for i := range list {
		list[i] = i
	}
	return list
}

// box is a number with pooled memory. It notices a use after release, and a second release.
type box struct {
	device.Memory
	n    int
	live *atomic.Int64
}

func (r *rig) box(on device.Device, n int) *box {
	block, err := on.Alloc(8)
	if err != nil {
		panic(err)
	}
	r.live.Add(1)
	return &box{block, n, &r.live}
}

func (b *box) value() int {
	if b.Memory.Device == nil {
		panic("the box has been released")
	}
	return b.n
}

func (b *box) Device() device.Device { return b.Memory.Device }
func (b *box) Size() int             { return b.Memory.Size }
func (b *box) ReadOnly() bool        { return b.Borrowed }

func (b *box) Release() {
	b.value()
	b.live.Add(-1)
	b.Memory.Release()
}

func (b *box) CopyTo(dst device.Device) (device.Payload, device.Event, error) {
	block, event, err := b.Memory.CopyTo(dst)
	if err != nil {
		return nil, nil, err
	}
	b.live.Add(1)
	return &box{block, b.value(), b.live}, event, nil
}
