package rules_test

import (
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/frameloom/frameloom"
	_ "github.com/frameloom/frameloom/drivers"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/videotest"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

func TestMain(m *testing.M) { videotest.Main(m) }

// tick is the time between the frames of a scene.
const tick = 100 * time.Millisecond

// person stands at a place. It is 30 by 80 pixels, so its margin is the least, 4.
func person(track int64, x, y float32) media.Object {
	return media.Object{Label: "person", Score: 0.9, Track: track, Box: media.Box{Left: x - 15, Top: y - 80, Width: 30, Height: 80}}
}

// scene is a stream's frames. A nil one is dropped.
type scene []*media.Objects

func frame(objects ...media.Object) *media.Objects {
	return &media.Objects{Width: 1000, Height: 1000, List: objects}
}

// walk has track 1 at X, Y, X, Y and so on.
func walk(places ...float32) (s scene) {
	for i := 0; i < len(places); i += 2 {
		s = append(s, frame(person(1, places[i], places[i+1])))
	}
	return s
}

// options are those of the rules node.
type options map[string]any

// player is a source of one stream, whose frames come from a function.
type player struct {
	Out flowunit.Out[*media.Objects]

	stream *stream.Stream
	length int
	at     func(int) *media.Objects
	next   int
}

func (p *player) List() ([]*stream.Stream, error)                  { return []*stream.Stream{p.stream}, nil }
func (p *player) Start(*stream.Stream) (flowunit.Processor, error) { return p, nil }

func (p *player) Process(item flowunit.Item) error {
	if p.next == p.length {
		return io.EOF
	}
	if objects := p.at(p.next); objects != nil {
		item.SetStamp(int64(p.next), time.Duration(p.next)*tick)
		p.Out.Put(item, objects)
	}
	p.next++
	return nil
}

// file plays a scene as a file of known length.
func (s scene) file() *player {
	st := &stream.Stream{Name: "clip", Meta: &media.Source{Duration: time.Duration(len(s)) * tick}}
	return &player{stream: st, length: len(s), at: func(i int) *media.Objects { return s[i] }}
}

func (p *player) graph(with options) *graphs.Graph {
	g := new(graphs.Graph)
	g.AddValue("play", flowunit.Spec{Kind: flowunit.Source}, p)
	return withRules(g, with)
}

func withRules(g *graphs.Graph, with options) *graphs.Graph {
	node := g.Add("rules", "rules")
	for name, value := range with {
		node.With(name, value)
	}
	g.Connect("play -> rules")
	return g
}

type result struct {
	videotest.Outcome
	frames []*media.Events
	events []media.Event
	log    fixture.Log
}

// run runs a plan that has a node "rules".
func run(t *testing.T, plan *graphs.Plan) *result {
	t.Helper()
	r := new(result)
	videotest.Observe(t, plan, "rules", frameloom.Observer[*media.Events]{Item: func(_ flowunit.Item, events *media.Events) {
		r.frames, r.events = append(r.frames, events), append(r.events, events.List...)
	}})
	r.Outcome = videotest.Runner{Log: slog.New(slog.NewTextHandler(&r.log, nil))}.Run(t, plan)
	return r
}

func (s scene) play(t *testing.T, with options) *result {
	t.Helper()
	r := run(t, videotest.Plan(t, s.file().graph(with)))
	r.Clean(t)
	return r
}

// story words the events, each as its direction or kind, its frame, and any duration.
func (r *result) story() string {
	var words []string
	for _, e := range r.events {
		word := fmt.Sprintf("%s@%d", e.Kind, e.Frame)
		if e.Kind == "cross" {
			word = fmt.Sprintf("%s@%d", e.Direction, e.Frame)
		} else if e.Duration > 0 {
			word += "/" + e.Duration.String()
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

type story struct {
	name  string
	scene scene
	want  string
}

func tell(t *testing.T, with options, stories ...story) {
	t.Helper()
	for _, s := range stories {
		if got := s.scene.play(t, with).story(); got != s.want {
			t.Errorf("%s gives %q, want %q", s.name, got, s.want)
		}
	}
}
