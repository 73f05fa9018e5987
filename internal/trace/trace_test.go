package trace_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/frameloom/frameloom/internal/trace"
	"github.com/frameloom/frameloom/scheduler"
	"github.com/frameloom/frameloom/stream"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type event struct {
	Ph, Cat, Name string
	Tid           int
	Ts, Dur       float64
	Args          struct {
		Name, Source string
		Frame        int
	}
}

// read returns a trace's slices by category, and its tracks' names, having checked that no slices overlap.
func read(t *testing.T, path string) (map[string][]event, map[int]string) {
	t.Helper()
	text, err := os.ReadFile(path)
	var file struct{ TraceEvents []event }
	if err := cmp.Or(err, json.Unmarshal(text, &file)); err != nil {
		t.Fatal(err)
	}
	slices.SortStableFunc(file.TraceEvents, func(a, b event) int { return cmp.Or(cmp.Compare(a.Ts, b.Ts), cmp.Compare(a.Dur, b.Dur)) })
	found, names, ends := map[string][]event{}, map[int]string{}, map[int]float64{}
	for _, e := range file.TraceEvents {
		if e.Ph == "M" {
			names[e.Tid] = e.Args.Name
			continue
		}
		if e.Ts < ends[e.Tid] {
			t.Fatalf("%+v overlaps a slice that ends at %f", e, ends[e.Tid])
		}
		found[e.Cat], ends[e.Tid] = append(found[e.Cat], e), e.Ts+e.Dur
	}
	return found, names
}

const oddName = "a \"b\"\\\n\u00e9.mp4"

func call(source string, at time.Duration) scheduler.Span {
	part := stream.Lineage{Stream: &stream.Stream{Name: source}}.Expand(nil)
	return scheduler.Span{
		Node: "find/infer", Thread: "worker 1", First: stream.Lineage{Stream: part}, Frame: 7, Items: 1,
		Ready: at, Start: at + 2*time.Microsecond, Copying: 500, End: at + 5*time.Microsecond,
	}
}

func TestACallIsAWaitACopyAndWork(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t.json")
	w := trace.New(path, trace.Limit, slog.Default())
	defer w.Close()
	w.Add(call(oddName, time.Millisecond))
	// An idle graph's calls reach the disk without a Close.
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if info, err := os.Stat(path); err == nil && info.Size() > 0 {
			break
		}
	}
	found, names := read(t, path)
	for category, want := range map[string]struct {
		name, track string
		ts, dur     float64
	}{"wait": {"wait for find/infer", "find/infer", 1000, 2}, "copy": {"copy for find/infer", "worker 1", 1002, 0.5}, "work": {"find/infer", "worker 1", 1002.5, 2.5}} {
		e := found[category][0]
		if e.Name != want.name || names[e.Tid] != want.track || e.Ts != want.ts || e.Dur != want.dur || e.Args.Source != oddName || e.Args.Frame != 7 {
			t.Errorf("got %+v on %s, want %+v", e, names[e.Tid], want)
		}
	}
}

func TestOverlappingCallsGetTracksOfTheirOwn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t.json")
	w := trace.New(path, trace.Limit, slog.Default())
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			for i := range 500 {
				span := call("a", time.Duration(i*6000+rand.IntN(1000)))
				span.Thread = ""
				w.Add(span)
			}
		})
	}
	callers.Wait()
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	if found, names := read(t, path); len(found["work"]) != 2000 || len(found["wait"]) != 2000 || len(names) > 20 {
		t.Errorf("%d calls on %d tracks", len(found["work"]), len(names))
	}
}

func TestItStopsAtItsLimit(t *testing.T) {
	const limit = 200 << 10
	var log bytes.Buffer
	path := filepath.Join(t.TempDir(), "t.json")
	w := trace.New(path, limit, slog.New(slog.NewTextHandler(&log, nil)))
	for i := range 2000 {
		w.Add(call("a", time.Duration(i)*time.Millisecond))
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	read(t, path)
	if info, _ := os.Stat(path); info.Size() > limit || info.Size() < limit-1000 || strings.Count(log.String(), "limit") != 1 {
		t.Errorf("%d bytes, and the log %s", info.Size(), &log)
	}
}

func TestCloseSaysWhyItCouldNotWrite(t *testing.T) {
	w := trace.New(filepath.Join(t.TempDir(), "none", "t.json"), trace.Limit, slog.Default())
	w.Add(call("a", 0))
	if err := w.Close(); err == nil || !strings.Contains(err.Error(), "t.json: no such file") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkAdd(b *testing.B) {
	w, span := trace.New(os.DevNull, 1<<60, slog.Default()), call("door.mp4", 0)
	defer w.Close()
	b.ReportAllocs()
	for b.Loop() {
		w.Add(span)
		span.Ready, span.Start, span.End = span.End, span.End+1000, span.End+3000
	}
}
