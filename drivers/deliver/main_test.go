package deliver_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/cmd"
	_ "github.com/frameloom/frameloom/drivers"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/outbox"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/scheduler"
	"github.com/frameloom/frameloom/stream"
)

// marker stands for a secret. No log or error may have it.
const marker = "s3cr3t"

func TestMain(m *testing.M) {
	if fixture.IsProgram() {
		flowunit.Register[tick](flowunit.Spec{Name: "tick"})
		os.Exit(cmd.Main(os.Args[1:]))
	}
	goleak.VerifyTestMain(m)
}

// feed is a source of one stream, whose events come from a channel.
type feed struct {
	Events flowunit.Out[*media.Events]

	live bool
	in   chan media.Event
}

func (f *feed) List() ([]*stream.Stream, error) {
	return []*stream.Stream{{Name: "door", Live: f.live}}, nil
}

func (f *feed) Start(*stream.Stream) (flowunit.Processor, error) { return f, nil }

func (f *feed) Process(item flowunit.Item) error {
	select {
	case e, ok := <-f.in:
		if !ok {
			return io.EOF
		}
		f.Events.Put(item, &media.Events{List: []media.Event{e}})
	case <-item.Stopping():
	}
	return nil
}

type with map[string]any

// setup is a graph of a feed and one unit, whose node is called out unless it has another name.
type setup struct {
	unit, node string
	with       with
	file       bool
	box        *outbox.Box
}

type running struct {
	t      *testing.T
	feed   *feed
	engine *frameloom.Engine
	graph  *scheduler.Graph
	log    fixture.Log
}

func (s setup) graph(f *feed) *graphs.Graph {
	g := new(graphs.Graph)
	if s.node == "" {
		s.node = "out"
	}
	g.AddValue("feed", flowunit.Spec{Kind: flowunit.Source, Tuning: flowunit.Tuning{Waits: true, Live: f.live}}, f)
	node := g.Add(s.node, s.unit)
	for name, value := range s.with {
		node.With(name, value)
	}
	g.Connect("feed -> " + s.node)
	return g
}

func (s setup) start(t *testing.T) *running {
	t.Helper()
	r := &running{t: t, feed: &feed{live: !s.file, in: make(chan media.Event)}}
	r.engine = frameloom.NewEngine(frameloom.Options{Workers: 1, Log: slog.New(slog.NewTextHandler(&r.log, nil))})
	var err error
	r.graph, err = r.engine.Start(outbox.With(context.Background(), s.box), videotest.Plan(t, s.graph(r.feed)), func(err *stream.Error) { fmt.Fprintln(&r.log, err) })
	must(t, err)
	t.Cleanup(func() {
		r.graph.Cancel()
		fmt.Fprintln(&r.log, r.graph.Wait())
		if r.engine.Close(); t.Failed() || strings.Contains(r.log.String(), marker) {
			t.Errorf("the log:\n%s", &r.log)
		}
	})
	return r
}

// send gives the events with the numbers from first up to, but not including, end.
func (r *running) send(first, end int) {
	r.t.Helper()
	for _, id := range numbers(first, end) {
		select {
		case r.feed.in <- media.Event{ID: id, Source: "door", Kind: "cross", Rule: "gate"}:
		case <-time.After(30 * time.Second):
			r.t.Fatalf("the source is held up at event %s", id)
		}
	}
}

// finish ends the stream, and returns the error of the unit's closing.
func (r *running) finish() error {
	if r.feed.live {
		r.graph.Close()
	} else {
		close(r.feed.in)
	}
	err := r.graph.Wait()
	if closing := new(scheduler.NodeError); errors.As(err, &closing) {
		return closing
	}
	return nil
}

func (r *running) metric(name string) int {
	families, err := r.engine.Metrics().Gather()
	must(r.t, err)
	for _, family := range families {
		if family.GetName() == "frameloom_"+name {
			return int(family.GetMetric()[0].GetCounter().GetValue() + family.GetMetric()[0].GetGauge().GetValue())
		}
	}
	return -1
}

func (r *running) reaches(metric string, want int) {
	r.t.Helper()
	eventually(r.t, fmt.Sprint(metric, " to be ", want), func() bool { return r.metric(metric) == want })
}

func (r *running) says(text string) { r.t.Helper(); logs(r.t, &r.log, text) }

func logs(t *testing.T, log *fixture.Log, text string) {
	t.Helper()
	eventually(t, text, func() bool { return strings.Contains(log.String(), text) })
}

func numbers(first, end int) (ids []string) {
	for n := first; n < end; n++ {
		ids = append(ids, fmt.Sprint(n))
	}
	return ids
}

// idsIn returns the ids of the events that end some lines, without repeats.
func idsIn(text string) (ids []string) {
	for line := range strings.Lines(text) {
		var e struct{ ID string }
		if at := strings.Index(line, `{"source"`); at >= 0 && json.Unmarshal([]byte(line[at:]), &e) == nil && !slices.Contains(ids, e.ID) {
			ids = append(ids, e.ID)
		}
	}
	return ids
}

// gets waits until a receiver has had exactly these events, in order.
func gets(t *testing.T, received *fixture.Log, want []string) {
	t.Helper()
	eventually(t, "the events", func() bool { return len(idsIn(received.String())) >= len(want) })
	if got := idsIn(received.String()); !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

var must, eventually = fixture.Must, fixture.Eventually

func freePort(t *testing.T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func fails(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), marker) {
		t.Errorf("the error is %v, want %q", err, words)
	}
}
