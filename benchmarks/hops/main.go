// Command hops measures what the scheduler costs, on a chain of nodes that do nothing. benchmarks/hops.py runs it.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/frameloom/frameloom"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/stream"
)

var (
	nodes    = flag.Int("nodes", 10, "pass-through nodes in the chain")
	streams  = flag.Int("streams", 1, "streams at once")
	limit    = flag.Int("limit", 0, "of each edge; 0 is the default")
	items    = flag.Int("items", 1_000_000, "over all streams")
	channels = flag.Bool("channels", false, "measure goroutines and channels instead")
	lone     = flag.Bool("lone", false, "measure one buffer at a time")
	profile  = flag.String("profile", "", "write a CPU profile to this `file`")
)

type payload struct{ left time.Time }

type source struct {
	Out flowunit.Out[*payload]

	each  int64
	value payload
}

func (s *source) List() (list []*stream.Stream, _ error) {
	for i := range *streams {
		list = append(list, &stream.Stream{Name: fmt.Sprint(i)})
	}
	return list, nil
}

func (s *source) Start(*stream.Stream) (flowunit.Processor, error) { return s, nil }

func (s *source) Process(item flowunit.Item) error {
	if item.Stamp().Frame == s.each {
		return io.EOF
	}
	s.Out.Put(item, &s.value)
	return nil
}

type pass struct {
	In  flowunit.In[*payload]
	Out flowunit.Out[*payload]
}

func (p *pass) Process(item flowunit.Item) error {
	p.Out.Forward(item, p.In)
	return nil
}

type sink struct {
	In flowunit.In[*payload]

	got func(*payload)
}

func (s *sink) Process(item flowunit.Item) error {
	s.got(s.In.Get(item))
	return nil
}

// chain completes a graph whose first node is called from.
func chain(g *graphs.Graph, from string, got func(*payload)) *graphs.Plan {
	for i := range *nodes {
		g.AddValue(fmt.Sprint("p", i), flowunit.Spec{}, &pass{})
		from += fmt.Sprint(" -> p", i)
	}
	g.AddValue("sink", flowunit.Spec{}, &sink{got: got})
	if from += " -> sink"; *limit > 0 {
		g.ConnectLimited(from, *limit)
	} else {
		g.Connect(from)
	}
	return must(g.Check(nil))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// meter measures from when a fifth of the items have arrived, by when every queue has its size, to the last.
type meter struct {
	count   int
	began   time.Time
	mallocs uint64
	figures map[string]float64
}

func mallocs() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.Mallocs
}

func (m *meter) got(*payload) {
	switch m.count++; m.count {
	case *items/5 + 1:
		m.mallocs, m.began = mallocs(), time.Now()
	case *items:
		took, hops := time.Since(m.began), float64((*items-*items/5-1)**nodes)
		m.figures = map[string]float64{"ns_per_hop": float64(took) / hops, "allocs_per_hop": float64(mallocs()-m.mallocs) / hops}
	}
}

func saturated() map[string]float64 {
	var g graphs.Graph
	var m meter
	g.AddValue("source", flowunit.Spec{Kind: flowunit.Source, Tuning: flowunit.Tuning{Streams: *streams}}, &source{each: int64(*items / *streams)})
	must(0, frameloom.Run(context.Background(), chain(&g, "source", m.got)))
	return m.figures
}

func throughChannels() map[string]float64 {
	first := make(chan *payload, *limit)
	last := first
	for range *nodes {
		in, out := last, make(chan *payload, *limit)
		last = out
		go func() {
			for value := range in {
				out <- value
			}
			close(out)
		}()
	}
	go func() {
		value := new(payload)
		for range *items {
			first <- value
		}
		close(first)
	}()
	var m meter
	for value := range last {
		m.got(value)
	}
	return m.figures
}

// alone feeds one buffer at a time, with pauses in which the workers go to sleep.
func alone() map[string]float64 {
	g := graphs.Graph{Inputs: []string{"in"}}
	g.AddValue("first", flowunit.Spec{}, flowunit.Func(func(p *payload) (*payload, error) {
		p.left = time.Now()
		return p, nil
	}))
	arrived := make(chan time.Time, 1)
	engine := frameloom.NewEngine(frameloom.Options{})
	defer engine.Close()
	ctx := context.Background()
	graph := must(engine.Start(ctx, chain(&g, "input -> first", func(*payload) { arrived <- time.Now() }), nil))
	run := must(graph.NewRun(ctx, frameloom.RunOptions{}))
	var crossings, wholes []time.Duration
	for value := new(payload); len(wholes) < 1001; time.Sleep(200 * time.Microsecond) {
		fed := time.Now()
		must(0, run.Feed(ctx, "in", value))
		at := <-arrived
		crossings, wholes = append(crossings, at.Sub(value.left)), append(wholes, at.Sub(fed))
	}
	median := func(all []time.Duration) float64 {
		slices.Sort(all)
		return float64(all[len(all)/2]) / float64(time.Microsecond)
	}
	return map[string]float64{"cross_us": median(crossings), "from_sleep_us": median(wholes)}
}

var (
	_ flowunit.Lister    = (*source)(nil)
	_ flowunit.Processor = (*pass)(nil)
	_ flowunit.Processor = (*sink)(nil)
)

func main() {
	flag.Parse()
	if *profile != "" {
		must(0, pprof.StartCPUProfile(must(os.Create(*profile))))
		defer pprof.StopCPUProfile()
	}
	measure := saturated
	if *channels {
		measure = throughChannels
	} else if *lone {
		measure = alone
	}
	must(0, json.NewEncoder(os.Stdout).Encode(measure()))
}
