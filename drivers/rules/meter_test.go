package rules_test

import (
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/scheduler"
	"github.com/frameloom/frameloom/stream"
)

// camera is a live source "door" whose frames a test hands over one by one.
type camera struct {
	Out flowunit.Out[*media.Objects]

	frames chan *media.Objects
	now    time.Duration
	done   chan *media.Events
	graph  *scheduler.Graph
}

func (c *camera) List() ([]*stream.Stream, error) {
	return []*stream.Stream{{Name: "door", Live: true}}, nil
}

func (c *camera) Start(*stream.Stream) (flowunit.Processor, error) { return c, nil }

func (c *camera) Process(item flowunit.Item) error {
	select {
	case objects := <-c.frames:
		c.now += time.Second
		item.SetStamp(0, c.now)
		c.Out.Put(item, objects)
		return nil
	case <-item.Stopping():
		return io.EOF
	}
}

func watchCamera(t *testing.T, engine *scheduler.Engine, with options) *camera {
	c, g := &camera{frames: make(chan *media.Objects), done: make(chan *media.Events)}, new(graphs.Graph)
	g.AddValue("play", flowunit.Spec{Kind: flowunit.Source, Tuning: flowunit.Tuning{Waits: true, Live: true}}, c)
	plan := videotest.Plan(t, withRules(g, with))
	videotest.Observe(t, plan, "rules", frameloom.Observer[*media.Events]{Item: func(_ flowunit.Item, events *media.Events) { c.done <- events }})
	var err error
	if c.graph, err = engine.Start(t.Context(), plan, func(err *stream.Error) { t.Error(err) }); err != nil {
		t.Fatal(err)
	}
	c.show(unseen(1))
	return c
}

// show waits for each frame's result, so a frame that was held back would hang it.
func (c *camera) show(s scene) (last *media.Events) {
	for _, objects := range s {
		c.frames <- objects
		last = <-c.done
	}
	return last
}

func (c *camera) close() {
	c.graph.Close()
	<-c.graph.Done()
}

func newEngine(t *testing.T) *scheduler.Engine {
	engine := frameloom.NewEngine(frameloom.Options{Workers: 2, Log: slog.New(slog.DiscardHandler)})
	t.Cleanup(func() { engine.Close() })
	return engine
}

// shows compares the series of rules that have a label's value, each as its labels' values and its own.
func shows(t *testing.T, engine *scheduler.Engine, label string, want ...string) {
	t.Helper()
	families, err := engine.Metrics().Gather()
	var got []string
	for _, family := range families {
		for _, m := range family.GetMetric() {
			var words []string
			for _, pair := range m.GetLabel() {
				words = append(words, pair.GetValue())
			}
			if name := family.GetName(); (name == "frameloom_line_crossings_total" || name == "frameloom_zone_objects") && slices.Contains(words, label) {
				got = append(got, fmt.Sprint(strings.Join(words, " "), "=", m.GetCounter().GetValue()+m.GetGauge().GetValue()))
			}
		}
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("the series of %s are %q (%v), want %q", label, got, err, want)
	}
}

func TestCountsStartAtZeroAndGoWithTheirRule(t *testing.T) {
	const kept = "kept = 0,0.5 1,0.5 classes=person"
	engine := newEngine(t)
	old := watchCamera(t, engine, options{"lines": kept + "; gone = 0,0.5 1,0.5", "zones": yard["zones"]})
	shows(t, engine, "person", "person in gone door=0", "person in kept door=0", "person out gone door=0", "person out kept door=0", "person door yard=0")
	if e := old.show(walk(500, 400, 500, 600)).List[0]; time.Since(e.Time).Abs() > time.Minute {
		t.Errorf("a camera's event has the time %v", e.Time)
	}
	shows(t, engine, "person", "person in gone door=1", "person in kept door=1", "person out gone door=0", "person out kept door=0", "person door yard=1")

	reloaded := watchCamera(t, engine, options{"lines": kept})
	old.close()
	shows(t, engine, "door", "person in kept door=1", "person out kept door=0")
	reloaded.close()
	shows(t, engine, "door")
}

func TestAnUnforeseenClassStartsAtZeroWhenItComesIntoView(t *testing.T) {
	dog := walk(500, 400, 500, 600, 500, 400, 500, 600)
	for _, objects := range dog {
		objects.List[0].Label = "dog"
	}
	engine := newEngine(t)
	c := watchCamera(t, engine, door)
	defer c.close()
	c.show(dog[:1])
	shows(t, engine, "dog", "dog in door door=0", "dog out door door=0")
	c.show(dog[1:])
	shows(t, engine, "dog", "dog in door door=2", "dog out door door=1")
}

func TestFilesAddUpAndLeaveTheirZonesEmpty(t *testing.T) {
	engine := newEngine(t)
	for range 2 {
		p := walk(500, 400, 500, 600).file()
		p.stream.Meta = nil
		graph, err := engine.Start(t.Context(), videotest.Plan(t, p.graph(options{"lines": door["lines"], "zones": yard["zones"]})), func(err *stream.Error) { t.Error(err) })
		if err != nil {
			t.Fatal(err)
		}
		<-graph.Done()
	}
	shows(t, engine, "person", "person in door play=2", "person out door play=0", "person play yard=0")
}
