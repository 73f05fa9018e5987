// Package videotest runs the video units in tests, and asks ffmpeg and ffprobe what they should give.
package videotest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/scheduler"
	"github.com/frameloom/frameloom/stream"
)

// Main runs a package's tests, and fails if they leave a goroutine or a descriptor behind.
func Main(m *testing.M) {
	descriptors() // the first file that is opened also opens the runtime's poller
	before := descriptors()
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		if after := descriptors(); after > before {
			fmt.Fprintf(os.Stderr, "%d descriptors were left open\n", after-before)
			code = 1
		}
		os.Exit(code)
	}))
}

func descriptors() int {
	if null, err := os.Open(os.DevNull); err == nil {
		null.Close()
	}
	open, _ := os.ReadDir("/dev/fd")
	return len(open)
}

// Decoding returns a graph whose node "decode" gives the frames of some sources.
func Decoding(fps float64, sources ...string) *graphs.Graph {
	g := new(graphs.Graph)
	g.Add("source", "video_source").With("url", sources)
	g.Add("decode", "decode").With("fps", fps)
	g.Connect("source -> decode")
	return g
}

// Find adds a node "find" that gives the same objects for every decoded frame, or the error of fail, which may be nil.
func Find(g *graphs.Graph, fail func(flowunit.Item) error, objects ...media.Object) {
	g.AddValue("find", flowunit.Spec{Kind: flowunit.Map}, &finder{objects: objects, fail: fail})
	g.Connect("decode -> find")
}

type finder struct {
	Frames  flowunit.In[*media.Frame]
	Objects flowunit.Out[*media.Objects]

	objects []media.Object
	fail    func(flowunit.Item) error
}

func (f *finder) Process(item flowunit.Item) error {
	if f.fail != nil {
		if err := f.fail(item); err != nil {
			return err
		}
	}
	width, height := f.Frames.Get(item).Upright()
	f.Objects.Put(item, &media.Objects{Width: width, Height: height, List: f.objects})
	return nil
}

// Plan checks a graph that must be right.
func Plan(t testing.TB, g *graphs.Graph) *graphs.Plan {
	t.Helper()
	plan, err := g.Check(nil)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// Observe attaches an observer to an output that must exist.
func Observe[T any](t testing.TB, plan *graphs.Plan, output string, observer frameloom.Observer[T]) {
	t.Helper()
	if err := frameloom.Observe(plan, output, observer); err != nil {
		t.Fatal(err)
	}
}

// Runner runs plans. The zero value has two workers, and logs nothing.
type Runner struct {
	Workers int
	Log     *slog.Logger
	// During is called once the run has started.
	During func(*scheduler.Graph)
}

// Outcome is how a run went.
type Outcome struct {
	// Refusal is why it did not start.
	Refusal error
	Errors  []*stream.Error
	Stats   scheduler.Stats
}

// Run runs a plan to its end, and fails the test if device memory is still in use then.
func (r Runner) Run(t testing.TB, plan *graphs.Plan) (outcome Outcome) {
	t.Helper()
	if r.Workers == 0 {
		r.Workers = 2
	}
	if r.Log == nil {
		r.Log = slog.New(slog.DiscardHandler)
	}
	engine := frameloom.NewEngine(frameloom.Options{Workers: r.Workers, Log: r.Log})
	defer engine.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	run, err := engine.Start(ctx, plan, func(err *stream.Error) { outcome.Errors = append(outcome.Errors, err) })
	if err != nil {
		return Outcome{Refusal: err}
	}
	if r.During != nil {
		r.During(run)
	}
	if err := run.Wait(); ctx.Err() != nil || err != nil && !errors.Is(err, context.Canceled) && len(outcome.Errors) == 0 {
		t.Errorf("the run ended with %v, %v", err, ctx.Err())
	}
	outcome.Stats = run.Stats()
	families, err := engine.Metrics().Gather()
	if err != nil {
		t.Fatal(err)
	}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			if held := metric.GetGauge().GetValue(); family.GetName() == "frameloom_device_memory_bytes" && held != 0 {
				t.Errorf("%v bytes of device memory are still in use", held)
			}
		}
	}
	return outcome
}

// Clean fails the test unless the run went well.
func (o Outcome) Clean(t testing.TB) {
	t.Helper()
	if o.Refusal != nil || len(o.Errors) > 0 {
		t.Fatalf("refusal: %v; errors: %v", o.Refusal, o.Errors)
	}
}
