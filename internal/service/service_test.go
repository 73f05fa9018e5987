package service_test

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	_ "github.com/frameloom/frameloom/drivers/video"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/cameratest"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/service"
	"github.com/frameloom/frameloom/internal/state"
	"github.com/frameloom/frameloom/internal/wall"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/scheduler"
)

func TestMain(m *testing.M) {
	flowunit.Register[sink](flowunit.Spec{Name: "sink"})
	goleak.VerifyTestMain(m)
}

// What the sinks of the running test have seen, and what their Open does first.
var (
	slow    atomic.Bool
	frames  sync.Map // of *atomic.Int64, by camera
	loads   atomic.Int64
	opening atomic.Pointer[func(*flowunit.Node) error]
)

func framesOf(camera string) *atomic.Int64 {
	count, _ := frames.LoadOrStore(camera, new(atomic.Int64))
	return count.(*atomic.Int64)
}

type model struct{}

func (model) Close() error { return nil }

type sink struct {
	In flowunit.In[*media.Frame] `live:"drop,1"`
}

func (*sink) Open(node *flowunit.Node) error {
	if first := opening.Load(); first != nil {
		return (*first)(node)
	}
	_, err := flowunit.Share(node, "model", func() (model, error) { loads.Add(1); return model{}, nil })
	return err
}

func (*sink) Process(item flowunit.Item) error {
	framesOf(item.Source().Name).Add(1)
	if slow.Load() {
		time.Sleep(300 * time.Millisecond)
	}
	return nil
}

const graph = `params: {fps: {default: 0, per_source: true}}
nodes:
  camera: {unit: video_source}
  decode: {unit: decode, with: {fps: "${fps}"}}
  sink: {unit: sink}
edges: [camera -> decode -> sink]
`

type rig struct {
	*service.Service
	*testing.T
	clip string
	log  fixture.Log
	stop func() error
}

func start(t *testing.T) *rig { return startGraph(t, graph) }

func startGraph(t *testing.T, graph string) *rig {
	loads.Store(0)
	opening.Store(nil)
	r := &rig{T: t, clip: cameratest.Clip(t, 160, 120, 25)}
	quiet := slog.New(slog.DiscardHandler)
	var err error
	r.Service, err = service.New(service.Config{
		Load: func() (*graphs.Plan, error) {
			g, err := graphs.Parse("", []byte(graph))
			if err != nil {
				return nil, err
			}
			return g.Check(nil)
		},
		Engine: scheduler.Options{Workers: 2, Log: quiet}, Data: t.TempDir(), Files: filepath.Dir(r.clip), MaxCameras: 8, Wall: wall.New(),
		Log: slog.New(slog.NewTextHandler(&r.log, nil)),
	})
	r.must(err)
	r.stop = sync.OnceValue(func() error { return r.Close(5 * time.Second) })
	t.Cleanup(func() { r.must(r.stop()) })
	r.must(r.Start())
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) put(name, url, fps string) error {
	_, _, err := r.Put(r.Context(), name, state.Camera{URL: url, Params: map[string]string{"fps": fps}})
	return err
}

func (r *rig) eventually(wrong func() string) {
	r.Helper()
	for deadline := time.Now().Add(10 * time.Second); wrong() != ""; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatal(wrong())
		}
	}
}

func (r *rig) gives(name string) {
	r.Helper()
	before := framesOf(name).Load()
	r.eventually(func() string { return map[bool]string{true: "no frame of " + name}[framesOf(name).Load() == before] })
}

type usage struct{ goroutines, descriptors, series, heap, resident int }

func (r *rig) usage() (u usage) {
	families, err := r.Metrics().Gather()
	r.must(err)
	for _, family := range families {
		if strings.HasPrefix(family.GetName(), "frameloom_") {
			u.series += len(family.GetMetric())
		}
	}
	open, err := os.ReadDir("/proc/self/fd")
	r.must(err)
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	_, err = fmt.Sscan(string(fixture.Read(r, "/proc/self/statm")), new(int), &u.resident)
	r.must(err)
	u.goroutines, u.descriptors, u.heap, u.resident = runtime.NumGoroutine(), len(open), int(stats.HeapAlloc), u.resident*os.Getpagesize()
	return u
}

func TestAddingAndRemovingLeavesNothingBehind(t *testing.T) {
	r := start(t)
	live := cameratest.Start(t, cameratest.Options{}).Publish("steady", r.clip).URL
	r.must(errors.Join(r.put("one", live, "0"), r.put("two", live, "0")))
	r.gives("one")
	r.gives("two")
	churn := func(from, to int) {
		for i := from; i < to; i++ {
			name := fmt.Sprint("camera ", i)
			if i%5 == 0 { // removed at any point of connecting
				r.must(r.put(name, live, "0"))
				time.Sleep(time.Duration(i%50) * 100 * time.Microsecond)
			} else {
				r.must(r.put(name, "loop:"+r.clip, "0"))
				r.gives(name)
			}
			r.must(r.Delete(t.Context(), name))
		}
	}
	series := r.usage().series
	churn(0, 100) // pools fill
	before := r.usage()
	churn(100, 600)
	r.eventually(func() string {
		now := r.usage() // of the heap, the cameras' stream and the journal each grow a buffer of 1 MiB
		if now.series != series || now.goroutines > before.goroutines+2 || now.descriptors > before.descriptors+2 ||
			now.heap > before.heap+4<<20 || now.resident > before.resident*3/2 {
			return fmt.Sprintf("%+v became %+v", before, now)
		}
		return ""
	})
	t.Logf("%+v became %+v", before, r.usage())
	r.gives("one")
	sources, _, err := r.Sources()
	if r.must(err); len(sources) != 2 || sources[0].Reconnects+sources[1].Reconnects > 0 {
		t.Errorf("the others were disturbed: %+v", sources)
	}
}

func TestChangesAndReloadsAtOnceEndInOneState(t *testing.T) {
	r := start(t)
	series := r.usage().series
	urls := []string{"loop:" + r.clip, "loop:" + fixture.Write(t, filepath.Join(filepath.Dir(r.clip), "other.mp4"), fixture.Read(t, r.clip))}
	var all sync.WaitGroup
	for range 6 {
		all.Go(func() {
			for range 80 {
				var err error
				switch name := fmt.Sprint(rand.N(3)); rand.N(8) {
				case 0:
					err = r.Reload(t.Context())
				case 1, 2:
					err = r.Delete(t.Context(), name)
				default:
					err = r.put(name, urls[rand.N(2)], fmt.Sprint(10+rand.N(2)))
				}
				if err != nil && !errors.Is(err, service.ErrNotFound) && !errors.Is(err, service.ErrConflict) {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
	sources, _, err := r.Sources()
	r.must(err)
	for _, source := range sources {
		r.gives(source.Name)
		r.must(r.Delete(t.Context(), source.Name))
	}
	r.eventually(func() string {
		return map[bool]string{true: "a removed camera still has series"}[r.usage().series != series]
	})
	if r.must(r.Ready()); loads.Load() != 1 {
		t.Errorf("the model was loaded %d times", loads.Load())
	}
}

func TestASlowReloadBlocksNeitherChangesNorStopping(t *testing.T) {
	r := start(t)
	begun, reloaded := make(chan struct{}), make(chan error)
	opening.Store(new(func(node *flowunit.Node) error {
		close(begun)
		<-node.Context.Done()
		return node.Context.Err()
	}))
	go func() { reloaded <- r.Reload(t.Context()) }()
	<-begun
	r.must(r.put("door", "loop:"+r.clip, "0"))
	r.gives("door")
	r.must(errors.Join(r.Ready(), r.stop()))
	for _, err := range []error{<-reloaded, r.Ready(), r.put("late", "loop:"+r.clip, "0"), r.Reload(t.Context())} {
		if !errors.Is(err, service.ErrUnavailable) {
			t.Errorf("got %v from a service that has stopped", err)
		}
	}
}
